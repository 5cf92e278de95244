"""Optical flow in OpenCV, which frees from callbacks, in another order in each run."""
import hashlib

import cv2
import numpy as np

scene = np.random.RandomState(1).randint(0, 256, (200, 280), np.uint8)
digest = hashlib.md5()


def frame(shift):
    return cv2.UMat(scene[shift:shift + 160, shift:shift + 224].copy())


for index in range(3):
    flow = cv2.calcOpticalFlowFarneback(frame(index), frame(index + 1),
                                        cv2.UMat(160, 224, cv2.CV_32FC2), 0.5, 2, 9, 2, 5, 1.1, 0)
    digest.update(flow.get().tobytes())
print(digest.hexdigest())
