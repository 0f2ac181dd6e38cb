#!/usr/bin/python3
"""OpenCV T-API pipeline. Fails if OpenCL is unavailable. Optional argument: seed."""

import hashlib
import os
import sys

os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":CPU:")
os.environ.setdefault("OPENCV_OPENCL_RAISE_ERROR", "1")
import cv2
import numpy as np


def show(name, u):
    print(name, hashlib.sha256(u.get().tobytes()).hexdigest()[:16])


if not cv2.ocl.useOpenCL():
    sys.exit("OpenCV found no OpenCL device (it would silently use the CPU)")
rng = np.random.RandomState(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
src = cv2.UMat(rng.randint(0, 256, (123, 157, 3)).astype(np.uint8))
gray = cv2.cvtColor(src, cv2.COLOR_BGR2GRAY)
show("gray", gray)
blur = cv2.GaussianBlur(gray, (5, 5), 1.2)
show("blur", blur)
small = cv2.resize(blur, (96, 64))
show("resize", small)
edges = cv2.convertScaleAbs(cv2.Sobel(small, cv2.CV_16S, 1, 0))
show("sobel", edges)
mask = cv2.threshold(edges, 60, 255, cv2.THRESH_BINARY)[1]
show("mask", mask)
print("nonzero", cv2.countNonZero(mask), "minmax", cv2.minMaxLoc(blur)[:2])
