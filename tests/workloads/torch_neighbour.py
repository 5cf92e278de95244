"""Keeps the GPU busy. Usage: torch_neighbour.py resnet|matmul SECONDS

It prints "ready" once it is warm, and at the end its steps in a second. `resnet` has many short
kernels, and `matmul` a few long ones.
"""
import sys
import time

import torch
import torchvision

if sys.argv[1] == "resnet":
    work, data = torchvision.models.resnet50().eval().cuda(), torch.randn(64, 3, 224, 224).cuda()
else:
    work, data = (lambda m: m @ m), torch.randn(8192, 8192).cuda()
with torch.inference_mode():
    for _ in range(3):
        work(data)[0, 0].item()
    print("ready", flush=True)
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < float(sys.argv[2]):
        work(data)[0, 0].item()
        steps += 1
print(f"{steps / (time.perf_counter() - start):.1f} steps/s")
