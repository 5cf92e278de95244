"""OpenCV image pipelines. Usage: opencv_umat.py edges|flow|orb FRAMES"""
import hashlib
import sys

import cv2
import numpy as np

mode, frames = sys.argv[1], int(sys.argv[2])
assert cv2.ocl.useOpenCL(), "on a CPU, set OPENCV_OPENCL_DEVICE=:CPU:"
width, height = (1280, 720) if mode == "edges" else (320, 240)
tiles = np.random.RandomState(1).randint(0, 256, (height // 8, width // 8, 3), np.uint8)
scene = tiles.repeat(8, 0).repeat(8, 1)
digest = hashlib.md5()
previous = None
for frame in range(frames):
    gray = cv2.cvtColor(cv2.UMat(np.roll(scene, frame, 1)), cv2.COLOR_BGR2GRAY)
    if mode == "edges":
        blur = cv2.GaussianBlur(gray, (5, 5), 0)
        slope = cv2.magnitude(cv2.Sobel(blur, cv2.CV_32F, 1, 0), cv2.Sobel(blur, cv2.CV_32F, 0, 1))
        mask = cv2.threshold(cv2.convertScaleAbs(slope), 60, 255, cv2.THRESH_BINARY)[1]
        digest.update(cv2.resize(mask, (width // 2, height // 2)).get())
    elif mode == "flow" and previous is not None:
        flow = cv2.calcOpticalFlowFarneback(previous, gray, None, 0.5, 3, 15, 2, 5, 1.1, 0)
        digest.update(flow.get())
    elif mode == "orb":
        points = sorted(point.pt for point in cv2.ORB_create(300).detect(gray, None))
        digest.update(repr(points).encode())
    previous = gray
print(digest.hexdigest())
