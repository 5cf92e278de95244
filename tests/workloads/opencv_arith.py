"""Cheap element-wise OpenCV calls on large UMats. Usage: opencv_arith.py SIDE STEPS"""
import hashlib
import sys

import cv2
import numpy as np

side, steps = int(sys.argv[1]), int(sys.argv[2])
assert cv2.ocl.useOpenCL(), "on a CPU, set OPENCV_OPENCL_DEVICE=:CPU:"
random = np.random.RandomState(1)
x, y = (cv2.UMat(random.randint(0, 256, (side, side), np.uint8).astype(np.float32))
        for _ in range(2))
for _ in range(steps):
    x = cv2.add(cv2.absdiff(x, y), cv2.max(x, y))
    cv2.ocl.finish()
print(hashlib.md5(x.get()).hexdigest())
