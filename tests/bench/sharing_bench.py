"""A periodic policy beside a busy neighbour: bare, under plain MPS, and under Tactus.

Usage: sharing_bench.py TACTUS [resnet|matmul|no-mps|idle]...
"""
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from measuring import SOURCE, fault, finish, judge, select

TACTUS = sys.argv[1]
WORKLOADS = SOURCE / "tests/workloads"
SECONDS = 3
# It starts PyTorch and then waits, so that the policy's steps fall in the neighbour's timed part.
WHEN_TOLD = """import runpy, sys, torch
torch.nn.functional.elu(torch.nn.Linear(8, 8).cuda()(torch.ones(1, 8).cuda())).sum().item()
print("started", flush=True)
sys.stdin.readline()
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")"""


def start(prefix, environment, *words):
    return subprocess.Popen([*prefix, sys.executable, *map(str, words)], text=True,
                            env={**os.environ, **environment}, stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def found_in(process, pattern):
    output = "".join(process.communicate())
    if process.returncode != 0:
        sys.exit(output)
    if "-v" in sys.argv:
        print(output)
    return re.search(pattern, output, re.MULTILINE | re.DOTALL).groups()


def together(label, kind, period_us, options=None, environments=({}, {})):
    """The policy's p99 and digest, and the neighbour's steps in a second. Either may be absent."""
    prefixes = [[TACTUS, "run", role, *options, "--"] if options is not None else []
                for role in ("--urgent", "--background")]
    p99 = digest = rate = None
    if period_us:
        policy = start(prefixes[0], environments[0], "-c", WHEN_TOLD, WORKLOADS / "torch_policy.py",
                       period_us, SECONDS * 10**6 // period_us)
    if kind:
        neighbour = start(prefixes[1], environments[1], WORKLOADS / "torch_neighbour.py", kind,
                          SECONDS)
    for process in ([policy] if period_us else []) + ([neighbour] if kind else []):
        process.stdout.readline()
    if period_us:
        digest, p50, p99 = found_in(policy, r"^([0-9a-f]{32})$.*?p50 (\S+) us, p99 (\S+) us")
        label += f"; p50 {p50} us, p99 {p99} us"
    if kind:
        rate, = found_in(neighbour, r"([\d.]+) steps/s")
        label += f"; {rate} steps/s"
    print(f"  {label}", flush=True)
    return p99 and float(p99), digest, rate and float(rate)


@contextmanager
def plain_mps():
    """With the share for the neighbour that has measured best."""
    with tempfile.TemporaryDirectory() as folder:
        shared = {"CUDA_MPS_PIPE_DIRECTORY": folder, "CUDA_MPS_LOG_DIRECTORY": folder}
        environment = {**os.environ, **shared}
        subprocess.run(["nvidia-cuda-mps-control", "-d"], env=environment, check=True)
        try:
            yield shared, {**shared, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": "88"}
        finally:
            subprocess.run(["nvidia-cuda-mps-control"], input="quit\n", text=True, env=environment)


def main(parts):
    parts = select(parts, ["resnet", "matmul", "no-mps", "idle"])
    print("alone")
    _, digest, _ = together("the policy at 1 kHz", None, 1000)
    alone = {kind: together(kind, kind, None)[2] for kind in ("resnet", "matmul")}

    def judge_pair(kind, result, most_us, most_loss):
        judge("the policy's p99", result[0], most_us, "us")
        judge("the neighbour's loss", 100 * (1 - result[2] / alone[kind]), most_loss, "%")
        if result[1] != digest:
            fault("the policy's digest")

    for kind, share in (("resnet", 0.6), ("matmul", 1.1)):
        if kind in parts:
            print(f"1 kHz beside {kind}")
            together("bare", kind, 1000)
            with plain_mps() as environments:
                peer = together("MPS at 88%", kind, 1000, environments=environments)
            judge_pair(kind, together("Tactus", kind, 1000, []), share * peer[0], 20)
    if "no-mps" in parts:
        print("200 Hz beside resnet, without MPS")
        bare = together("bare", "resnet", 5000)
        judge_pair("resnet", together("Tactus", "resnet", 5000, ["--no-mps"]), bare[0] / 8, 25)
    if "idle" in parts:
        print("with no urgent program")
        rate = together("resnet in the background", "resnet", None, [])[2]
        judge("its loss", 100 * (1 - rate / alone["resnet"]), 3, "%")


if __name__ == "__main__":
    main([word for word in sys.argv[2:] if word != "-v"])
    finish()
