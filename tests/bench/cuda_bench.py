"""CUDA programs on the GPU, bare and under Tactus. Fails if a target is missed.

Usage: cuda_bench.py BUILD_FOLDER [trace] [process] [lean] [pool] [pairs]    (default: all)
"""
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import SOURCE, bare_and_traced, finish, judge, median_ratio, miss, run

TACTUS = Path(sys.argv[1]).resolve() / "bin/tactus"
RESNET = [sys.executable, SOURCE / "tests/workloads/torch_resnet.py"]
NO_POOL = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
COPIES = 5


def step_seconds(variants, batch="32"):
    """Runs several processes of each variant, which take turns on the GPU. One process differs
    from the next, and a shared host drifts, by more than the targets allow."""
    running = [(name, subprocess.Popen(
        [*wrapper(copy), *RESNET, batch, "5", "turns"], env={**os.environ, **settings}, text=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        for copy in range(COPIES) for name, (wrapper, settings) in variants.items()]
    if len({process.stdout.readline() for _, process in running}) != 1:
        miss("PyTorch's result")
    times = {process: [] for _, process in running}
    for _ in range(12):
        for _, process in running:
            print(file=process.stdin, flush=True)
            times[process].append(float(process.stdout.readline()))
    for _, process in running:
        process.stdin.close()
    if any([process.wait() for _, process in running]):
        miss("PyTorch's exit status")
    medians = {}
    for variant in variants:
        copies = [times[process] for name, process in running if name == variant]
        medians[variant] = statistics.median(itertools.chain(*copies))
        # A ratio says little while the processes of one variant differ by more.
        each = sorted(1000 * statistics.median(seconds) for seconds in copies)
        print(f"  a step of batch {batch}, {variant}: {medians[variant] * 1000:.3f} ms "
              f"(its processes: {each[0]:.3f} to {each[-1]:.3f})")
    return medians


def bare(_copy):
    return []


def trace():
    for label, settings in {"its pool": {}, "no pool": NO_POOL}.items():
        seconds = step_seconds({
            "bare": (bare, settings),
            "traced": (lambda copy: [TACTUS, "trace", "-o", f"{copy}.trace", "--"], settings)})
        judge(f"traced step with {label}", seconds["traced"] / seconds["bare"], 1.05, "")


def process():
    for label, settings in {"its pool": {}, "no pool": NO_POOL}.items():
        runs = bare_and_traced(TACTUS, [*RESNET, "32", "40"], 3, **settings)
        judge(f"traced process with {label}", median_ratio(runs), 1.05, "")


def lean():
    # `run` also pools, so the variant between the two shows which of them costs any time.
    seconds = step_seconds({"bare": (bare, {}),
                            "pooled": (lambda _copy: [TACTUS, "run", "--"], {}),
                            "lean": (lambda _copy: [TACTUS, "run", "--lean", "--"], {})}, "1")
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
                                "Tactus": (lambda _copy: pooled, NO_POOL)}, batch)
        judge("a step under Tactus, over one with its pool",
              seconds["Tactus"] / seconds["its pool"], target, "")
        result = tactus("run", "--plan", "tactus.plan", "--trace", "below", "--", *RESNET, batch,
                        "100", **NO_POOL)
        print("  " + ", ".join(f"{key} {result[key]}" for key in (
            "pool_bytes", "hits", "misses", "frees_without_wait", "waits_kept", "reasons_to_wait")))
        judge("the pool over the peak of live bytes", result["pool_bytes"] / live_bytes, 1.05, "")
        judge("driver allocations in 100 steps: device and pinned",
              tactus("report", "below")["allocations"], 2, "")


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
    subprocess.run([*RESNET, "1", "1"], check=True, capture_output=True)
    parts = {"trace": trace, "process": process, "lean": lean, "pool": pool, "pairs": pairs}
    for part in sys.argv[2:] or parts:
        parts[part]()
finish()
