"""ResNet-50 inference with random weights. Usage: torch_resnet.py BATCH STEPS

With PYTORCH_NO_CUDA_MEMORY_CACHING=1 every tensor is a cudaMalloc and a cudaFree.
Prints a digest, and on standard error the median step in seconds and the bytes of PyTorch's pool.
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
times = []
with torch.inference_mode():
    for _ in range(steps):
        start = time.perf_counter()
        scores = model(images).cpu()
        times.append(time.perf_counter() - start)
print(hashlib.md5(scores.numpy().tobytes()).hexdigest())
has_pool = "PYTORCH_NO_CUDA_MEMORY_CACHING" not in os.environ
print(statistics.median(times), torch.cuda.max_memory_reserved() if has_pool else 0,
      file=sys.stderr)
