"""How often the report gives a planted late frame its cause, and whether a clean loop has hazards.

Usage: causes_bench.py BUILD_FOLDER opencl|cuda [SEEDS]
"""
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import fault, finish, judge, run

BUILD = Path(sys.argv[1]).resolve()
TACTUS = BUILD / "bin/tactus"
CAUSES = ["host", "device", "transfer", "allocation", "build", "load"]
FRAMES = 200
HOSTS = {"opencl": (BUILD / "tests/planted_host", 10000, "marked", CAUSES),
         "cuda": (BUILD / "tests/planted_cuda_host", 1000, "nvtx", [*CAUSES, "stack"])}


def traced(options, *arguments):
    """What the program planted, by frame, and the report."""
    result = run([TACTUS, "trace", *options, "--", *map(str, arguments)])
    if result.returncode != 0:
        sys.exit(result.stderr)
    report = json.loads(run([TACTUS, "report", "--top", str(FRAMES), "--json", "-"]).stdout)
    count = report["iterations"] and report["iterations"]["count"]
    if count != FRAMES:
        fault(f"{count} iterations for {FRAMES}, in {arguments[1:]}")
    lines = map(str.split, result.stdout.splitlines())
    return {int(frame): cause for frame, cause in lines}, report


def main(api, seeds="4"):
    program, period, marking, causes = HOSTS[api]
    ways = [(period, "plain"), (0, "plain"), (period, marking), (0, marking)]
    for options in ([], ["--times"]):
        outcomes = Counter()
        for seed in range(int(seeds)):
            pause, marks = ways[seed % len(ways)]
            planted, report = traced(options, program, seed + 100 * len(options), FRAMES, pause, 3,
                                     marks, *causes)
            found = {slow["index"]: slow["cause"]
                     for slow in (report["iterations"] or {}).get("slowest", [])}
            outcomes.update((cause, found.get(frame)) for frame, cause in planted.items())
        wrong = {pair: count for pair, count in outcomes.items() if pair[0] != pair[1]}
        judge(f"of {outcomes.total()} planted frames, with another cause {' '.join(options)}",
              100 * sum(wrong.values()) / outcomes.total(), 5, "%")
        for (cause, named), count in wrong.items():
            print(f"    {count} of {cause} as {named}")
    failures = 0
    for seed, (pause, marks) in enumerate(ways):
        traced([], program, seed, FRAMES, pause, 0, marks)
        failures += run([TACTUS, "report", "--fail-on", "hazards"]).returncode != 0
    judge(f"of {len(ways)} clean loops, those with a hazard", failures, 0, "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*sys.argv[2:])
    finish()
