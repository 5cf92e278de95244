"""ResNet-50 inference with random weights. Usage: torch_resnet.py BATCH STEPS [turns]

With PYTORCH_NO_CUDA_MEMORY_CACHING=1 every tensor is a cudaMalloc and a cudaFree.
Prints a digest, and on standard error the median step in seconds and the bytes of PyTorch's pool.
With `turns` it then runs as many steps again for each line of its input, and prints their median.
"""
import hashlib
import os
import statistics
import sys
import time

import torch
import torchvision

batch, steps = int(sys.argv[1]), int(sys.argv[2])
torch.manual_seed(1)
torch.backends.cudnn.deterministic = True
model = torchvision.models.resnet50().eval().cuda()
images = torch.randn(batch, 3, 224, 224).cuda()


@torch.inference_mode()
def run_steps():
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        scores = model(images).cpu()
        times.append(time.perf_counter() - start)
    return statistics.median(times), hashlib.md5(scores.numpy().tobytes()).hexdigest()


seconds, digest = run_steps()
print(digest, flush=True)
has_pool = "PYTORCH_NO_CUDA_MEMORY_CACHING" not in os.environ
print(seconds, torch.cuda.max_memory_reserved() if has_pool else 0, file=sys.stderr)
for _ in sys.stdin if "turns" in sys.argv else ():
    seconds, repeated = run_steps()
    assert repeated == digest
    print(seconds, flush=True)
