"""ResNet-50 in PyTorch on the GPU, bare and under Tactus. Fails if a target is missed.

Usage: torch_bench.py BUILD_FOLDER [trace] [process]    (default: all)
"""
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import SOURCE, bare_and_traced, finish, judge, median_ratio, missed

TACTUS = Path(sys.argv[1]).resolve() / "bin/tactus"
RESNET = [sys.executable, SOURCE / "tests/workloads/torch_resnet.py"]
NO_POOL = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
COPIES = 4


def step_seconds(variants, batch="32"):
    """Runs several processes of each variant, which take turns on the GPU. One process differs
    from the next, and a shared host drifts, by more than the targets allow."""
    running = [(name, subprocess.Popen(
        [*wrapper(copy), *RESNET, batch, "5", "turns"], env={**os.environ, **settings}, text=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        for copy in range(COPIES) for name, (wrapper, settings) in variants.items()]
    if len({process.stdout.readline() for _, process in running}) != 1:
        missed.append("PyTorch's result")
    times = {name: [] for name in variants}
    for _ in range(12):
        for name, process in running:
            print(file=process.stdin, flush=True)
            times[name].append(float(process.stdout.readline()))
    for _, process in running:
        process.stdin.close()
    if any([process.wait() for _, process in running]):
        missed.append("PyTorch's exit status")
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, seconds in medians.items():
        print(f"  a step of batch {batch}, {name}: {seconds * 1000:.3f} ms")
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
        pairs = bare_and_traced(TACTUS, [*RESNET, "32", "40"], 3, **settings)
        judge(f"traced process with {label}", median_ratio(pairs), 1.05, "")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    # Where PyTorch's folder cannot be written, each process would compile its modules again.
    os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/compiled")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([*RESNET, "1", "1"], check=True, capture_output=True)
    parts = {"trace": trace, "process": process}
    for part in sys.argv[2:] or parts:
        parts[part]()
finish()
