"""The policy of tests/workloads/torch_policy.py, by that script and stepped through Tactus.

Usage: policy_bench.py BUILD_FOLDER STEPS    It fails if a target is missed.
"""
import hashlib
import importlib
import re
import statistics
import sys
import time

import numpy
import torch

from measuring import SOURCE, fault, finish, judge, run

sys.path.insert(0, f"{sys.argv[1]}/python")
tactus = importlib.import_module("tactus")
STEPS = int(sys.argv[2])
PERIOD_US = 500


def by_the_script():
    done = run([sys.executable, SOURCE / "tests/workloads/torch_policy.py", str(PERIOD_US),
                str(STEPS)])
    done.check_returncode()
    median, tail = map(float, re.search(r"p50 (\S+) us, p99 (\S+) us", done.stderr).groups())
    return done.stdout.strip(), median, tail


def through_tactus():
    torch.manual_seed(1)
    widths = [48, 512, 256, 128]
    layers = [layer for inputs, outputs in zip(widths, widths[1:])
              for layer in (torch.nn.Linear(inputs, outputs), torch.nn.ELU())]
    policy = torch.nn.Sequential(*layers, torch.nn.Linear(128, 12)).cuda().requires_grad_(False)
    sensors = torch.ones(1, 48, device="cuda")
    # The script's input comes last. Others go between, so that a stale answer would show.
    inputs = [numpy.full((1, 48), value, numpy.float32) for value in (1, -0.5, 0.25)]
    answers = [policy(torch.from_numpy(one).cuda()).cpu().numpy().tobytes() for one in inputs]
    graph = torch.cuda.CUDAGraph(keep_graph=True)
    with torch.cuda.graph(graph):
        torques = policy(sensors)
    loop = tactus.prepare(tactus.LoopDescription(
        buffers=[tactus.BufferDescription(name, role, memory=tactus.UserMemory(device=tensor))
                 for name, role, tensor in (("sensors", tactus.Role.input, sensors),
                                            ("torques", tactus.Role.output, torques))],
        work=tactus.WorkDescription(graph=graph, has_own_state=False),
        devices=["cuda:0"], period=PERIOD_US * 1e-6))
    readings, commands = loop.input("sensors"), loop.output("torques")
    times = []
    with loop.start() as running:
        for left in reversed(range(STEPS)):
            # As in the script, the inputs are in place at the release.
            readings[:] = inputs[left % 3]
            running.await_release()
            start = time.perf_counter()
            running.step()
            times.append((time.perf_counter() - start) * 1e6)
            if commands.tobytes() != answers[left % 3]:
                sys.exit("an answer is wrong")
    times = sorted(times[20:])
    return (loop.technique().name, hashlib.md5(commands.tobytes()).hexdigest(),
            statistics.median(times), times[len(times) * 99 // 100])


bare_digest, bare_median, bare_tail = by_the_script()
technique, digest, median, tail = through_tactus()
print(f"  the script: p50 {bare_median:.1f} us, p99 {bare_tail:.1f} us, digest {bare_digest}")
print(f"  Tactus, auto: {technique}: p50 {median:.1f} us, p99 {tail:.1f} us, digest {digest}")
if digest != bare_digest:
    fault("the digest")
judge("the median over the script's", median / bare_median, 0.7, "")
finish()
