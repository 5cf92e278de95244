"""The planner's targets. Fails if one is missed.

Usage: plan_bench.py TACTUS [FOLDER]
FOLDER holds MiniMalloc's "challenging" problems, as NAME.CAPACITY.csv.
"""
import csv
import json
import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import fault, finish, judge, refuse, run

TACTUS = Path(sys.argv[1]).resolve()
PROBLEMS = sorted(Path(sys.argv[2]).resolve().glob("*.csv")) if len(sys.argv) > 2 else []
if len(sys.argv) > 2 and not PROBLEMS:
    refuse(f"there is no problem in '{sys.argv[2]}'")


def plan(problem, *options):
    done = run([TACTUS, "plan", problem, "-o", "out.csv", "--json", "-", *options])
    if done.returncode != 0:
        fault(f"{problem} {options}")
    return done.seconds, json.loads(done.stdout)


def check_output(capacity):
    with open("out.csv") as file:
        rows = [[int(row[key]) for key in ("lower", "upper", "offset", "size")]
                for row in csv.DictReader(file)]
    for index, (lower, upper, offset, size) in enumerate(rows):
        assert offset + size <= capacity
        assert not any(lower < other[1] and other[0] < upper and offset < other[2] + other[3]
                       and other[2] < offset + size for other in rows[:index])


def challenges():
    for problem in PROBLEMS:
        name, capacity = problem.stem.split(".")
        times = []
        for seed in range(20):
            times.append(plan(problem, "--capacity", capacity, "--time-limit", "10", "--seed",
                              str(seed))[0])
            check_output(int(capacity))
        judge(f"{name}, told the capacity: median {statistics.median(times):.2f} s, worst seed",
              max(times), 10, "s")
        seconds, result = plan(problem)
        judge(f"  untold, in {seconds:.2f} s, with a bound of {result['lower_bound_bytes']}",
              result["pool_bytes"], int(capacity), "B")


def many():
    numbers = random.Random(1)
    lengths = {"short lives": lambda: numbers.randrange(1, 100),
               "lives of all lengths": lambda: int(10 ** numbers.uniform(0, 4)),
               "long lives": lambda: numbers.randrange(1, 20000)}
    for label, length in lengths.items():
        Path("in.csv").write_text("id,lower,upper,size\n" + "".join(
            f"{start},{start},{start + length()},{int(2 ** numbers.uniform(6, 22))}\n"
            for start in range(100_000)))
        seconds, result = plan("in.csv")
        above = result["pool_bytes"] / result["lower_bound_bytes"] - 1
        judge(f"100,000 buffers, {label}: {above:.1%} above the bound", seconds, 5, "s")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    challenges()
    many()
finish()
