"""Short programs over CUDA's libraries. Usage: gpu_libraries.py training|cupy|cufft

Each prints a figure, and holds its peak for long enough that another process can see it.
"""
import sys
import time


def training():
    import torch
    import torchvision
    torch.manual_seed(1)
    model = torchvision.models.resnet18().cuda()
    optimiser = torch.optim.Adam(model.parameters())
    images, labels = torch.randn(32, 3, 224, 224).cuda(), torch.randint(1000, (32,)).cuda()
    for _ in range(10):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
    return loss.item() < 7


def cupy():
    import cupy
    matrix = cupy.random.RandomState(1).rand(2000, 2000)
    solved = cupy.linalg.solve(matrix @ matrix.T + cupy.eye(2000), cupy.ones(2000))
    return round(float(cupy.sort(cupy.sin(solved))[1000]), 6)


def cufft():
    import cupy
    volume = cupy.ones((250, 251, 256), cupy.complex64)
    return round(float(abs(cupy.fft.ifftn(cupy.fft.fftn(volume))).mean()), 3)


print({"training": training, "cupy": cupy, "cufft": cufft}[sys.argv[1]](), flush=True)
time.sleep(0.2)
