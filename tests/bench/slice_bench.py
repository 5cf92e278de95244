"""An urgent task beside a kernel that fills the device: whole, in slices, and as Tactus chooses.

Usage: slice_bench.py TACTUS DEVICE...    Fails if a target is missed.
"""
import json
import sys
import tempfile
from pathlib import Path

from measuring import SOURCE, finish, judge, run, select

TACTUS = sys.argv[1]
EXAMPLE = SOURCE / "examples/tasks"


def write_spec(path, is_gpu):
    spec = json.loads((EXAMPLE / "loop.json").read_text())
    urgent, background = spec["tasks"]
    for task in spec["tasks"]:
        task["source"] = str(EXAMPLE / task["source"])
    # The step waits, because a policy that gives up would hide how long it was blocked.
    urgent.update(period="1ms" if is_gpu else "10ms", on_miss="wait")
    if is_gpu:
        background["buffers"][0]["count"] = background["kernels"][0]["global"] = 1 << 24
        background["kernels"][0]["arguments"][1] = 10000
    spec.update(duration="2s" if is_gpu else "10s", force=True, allowed_misses=10**6)
    del spec["slice"]
    path.write_text(json.dumps(spec))


def tactus(*arguments):
    done = run([TACTUS, *arguments, "--json", "-"])
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def urgent_tail(spec, device, *options):
    urgent, background = tactus("loop", spec, "-d", device, *options)["tasks"]
    times = urgent["response_us"]
    way = (f"{urgent['compute_units']:4} units" if urgent["compute_units"]
           else f"{background['slices']:4} slices")
    print(f"  {way}: urgent p50 {times['p50']:.0f} us, p99 "
          f"{times['p99']:.0f} us, max {times['max']:.0f} us; a background step "
          f"{background['response_us']['p50'] / 1000:.1f} ms")
    return times["p99"], background["response_us"]["p50"]


with tempfile.TemporaryDirectory() as folder:
    types = {device["id"]: device["type"] for device in tactus("devices")["devices"]}
    for name in select(sys.argv[2:], types, default=[]):
        print(name)
        file = Path(folder) / "tasks.json"
        write_spec(file, types[name] == "gpu")
        whole = urgent_tail(file, name, "--slice", "0")
        sliced = urgent_tail(file, name, "--slice", "200us" if types[name] == "gpu" else "1ms")
        judge("the urgent p99 with slices over that without", sliced[0] / whole[0], 0.1, "")
        if name.startswith("cuda:"):
            chosen = urgent_tail(file, name)
            judge("the urgent p99 as Tactus chooses", chosen[0], 70, "us")
            judge("the background's step over a whole one", chosen[1] / whole[1], 1.12, "")
finish()
