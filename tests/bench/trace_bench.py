"""The tracer's targets. Fails if one is missed.

Usage: trace_bench.py BUILD_FOLDER [calls] [xgemv] [report]    (default: all)
"""
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import SOURCE, bare_and_traced, finish, judge, median_ratio, run, select

BUILD = Path(sys.argv[1]).resolve()
TRACE = [BUILD / "bin/tactus", "trace", "--"]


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
    peer = statistics.median(tracked["malloc_and_free"] - bare["malloc_and_free"]
                             for bare, _, tracked in rounds)
    for api in ("cuda", "opencl"):
        for name in ("launch", "upload", "synchronise"):
            judge(f"{api}: added to {name}", added[f"{api}_{name}"], 200, "ns")
        pair = added[f"{api}_allocate_and_free"]
        judge(f"{api}: added to allocating at 20 frames, and freeing", pair, 1500, "ns")
        judge("  against heaptrack's for malloc", pair, round(peer), "ns")


def xgemv():
    run(["clblast_test_xgemv"])  # Fills the kernel cache.
    pairs = bare_and_traced(TRACE[0], ["clblast_test_xgemv"], 15)
    judge("clblast_test_xgemv, traced over bare", median_ratio(pairs), 1.05, "")


ZOOMING = """<script>
const zoomed = document.getElementById("lifetimes");
const loaded = performance.now();
for (let turn = 0; turn < 10; ++turn) {
  const deltaY = turn % 2 ? 100 : -100;
  zoomed.dispatchEvent(new WheelEvent("wheel", {deltaY, ctrlKey: true, clientX: 400}));
  for (const chart of charts) chart.pen.getImageData(0, 0, 1, 1);
}
document.title = `took ${loaded} ${(performance.now() - loaded) / 10}`;
</script>"""


def time_page():
    page = Path("page.html").resolve()
    page.write_text(page.read_text() + ZOOMING)
    shown = run(["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom",
                 "--disable-background-networking", "--user-data-dir=browser",
                 "--window-size=1400,900", page.as_uri()])
    opening, zooming = re.search(r"<title>took (\S+) ([^<]+)", shown.stdout).groups()
    judge("  opening it", float(opening), 3000, "ms")
    judge("  a step of zoom, drawn without a GPU", float(zooming), 100, "ms")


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
        time_page()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    parts = {"calls": calls, "xgemv": xgemv, "report": report}
    for part in select(sys.argv[2:], parts):
        parts[part]()
finish()
