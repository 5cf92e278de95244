"""Whole programs bare, with their library's own pool and with Tactus's, in turn in one run.

Usage: pool_bench.py TACTUS [--rounds N]. Fails if a target on PoCL is missed.
"""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"


def measure(command, environment):
    """Gives the output, seconds, peak resident MiB and page faults of one run."""
    start = time.perf_counter()
    child = subprocess.Popen(command, env={**os.environ, **environment}, stdout=subprocess.PIPE,
                             stderr=subprocess.DEVNULL)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    child.returncode = status
    if status != 0:
        sys.exit(f"failed: {command}")
    return output, seconds, usage.ru_maxrss / 1024, usage.ru_minflt + usage.ru_majflt


def compare(tactus, command, own_pool, rounds):
    """Prints a table, and gives the ratios of time and memory to bare for each variant."""
    with tempfile.TemporaryDirectory() as folder:
        trace, plan = f"{folder}/trace", f"{folder}/plan"
        for arguments in (["trace", "-o", trace, "--", *command], ["plan", trace, "-o", plan]):
            measure([tactus, *arguments], {})
        variants = {
            "bare": (command, {}),
            "its own pool": own_pool,
            "tactus run": ([tactus, "run", "--", *command], {}),
            "tactus run --plan": ([tactus, "run", "--plan", plan, "--", *command], {}),
        }
        runs = {name: [] for name in variants}
        for _ in range(rounds):
            for name, variant in variants.items():
                runs[name].append(measure(*variant))
    if len({run[0] for results in runs.values() for run in results}) != 1:
        sys.exit(f"the output of {command} differs between runs")
    medians = {name: [statistics.median(run[column] for run in results) for column in (1, 2, 3)]
               for name, results in runs.items()}
    print(Path(command[1]).name, *command[2:])
    ratios = {}
    for name, (seconds, resident, faults) in medians.items():
        ratios[name] = {"time": seconds / medians["bare"][0],
                        "memory": resident / medians["bare"][1]}
        print(f"  {name:18} {seconds:6.2f} s ({ratios[name]['time']:.2f})  "
              f"{resident:5.0f} MiB ({ratios[name]['memory']:.2f})  {faults:8.0f} faults")
    return ratios


def meets(ratios, quantity, target):
    worst = max(ratios[name][quantity] for name in ("tactus run", "tactus run --plan"))
    print(f"  {quantity}: {worst:.2f} of bare, target {target:.2f}: "
          f"{'met' if worst <= target else 'MISSED'}")
    return worst <= target


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tactus")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    os.environ["OPENCV_OPENCL_DEVICE"] = ":CPU:"
    opencv = [sys.executable, str(WORKLOADS / "opencv_arith.py"), "3072", "15"]
    own_pool = (opencv, {"OPENCV_OPENCL_BUFFERPOOL_LIMIT": "512MB"})
    ratios = compare(options.tactus, opencv, own_pool, options.rounds)
    fast = meets(ratios, "time", 0.80)
    plain, pooled = ([sys.executable, str(WORKLOADS / "pyopencl_expr.py"), mode, "500000", "40"]
                     for mode in ("plain", "pool"))
    small = meets(compare(options.tactus, plain, (pooled, {}), options.rounds), "memory", 0.35)
    return 0 if fast and small else 1


if __name__ == "__main__":
    sys.exit(main())
