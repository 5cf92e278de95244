"""CUDA programs on the GPU, bare and under Tactus. Fails if a target is missed.

Usage: cuda_bench.py BUILD_FOLDER [trace] [process] [lean] [pool] [pairs] [varying] [kinds]
With no part named, all are run.
"""
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import SOURCE, bare_and_traced, fault, finish, judge, median_ratio, run, select

TACTUS = Path(sys.argv[1]).resolve() / "bin/tactus"
RESNET = [sys.executable, SOURCE / "tests/workloads/torch_resnet.py"]
NO_POOL = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
POINTS = [sys.executable, SOURCE / "tests/workloads/torch_points.py"]
CUPY = [sys.executable, SOURCE / "tests/workloads/cupy_pipeline.py"]


def resnet(batch):
    return f"batch {batch}", [*RESNET, batch, "5"]


def step_seconds(variants, label, program, copies=5):
    """Runs several processes of each variant, which take turns on the GPU. One process differs
    from the next, and a shared host drifts, by more than the targets allow."""
    running = [(name, subprocess.Popen(
        [*wrapper(copy), *program, "turns"], env={**os.environ, **settings}, text=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        for copy in range(copies) for name, (wrapper, settings) in variants.items()]
    if len({process.stdout.readline() for _, process in running}) != 1:
        fault(f"the result of {label}")
    times = {process: [] for _, process in running}
    for _ in range(12):
        for _, process in running:
            print(file=process.stdin, flush=True)
            times[process].append(float(process.stdout.readline()))
    for _, process in running:
        process.stdin.close()
    if any([process.wait() for _, process in running]):
        fault(f"the exit status of {label}")
    medians = {}
    for variant in variants:
        of_variant = [times[process] for name, process in running if name == variant]
        medians[variant] = statistics.median(itertools.chain(*of_variant))
        # A ratio says little while the processes of one variant differ by more.
        each = sorted(1000 * statistics.median(seconds) for seconds in of_variant)
        print(f"  a step of {label}, {variant}: {medians[variant] * 1000:.3f} ms "
              f"(its processes: {each[0]:.3f} to {each[-1]:.3f})")
    return medians


def bare(_copy):
    return []


def traced(*options):
    return lambda copy: [TACTUS, "trace", *options, "-o", f"{copy}{''.join(options)}.trace", "--"]


def trace():
    seconds = step_seconds({"bare": (bare, {}), "traced": (traced(), {}),
                            "with --times": (traced("--times"), {})}, *resnet("32"))
    judge("traced step with its pool", seconds["traced"] / seconds["bare"], 1.05, "")
    judge("the same with --times", seconds["with --times"] / seconds["bare"], 1.10, "")
    seconds = step_seconds({"bare": (bare, NO_POOL), "traced": (traced(), NO_POOL)}, *resnet("32"))
    judge("traced step with no pool", seconds["traced"] / seconds["bare"], 1.05, "")


def process():
    for label, settings in {"its pool": {}, "no pool": NO_POOL}.items():
        runs = bare_and_traced(TACTUS, [*RESNET, "32", "40"], 3, **settings)
        judge(f"traced process with {label}", median_ratio(runs), 1.05, "")


def lean():
    # `run` also pools, so the variant between the two shows which of them costs any time.
    seconds = step_seconds({"bare": (bare, {}),
                            "pooled": (lambda _copy: [TACTUS, "run", "--"], {}),
                            "lean": (lambda _copy: [TACTUS, "run", "--lean", "--"], {})},
                           *resnet("1"))
    judge("a step with --lean, over a bare one", seconds["lean"] / seconds["bare"], 1.05, "")


def tactus(command, *arguments, **settings):
    done = run([TACTUS, command, "--json", "result.json", *arguments], **settings)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(Path("result.json").read_text())


def pool():
    for batch, target in (("32", 1.05), ("1", 1.10)):
        tactus("trace", "--", *RESNET, batch, "3", **NO_POOL)
        live_bytes = tactus("report")["peak_requested_bytes"]
        tactus("plan")
        pooled = [TACTUS, "run", "--plan", "tactus.plan", "--"]
        seconds = step_seconds({"its pool": (bare, {}), "no pool": (bare, NO_POOL),
                                "Tactus": (lambda _copy: pooled, NO_POOL)}, *resnet(batch))
        judge("a step under Tactus, over one with its pool",
              seconds["Tactus"] / seconds["its pool"], target, "")
        result = tactus("run", "--plan", "tactus.plan", "--trace", "below", "--", *RESNET, batch,
                        "100", **NO_POOL)
        print("  " + ", ".join(f"{key} {result[key]}" for key in (
            "pool_bytes", "hits", "misses", "frees_without_wait", "waits_kept", "reasons_to_wait")))
        judge("the pool over the peak of live bytes", result["pool_bytes"] / live_bytes, 1.05, "")
        judge("driver allocations in 100 steps: device and pinned",
              tactus("report", "below")["allocations"], 2, "")


def varying():
    tactus("trace", "--", *POINTS, "1", "100", **NO_POOL)
    tactus("plan", "--headroom", "10%")
    longer = [*POINTS, "2", "1000"]
    tactus("trace", "--", *longer, **NO_POOL)
    live_bytes = tactus("report")["peak_requested_bytes"]
    planned = tactus("run", "--plan", "tactus.plan", "--trace", "below", "--", *longer, **NO_POOL)
    judge("driver allocations with a plan: device and pinned",
          tactus("report", "below")["allocations"], 2, "")
    judge("  its misses", planned["misses"], 0, "")
    judge("  its pool over the peak of live bytes", planned["pool_bytes"] / live_bytes, 1.2, "")
    learned = tactus("run", "--", *longer, **NO_POOL)
    judge("with no plan, the pool over that peak", learned["pool_bytes"] / live_bytes, 1.25, "")
    print(f"  PyTorch's own pool over it: {int(run(longer).stderr.split()[-1]) / live_bytes:.3f}")
    seconds = step_seconds({
        "its pool": (bare, {}),
        "Tactus": (lambda _copy: [TACTUS, "run", "--plan", "tactus.plan", "--"], NO_POOL)},
        "points", [*POINTS, "2", "30"])
    judge("a frame under Tactus, over one with its pool", seconds["Tactus"] / seconds["its pool"],
          1.05, "")


def kinds():
    for memory, target in (("managed", 1 / 3), ("stream-ordered", 1)):
        tactus("trace", "--", *CUPY, memory, "10")
        tactus("plan")
        counts = []
        for steps in ("1", "200"):
            tactus("run", "--plan", "tactus.plan", "--trace", "below", "--", *CUPY, memory, steps)
            counts.append(tactus("report", "below")["allocations"])
        judge(f"{memory}: driver allocations after the first step", counts[1] - counts[0], 0, "")
        seconds = step_seconds({
            "bare": (bare, {}),
            "Tactus": (lambda _copy: [TACTUS, "run", "--plan", "tactus.plan", "--"], {})},
            memory, [*CUPY, memory, "10"], copies=3)
        judge("a step under Tactus, over a bare one", seconds["Tactus"] / seconds["bare"], target,
              "")


def pairs():
    run(["nvcc", "-O2", "-o", "pairs", SOURCE / "tests/bench/cuda_pairs.cu"]).check_returncode()
    tactus("trace", "--", "./pairs", "10")
    tactus("plan")
    times = {label: json.loads(run([*wrapper, "./pairs", count]).stdout)
             for label, wrapper, count in (
                 ("bare", [], "300"), ("learning", [TACTUS, "run", "--"], "20000"),
                 ("planned", [TACTUS, "run", "--plan", "tactus.plan", "--"], "20000"))}
    for size, bare_times in times.pop("bare").items():
        print(f"  cudaMalloc and cudaFree of {size} bytes, bare: {bare_times['plain']:.0f} ns")
        for label, pooled in times.items():
            judge(f"  {label}, against cudaMallocAsync bare", pooled[size]["plain"],
                  round(bare_times["async"]), "ns")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    # Where PyTorch's folder cannot be written, each process would compile its modules again.
    os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/compiled")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    parts = {"trace": trace, "process": process, "lean": lean, "pool": pool, "pairs": pairs,
             "varying": varying, "kinds": kinds}
    names = select(sys.argv[2:], parts)
    subprocess.run([*RESNET, "1", "1"], check=True, capture_output=True)
    for part in names:
        parts[part]()
finish()
