"""What the benchmarks share."""
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
# The exit status of a benchmark that has measured everything and got the right results.
MISSED_A_TARGET = 3
missed = []
faults = []


def refuse(reason):
    print(f"{Path(sys.argv[0]).name}: {reason}", file=sys.stderr)
    sys.exit(2)


def select(names, known, default=None):
    """The names, or else the default, which is all. A wrong one would pass by measuring nothing."""
    listed = ", ".join(known)
    for name in names:
        if name not in known:
            refuse(f"unknown name '{name}'; use {listed}")
    return names or list(known if default is None else default) or refuse(f"name one of {listed}")


def fault(what):
    """For a wrong result, after which the other measurements go on."""
    print(f"WRONG: {what}", flush=True)
    faults.append(what)


def judge(label, value, target, unit):
    mark = "  MISSED" if value > target else ""
    figure = f"{value:9}" if isinstance(value, int) else f"{value:9.3f}"
    print(f"  {label:56} {figure} {unit:3} (at most {round(target, 3):.10g}){mark}", flush=True)
    if mark:
        missed.append(label)


def count_faults(label, count):
    judge(label, count, 0, "")
    if count > 0:
        fault(label.strip())


def finish():
    if faults:
        sys.exit(1)
    sys.exit(MISSED_A_TARGET if missed else 0)


def run(command, **environment):
    started = time.monotonic()
    result = subprocess.run(command, env={**os.environ, **environment}, capture_output=True,
                            stdin=subprocess.DEVNULL, text=True, errors="replace")
    result.seconds = time.monotonic() - started
    return result


def bare_and_traced(tactus, command, rounds, **environment):
    """Pairs of runs, in alternating order."""
    pairs = []
    for index in range(rounds):
        order = (command, [tactus, "trace", "--", *command])[::1 if index % 2 else -1]
        pairs.append([run(words, **environment) for words in order][::1 if index % 2 else -1])
    if any(result.returncode != 0 for pair in pairs for result in pair):
        fault("the exit status")
    return pairs


def median_ratio(pairs):
    print(f"  bare: {statistics.median(bare.seconds for bare, _ in pairs):.4f} s")
    return statistics.median(traced.seconds / bare.seconds for bare, traced in pairs)
