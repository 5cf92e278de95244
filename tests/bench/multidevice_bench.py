"""An unmodified program on several devices, beside each device alone. Fails if a target is missed.

Usage: multidevice_bench.py BUILD_FOLDER [gain] [policies] [load]  on two cores of cl:0 (default)
       multidevice_bench.py BUILD_FOLDER unequal                   on 2 and 6 cores of cl:0
       multidevice_bench.py BUILD_FOLDER pair GPU                  on that device and cl:0
"""
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import finish, judge, select

BUILD = Path(sys.argv[1]).resolve()
FIRST, SECOND = "cl:0@0", "cl:0@1"
ROUNDS = int(os.environ.get("TACTUS_BENCH_ROUNDS", 7))
BOTH = f"{FIRST},{SECOND}"


def start(options, kernel, phases, seconds, environment=None):
    command = [BUILD / "bin/tactus", "run", "--devices", *options] if options else []
    command += ["--"] * bool(options) + [BUILD / "tests/launch_bench", kernel, seconds, seconds]
    return subprocess.Popen([str(word) for word in command + phases], stdout=subprocess.PIPE,
                            stderr=subprocess.DEVNULL, text=True,
                            env={**os.environ, "TACTUS_TEST_DEVICE": "cl:0", **(environment or {})})


def times(*arguments):
    """The seconds of a launch in each phase."""
    child = start(*arguments)
    lines = child.communicate()[0].split()
    if child.returncode != 0:
        sys.exit(f"failed: {child.args}")
    return [float(line) for line in lines]


def medians(runs):
    return [[statistics.median(phase) for phase in zip(*way)] for way in zip(*runs)]


def in_turn(ways, kernel, phases, seconds=0.5, rounds=3):
    """Each way's medians, by phase."""
    return medians([[times(way, kernel, phases, seconds) for way in ways] for _ in range(rounds)])


def gain():
    for kernel, phase in [("spin", "256:400"), ("tiled_gemm", "320:320"), ("gemm", "320:320")]:
        [one], [two], [own] = in_turn([[FIRST], [BOTH, "--split"], ["cl:0@0-1"]], kernel, [phase],
                                      rounds=ROUNDS)
        print(f"{kernel}: {one * 1e3:.1f} ms on one core, {two * 1e3:.1f} ms split over two, and "
              f"{own * 1e3:.1f} ms on one device of two")
        judge("time split over that on one core", two / one, 1 / 1.85, "")


def unequal():
    small, large = "cl:0@0-1", "cl:0@2-7"
    pair = [f"{small},{large}", "--split", "--partition"]
    names = ["adaptive", "dynamic"]
    [one], [other], *splits = in_turn([[small], [large]] + [pair + [name] for name in names],
                                      "spin", ["512:1000"], seconds=0.7, rounds=1)
    print(f"spin: {one * 1e3:.1f} ms on 2 cores, {other * 1e3:.1f} ms on 6")
    for name, [both] in zip(names, splits):
        print(f"  {name}: {both * 1e3:.1f} ms, an efficiency of "
              f"{1 / both / (1 / one + 1 / other):.3f}")
    judge("the default's loss of the summed throughput",
          1 - 1 / splits[0][0] / (1 / one + 1 / other), 0.08, "")


def pair():
    gpu = sys.argv[-1]
    for kernel, phases in [("spin", ["64:1", "64:1000", "512:1000", "2048:1000"]),
                           ("stencil2", ["64:64", "2048:2048"])]:
        on_card = {"TACTUS_TEST_DEVICE": gpu}
        runs = [(times([], kernel, phases, 0.2, on_card),
                 times([f"{gpu},cl:0", "--split"], kernel, phases, 0.2)) for _ in range(3)]
        card_times, both = medians(runs)
        alone = [card_times, times([], kernel, phases[:2], 0.2) + [float("inf")] * 2]
        for phase, card, cpu, ours in zip(phases, *alone, both):
            print(f"{kernel} {phase}: GPU {card * 1e6:.1f} us, CPU {cpu * 1e6:.1f} us, "
                  f"both {ours * 1e6:.1f} us")
            judge("over the better device alone", ours / min(card, cpu), 1.05, "")


def policies():
    """The work changes from launches that are too short to split to long ones."""
    busy, idle = {FIRST: 10, SECOND: 4}, 1
    power = ["--power", ",".join(f"{name}={watts}:{idle}" for name, watts in busy.items())]
    phases = ["64:1", "256:200"]
    ways = [[FIRST], [SECOND], [BOTH, "--always-split"]]
    watts = [busy[FIRST] + idle, busy[SECOND] + idle, sum(busy.values())]
    fixed = in_turn(ways, "spin", phases)
    [chosen] = in_turn([[BOTH, "--split", "--policy", "time"]], "spin", phases)
    for phase, ours, *others in zip(phases, chosen, *fixed):
        print(f"time, {phase}: {ours * 1e6:.0f} us; fixed choices",
              ", ".join(f"{other * 1e6:.0f}" for other in others))
        judge("over the best fixed choice", ours / min(others), 1.10, "")
    for policy, exponent in [("energy", 1), ("edp", 2)]:
        seconds, joules = steady_cost([BOTH, "--split", "--policy", policy, *power], phases[1])
        best = min(draw * way[1] ** exponent for draw, way in zip(watts, fixed))
        print(f"{policy}: {seconds * 1e3:.1f} ms and {joules * 1e3:.0f} mJ a launch, by the model")
        judge("over the best fixed choice", joules * seconds ** (exponent - 1) / best, 1.10, "")


def steady_cost(options, phase):
    """A launch's seconds, and its joules from the busy times of the whole run, trials included."""
    with tempfile.NamedTemporaryFile("r") as file:
        [seconds] = times([*options, "--json", file.name], "spin", [phase], 2)
        result = json.loads(Path(file.name).read_text())
    extra = sum((device["busy_w"] - device["idle_w"]) * device["busy_s"]
                for device in result["devices"])
    idle = sum(device["idle_w"] for device in result["devices"])
    return seconds, idle * seconds + extra / result["launches"]


def load():
    results = []
    for options in ([FIRST], [SECOND], [BOTH, "--policy", "load"]):
        child = start(options, "spin", ["256:100", "256:100"], 1)
        child.stdout.readline()
        rival = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        os.sched_setaffinity(rival.pid, {0})
        results.append(float(child.communicate()[0]))
        rival.kill()
        rival.wait()
    print("once a rival has started on core 0: {:.1f} ms there, {:.1f} ms on core 1, and {:.1f} ms "
          "by load".format(*(result * 1e3 for result in results)))
    judge("over staying", results[2] / results[0], 0.99, "")
    judge("over the best fixed choice", results[2] / results[1], 1.10, "")


PARTS = {part.__name__: part for part in (gain, unequal, pair, policies, load)}
NAMES = [word for word in sys.argv[2:] if not word.startswith("cl:")]
for name in select(NAMES, PARTS, default=["gain", "policies", "load"]):
    PARTS[name]()
finish()
