"""A PyTorch policy at 2 kHz. It is captured once, and Tactus launches each step ahead of time."""
import numpy
import torch

import tactus
from tactus import BufferDescription, Role, UserMemory

policy = torch.nn.Sequential(torch.nn.Linear(48, 256), torch.nn.ELU(), torch.nn.Linear(256, 12))
policy = policy.cuda().requires_grad_(False)
sensors = torch.zeros(1, 48, device="cuda")
policy(sensors)  # PyTorch sets its libraries up in the first call, which cannot be captured.
graph = torch.cuda.CUDAGraph(keep_graph=True)
with torch.cuda.graph(graph):
    torques = policy(sensors)

loop = tactus.prepare(tactus.LoopDescription(
    buffers=[BufferDescription("sensors", Role.input, memory=UserMemory(device=sensors)),
             BufferDescription("torques", Role.output, memory=UserMemory(device=torques))],
    work=tactus.WorkDescription(graph=graph, has_own_state=False),
    devices=["cuda:0"], period=500e-6))
readings = loop.input("sensors")
commands = loop.output("torques")

with loop.start() as running:
    for step in range(2000):
        running.await_release()
        readings[:] = numpy.sin(step / 100)  # Read the robot here,
        result = running.step()
        if not result.ok():
            raise SystemExit(f"{result.failed_call} failed: {result.reason}")
        last = (readings.copy(), commands.copy())  # and drive it here.

expected = policy(torch.from_numpy(last[0]).cuda()).cpu().numpy()
statistics = loop.statistics()
print(f"{loop.technique().name}: a median of {statistics.latency.p50 * 1e6:.1f} us, "
      f"{statistics.deadline_misses} steps late; "
      f"the torques {'match' if numpy.allclose(last[1], expected) else 'DIFFER from'} PyTorch's")
