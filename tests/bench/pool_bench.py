"""Whole programs bare, with their library's own pool and with Tactus's, in turn in one run.

Usage: pool_bench.py BUILD_FOLDER [--rounds N] [--gpu] [WORKLOAD]...    Fails if a target is missed.
"""
import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import fault, finish, judge, select
from workloads import workloads

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("build", type=lambda text: Path(text).resolve())
parser.add_argument("workloads", nargs="*")
parser.add_argument("--rounds", type=int, default=15)
parser.add_argument("--gpu", action="store_true", help="OpenCV's workloads, on the GPU")
OPTIONS = parser.parse_intermixed_args()
TACTUS = OPTIONS.build / "bin/tactus"


def measure(command, environment=None):
    """Gives the output, seconds and peak resident MiB of one run."""
    start = time.perf_counter()
    child = subprocess.Popen(command, env={**os.environ, **(environment or {})},
                             stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
    output = child.stdout.read()
    _, child.returncode, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if child.returncode != 0:
        sys.exit(f"failed: {command}")
    return output, seconds, usage.ru_maxrss / 1024


def tactus(command, *arguments):
    measure([TACTUS, command, "--json", "result.json", *arguments])
    return json.loads(Path("result.json").read_text())


def compare(variants):
    """Gives each variant's time and memory over the first's: medians of the ratios in a round."""
    runs = {name: [] for name in variants}
    for turn in range(OPTIONS.rounds):
        for name in list(variants)[::1 if turn % 2 else -1]:
            runs[name].append(measure(*variants[name]))
    if len({run[0] for results in runs.values() for run in results}) != 1:
        fault(f"the output of {variants['bare']}")
    ratios = {}
    for name, results in runs.items():
        seconds, resident = (statistics.median(run[column] for run in results) for column in (1, 2))
        ratios[name] = [statistics.median(run[column] / bare[column]
                                          for run, bare in zip(results, runs["bare"]))
                        for column in (1, 2)]
        print(f"  {name:18} {seconds:6.3f} s ({ratios[name][0]:.2f})  "
              f"{resident:5.0f} MiB ({ratios[name][1]:.2f})")
    return ratios


def steady_allocations(pooled):
    """Counts the driver's allocations from the second iteration on, in a trace below the pool."""
    served = tactus("run", "--trace", "below", *pooled)
    print(f"  a pool of {served['pool_bytes'] / 1e6:.1f} MB: {served['hits']} hits, "
          f"{served['misses']} misses")
    phases = tactus("report", "below", "--perfetto", "below.json")["phases"]
    if not phases:
        return None
    # From the end, because the first iteration builds kernels and is longer than the rest.
    loop = phases["steady"]
    start = (loop["end_s"] - (loop["iterations"] - 1) * loop["period_s"]) * 1e6
    events = json.loads(Path("below.json").read_text())["traceEvents"]
    made = [event for event in events if event["ph"] == "b"]
    # The phases count from the first allocation, and the export from the first reading before it.
    start += min(event["ts"] for event in made)
    return sum(event["ts"] > start and event["args"]["from_driver"] for event in made)


def benchmark(command, own_pool=None, option=None, time_target=1.03, memory_target=None):
    measure(command)  # Fills the kernel cache.
    for trace in ("first", "second"):
        tactus("trace", "-o", trace, "--", *command)
    planned = ["--plan", "tactus.plan", "--", *command]
    pool_bytes = tactus("plan", "first", "second")["pool_bytes"]
    # The second bare run shows how much of a ratio is the machine's noise.
    variants = {"bare": [command], "bare again": [command],
                "run": [[TACTUS, "run", "--", *command]],
                "run --plan": [[TACTUS, "run", *planned]]}
    if own_pool:
        variants["its own pool"] = own_pool
    if option:
        smaller = tactus("plan", "first", "second", option, "-o", "other.plan")["pool_bytes"]
        print(f"  a pool of {pool_bytes / 1e6:.1f} MB, and with {option} {smaller / 1e6:.1f} MB")
        variants[option] = [[TACTUS, "run", "--plan", "other.plan", "--", *command]]
    ratios = compare(variants)
    slowest, largest = map(max, zip(ratios["run"], ratios["run --plan"]))
    judge("time pooled over bare, with a plan or without", slowest, time_target, "")
    if own_pool:
        judge("time with a plan over that with its own pool",
              ratios["run --plan"][0] / ratios["its own pool"][0], 1, "")
    if memory_target:
        judge("resident memory pooled over bare", largest, memory_target, "")
    if option == "--zero-copy":
        judge("the larger of time and memory with zero-copy", max(ratios[option]), 0.99, "")
    count = steady_allocations(planned)
    if count is None:
        print("  it has no steady loop")
    else:
        judge("driver allocations in the steady loop", count, 0, "")
    if OPTIONS.gpu and count is not None:
        tactus("plan", "first", "second", "--headroom", "10%")
        judge("the same with --headroom 10%", steady_allocations(planned), 0, "")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    known = workloads(OPTIONS.build, OPTIONS.gpu)
    for name in select(OPTIONS.workloads, known):
        print(name)
        benchmark(**known[name])
finish()
