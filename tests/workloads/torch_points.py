"""A point-cloud filter whose sizes differ in every frame.

Usage: torch_points.py SEED FRAMES [turns]
With PYTORCH_NO_CUDA_MEMORY_CACHING=1 every tensor is a cudaMalloc and a cudaFree. Prints a digest,
and on standard error the bytes of PyTorch's pool. With `turns` it then runs the same frames again
for each line of its input, and prints their median in seconds.
"""
import hashlib
import os
import random
import statistics
import sys
import time

import torch

torch.manual_seed(1)
encoder = torch.nn.Sequential(torch.nn.Linear(3, 128), torch.nn.ReLU(),
                              torch.nn.Linear(128, 384)).cuda()


@torch.inference_mode()
def run_frames():
    sizes = random.Random(int(sys.argv[1]))
    digest = hashlib.md5()
    times = []
    for _ in range(int(sys.argv[2])):
        start = time.perf_counter()
        points = torch.rand(sizes.randrange(50_000, 130_000), 3).cuda()
        near = points[points.norm(dim=1) < 1.1]
        features = encoder(near).amax(dim=0).cpu()
        times.append(time.perf_counter() - start)
        digest.update(features.numpy().tobytes())
    return statistics.median(times), digest.hexdigest()


print(run_frames()[1], flush=True)
has_pool = "PYTORCH_NO_CUDA_MEMORY_CACHING" not in os.environ
print(torch.cuda.max_memory_reserved() if has_pool else 0, file=sys.stderr)
for _ in sys.stdin if "turns" in sys.argv else ():
    print(run_frames()[0], flush=True)
