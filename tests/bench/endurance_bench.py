"""Long runs, kills and large inputs. Fails if a result is wrong or a target is missed.

Usage: endurance_bench.py BUILD_FOLDER [pool] [loop] [kills] [growth] [sources] [keep]
Without any of those it runs all.
"""
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import SOURCE, count_faults, finish, judge, run, select

BUILD = Path(sys.argv[1]).resolve()
TACTUS = BUILD / "bin/tactus"
HOST = BUILD / "tests/endurance_host"
MILLION = 1_000_000
LARGE_TRACE_EVENTS = 3_250_000


def cost_of(*arguments):
    """The processor's seconds, and the resident MiB."""
    child = subprocess.Popen([TACTUS, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status != 0:
        sys.exit(f"failed: {arguments}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def pool():
    for api in ("opencl", "cuda"):
        result = run([TACTUS, "run", "--json", "run.json", "--", HOST, api, str(10 * MILLION)])
        result.check_returncode()
        counts = json.loads(Path("run.json").read_text())
        resident = dict(map(int, line.split()) for line in result.stdout.splitlines())
        judge(f"{api}: of 10 million allocations in 16 threads, not pooled",
              10 * MILLION - counts["hits"] - counts["misses"], 0, "")
        judge("  resident growth after the first million",
              (resident[10 * MILLION] - resident[MILLION]) / 1024, 4, "MiB")


def loop():
    spec = SOURCE / "examples/echo/loop.json"
    for technique in ("resident", "zero-copy"):
        command = ["loop", spec, "--period", "0", "--deadline", "0", "--technique", technique]
        cost_of(*command, "--steps", 1)  # Fills the driver's cache of kernels.
        few, many = (cost_of(*command, "--steps", steps)[1] for steps in (100_000, 10 * MILLION))
        judge(f"{technique}: resident growth from 0.1 to 10 million steps", many - few, 1, "MiB")


def kill_once(api, with_tactus):
    """Whether the trace is readable, and has all that the program had reported."""
    tracer = subprocess.Popen([TACTUS, "trace", "--", HOST, api, str(MILLION)], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              start_new_session=True)
    lines = [tracer.stdout.readline()]
    time.sleep(random.uniform(0, 0.2))
    if with_tactus:
        os.killpg(tracer.pid, signal.SIGKILL)
    else:
        program = Path(f"/proc/{tracer.pid}/task/{tracer.pid}/children").read_text()
        os.kill(int(program), signal.SIGKILL)
    lines += tracer.communicate()[0].splitlines()
    report = run([TACTUS, "report", "--json", "-"])
    reported = max(int(line.split()[0]) for line in lines)
    is_whole = report.returncode == 0 and json.loads(report.stdout)["allocations"] >= reported
    Path("tactus.trace").unlink(missing_ok=True)
    return is_whole and tracer.returncode == -signal.SIGKILL


def kills():
    whole = sum(kill_once(("opencl", "cuda")[turn % 2], turn % 4 > 1) for turn in range(100))
    count_faults("of 100 random kills, traces unreadable or short", 100 - whole)


def write_trace(events):
    run([TACTUS, "trace", "-o", "input", "--", BUILD / "tests/cuda_host", "long_run"],
        TACTUS_TEST_EVENTS=str(events)).check_returncode()


def write_graph(count):
    numbers = random.Random(1)
    tasks = [{"id": str(task), "costs": [numbers.uniform(1, 9) for _ in range(4)]}
             for task in range(count)]
    edges = [{"from": str(earlier), "to": str(task), "cost": 1} for task in range(50, count)
             for earlier in numbers.sample(range(task - 50, task), 2)]
    Path("input").write_text(json.dumps({"processors": 4, "tasks": tasks, "edges": edges}))


def write_samples(count):
    numbers = random.Random(1)
    with open("input", "w") as file:
        file.writelines(f"{100 + numbers.expovariate(0.2):.3f}\n" for _ in range(count))


def in_a_child(write, size):
    """Linux starts a program's peak resident size at its parent's, which must so stay small."""
    child = os.fork()
    if child == 0:
        write(size)
        os._exit(0)
    os.waitpid(child, 0)


def growth():
    cases = [(write_trace, MILLION, "events", [["report"], ["plan", "--effort", "1"]]),
             (write_graph, 10_000, "tasks", [["schedule", "--algorithm", "heft"],
                                             ["schedule", "--algorithm", "peft"]]),
             (write_samples, 100_000, "samples", [["wcet"]])]
    for write, usual, unit, commands in cases:
        costs = []
        for size in (usual, 10 * usual):
            in_a_child(write, size)
            costs.append([min(cost_of(*command, "input") for _ in range(3))
                          for command in commands])
        for command, small, large in zip(commands, *costs):
            # Sorting is allowed its logarithm.
            judge(f"{' '.join(command)}: time at 10 times {usual:,} {unit}",
                  large[0] / small[0], 13, "x")
            judge("  resident size", large[1] / small[1], 10, "x")


def write_generated(kernels):
    numbers = range(kernels)
    Path("input.cu").write_text(
        "".join(f"static __global__ void k{n}(const float* a, float* b) {{ *b = *a + {n}; }}\n"
                for n in numbers)
        + "void step(float* y) {\n"
        + "".join(f"float* b{n};\ncudaMalloc(&b{n}, 64);\n" for n in numbers)
        + "cudaMemcpy(b0, y, 64, cudaMemcpyHostToDevice);\n"
        + "".join(f"k{n}<<<1, 1>>>(b{n}, b{(n + 1) % kernels});\n" for n in numbers)
        + "cudaMemcpy(y, b0, 64, cudaMemcpyDeviceToHost);\n"
        + "".join(f"cudaFree(b{n});\n" for n in numbers) + "}\n")


def write_early_returns(count):
    # The comment keeps the cache of summaries from answering.
    Path("input.cl").write_text(
        f"// {time.time_ns()}\nkernel void k(global int* a, int n) {{\n"
        + "int i = get_global_id(0);\n"
        + "".join(f"if (i + {step} >= n) return;\na[i + {step}] += 1;\n" for step in range(count))
        + "}\n")


def sources():
    cases = [(write_generated, "kernels", ["rewrite", "input.cu", "-o", "output.cu"]),
             (write_early_returns, "early returns", ["analyze", "input.cl", "--kernel", "k",
                                                     "--global", "4096", "--arg", "n=4096"])]
    for write, unit, command in cases:
        costs = []
        for size in (300, 1200, 4800):
            # The first run at a size spends more system time than those after it.
            runs = []
            for _ in range(3):
                write(size)
                runs.append(cost_of(*command))
            costs.append(min(runs))
            print(f"{command[0]}, {size} {unit}: {costs[-1][0]:.2f} s, {costs[-1][1]:.0f} MiB")
        judge("  time at four times as many", costs[2][0] / costs[1][0], 5, "x")
        judge("  resident size", costs[2][1] / costs[1][1], 4, "x")
    write_trace(LARGE_TRACE_EVENTS)
    seconds, resident = cost_of("graph", "input", "-o", "graph.json")
    judge(f"graph of a trace of {os.path.getsize('input') / 1e6:.0f} MB, in {seconds:.0f} s",
          resident * 2**20 / 1e6, 1000, "MB")


def resident_mib(process_id):
    pages = Path(f"/proc/{process_id}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGESIZE") / (1 << 20)


def keep():
    """An hour of a service that makes 150,000 events a second, as fast as they can be taken."""
    events = int(os.environ.get("TACTUS_BENCH_EVENTS", 150_000 * 3600))
    command = [TACTUS, "trace", "--keep", "64MiB", "--", BUILD / "tests/cuda_host", "long_run"]
    started = time.monotonic()
    tracing = subprocess.Popen(command, env={**os.environ, "TACTUS_TEST_EVENTS": str(events)},
                               stderr=subprocess.DEVNULL)
    samples = []
    while tracing.poll() is None:
        time.sleep(0.05)
        # Files and processes go while they are being looked at.
        with contextlib.suppress(OSError, ValueError):
            files = list(Path("tactus.trace.parts").iterdir())
            program = int(Path(f"/proc/{tracing.pid}/task/{tracing.pid}/children").read_text())
            samples.append((sum(file.stat().st_size for file in files) / (1 << 20),
                            resident_mib(program), resident_mib(tracing.pid)))
    print(f"  --keep 64MiB: {events:,} events in {time.monotonic() - started:.0f} s")
    disk, *memories = zip(*samples)
    judge("  the most disk", max(disk), 64, "MiB")
    for name, memory in zip(("the program", "tactus"), memories):
        early = max(memory[:len(memory) // 5])
        judge(f"  {name}: resident growth from {early:.0f} MiB, in the last 80%",
              max(memory) - early, max(2, early / 20), "MiB")
    report = json.loads(run([TACTUS, "report", "--json", "-"]).stdout)
    count_faults("  iterations that are not counted",
                 abs(events // 3 - report["iterations"]["count"]))


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    parts = {part.__name__: part for part in (pool, loop, kills, growth, sources, keep)}
    for part in select(sys.argv[2:], parts):
        parts[part]()
finish()
