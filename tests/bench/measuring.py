"""What the benchmarks share."""
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
missed = []


def judge(label, value, target, unit):
    print(f"  {label:56} {value:9.3f} {unit:3} (at most {target:.10g})", flush=True)
    if value > target:
        missed.append(label)


def finish():
    sys.exit(f"MISSED: {missed}" if missed else 0)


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
    if any(bare.returncode != traced.returncode for bare, traced in pairs):
        missed.append("the exit status")
    return pairs


def median_ratio(pairs):
    print(f"  bare: {statistics.median(bare.seconds for bare, _ in pairs):.4f} s")
    return statistics.median(traced.seconds / bare.seconds for bare, traced in pairs)
