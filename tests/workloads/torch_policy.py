"""A periodic control program that knows nothing of Tactus. Usage: torch_policy.py PERIOD_US STEPS

Each step runs a small neural policy as a CUDA graph. It prints a digest to stdout, and its own
latencies to stderr.
"""
import hashlib
import sys
import time

import torch

period, steps = float(sys.argv[1]) * 1e-6, int(sys.argv[2])
torch.manual_seed(1)
widths = [48, 512, 256, 128]
layers = [m for a, b in zip(widths, widths[1:]) for m in (torch.nn.Linear(a, b), torch.nn.ELU())]
policy = torch.nn.Sequential(*layers, torch.nn.Linear(128, 12)).cuda().requires_grad_(False)
sensors, torques = torch.ones(1, 48).pin_memory(), torch.zeros(1, 12).pin_memory()
policy(sensors.cuda())
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    torques.copy_(policy(sensors.cuda(non_blocking=True)), non_blocking=True)
times, release, stream = [], time.perf_counter(), torch.cuda.current_stream()
for _ in range(steps):
    release = max(release + period, time.perf_counter())
    while time.perf_counter() < release:
        pass
    graph.replay()
    stream.synchronize()
    times.append((time.perf_counter() - release) * 1e6)
print(hashlib.md5(torques.numpy().tobytes()).hexdigest())
times = sorted(times[20:])
print(f"p50 {times[len(times) // 2]:.1f} us, p99 {times[len(times) * 99 // 100]:.1f} us",
      file=sys.stderr)
