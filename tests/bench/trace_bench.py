"""The tracer's targets. Fails if one is missed.

Usage: trace_bench.py BUILD_FOLDER [calls] [xgemv] [report] [torch]    (default: the first three)
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
TRACE = [BUILD / "bin/tactus", "trace", "--"]
missed = []


def judge(label, value, target, unit):
    print(f"  {label:48} {value:9.3f} {unit:3} (at most {target:g})", flush=True)
    if value > target:
        missed.append(label)


def run(command, **environment):
    started = time.monotonic()
    result = subprocess.run(command, env={**os.environ, **environment}, capture_output=True,
                            text=True, errors="replace")
    result.seconds = time.monotonic() - started
    return result


def call_times(wrapper, only="."):
    run([*wrapper, BUILD / "tests/trace_bench", "--benchmark_repetitions=3",
         f"--benchmark_filter={only}", "--benchmark_out=times.json"]).check_returncode()
    rows = json.loads(Path("times.json").read_text())["benchmarks"]
    return {row["name"].split("/")[0]: row["real_time"]
            for row in rows if row.get("aggregate_name") == "median"}


def calls():
    # In turns, because a shared machine's speed drifts.
    rounds = [(call_times([]), call_times(TRACE), call_times(["heaptrack"], "malloc"))
              for _ in range(15)]
    added = {name: statistics.median(traced[name] - bare[name] for bare, traced, _ in rounds)
             for name in rounds[0][0]}
    for name in ("launch", "upload", "synchronise"):
        judge(f"added to {name}", added[name], 200, "ns")
    judge("added to allocating at 20 frames, and freeing", added["allocate_and_free"], 1500, "ns")
    peer = statistics.median(tracked["malloc_and_free"] - bare["malloc_and_free"]
                             for bare, _, tracked in rounds)
    judge("the same, against heaptrack's for malloc", added["allocate_and_free"], round(peer), "ns")


def bare_and_traced(command, rounds, **environment):
    """Pairs of runs, in alternating order, after one that warms the caches."""
    run(command, **environment)
    pairs = []
    for index in range(rounds):
        order = (command, [*TRACE, *command])[::1 if index % 2 else -1]
        pairs.append([run(words, **environment) for words in order][::1 if index % 2 else -1])
    return pairs


def median_ratio(pairs, measure):
    print(f"  bare: {statistics.median(measure(bare) for bare, _ in pairs):.4f} s")
    return statistics.median(measure(traced) / measure(bare) for bare, traced in pairs)


def xgemv():
    pairs = bare_and_traced(["clblast_test_xgemv"], 15)
    judge("clblast_test_xgemv, traced over bare", median_ratio(pairs, lambda done: done.seconds),
          1.05, "")


def torch():
    def step_seconds(done):
        lines = [line for line in done.stderr.splitlines() if not line.startswith("tactus:")]
        return float(lines[-1].split()[0])

    command = [sys.executable, SOURCE / "tests/workloads/torch_resnet.py", "32", "100"]
    cases = {"its pool": {}, "no pool": {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}}
    for label, settings in cases.items():
        pairs = bare_and_traced(command, 3, **settings)
        if any(bare.stdout != traced.stdout for bare, traced in pairs):
            missed.append("PyTorch's result")
        judge(f"PyTorch with {label}, a step", median_ratio(pairs, step_seconds), 1.05, "")
        judge(f"PyTorch with {label}, the process", median_ratio(pairs, lambda done: done.seconds),
              1.05, "")


def report():
    command = [BUILD / "bin/tactus", "report", "--html", "page.html", "--json", "report.json",
               "--profile", SOURCE / "tests/samples/v2.profile"]
    cases = {"with launches": {}, "only allocations": {"TACTUS_TEST_NO_LAUNCHES": "1"}}
    for label, settings in cases.items():
        seconds = {}
        for events in (2_500_000, 10_000_000):
            run([*TRACE, BUILD / "tests/cuda_host", "long_run"], TACTUS_TEST_EVENTS=str(events),
                **settings).check_returncode()
            started = time.monotonic()
            reader = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(reader.pid, 0)
            reader.returncode = status
            seconds[events] = time.monotonic() - started
            if status != 0:
                sys.exit("the report failed")
        judge(f"report of 10 million events, {label}", seconds[10_000_000], 10, "s")
        judge("  its time over that of a quarter as many",
              seconds[10_000_000] / seconds[2_500_000], 5, "")
        judge("  its resident memory", usage.ru_maxrss * 1024 / 1e6, 1000, "MB")
        judge("  its page", Path("page.html").stat().st_size / 1e6, 20, "MB")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for part in sys.argv[2:] or ["calls", "xgemv", "report"]:
        {"calls": calls, "xgemv": xgemv, "report": report, "torch": torch}[part]()
sys.exit(f"MISSED: {missed}" if missed else 0)
