#!/usr/bin/python3
"""Times Open3D's RGB-D odometry on the CPU, with its default settings, for cvcl-bench.

Usage: icp-open3d.py FOLDER
Prints lines of: name, tab, median milliseconds a frame, tab, median processor milliseconds.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import open3d as o3d

FRAMES = 8


def report(name: str, register: Callable[[Any, Any], Any], frames: list[Any]) -> None:
    walls, processors = [], []
    for fixed, moving in zip(frames, frames[1:]):
        wall, processor = time.perf_counter(), time.process_time()
        register(moving, fixed)
        walls.append(time.perf_counter() - wall)
        processors.append(time.process_time() - processor)
    print(name, 1e3 * statistics.median(walls), 1e3 * statistics.median(processors), sep="\t")


def main() -> None:
    folder = Path(sys.argv[1])
    fx, fy, cx, cy, scale = map(float, (folder / "camera.txt").read_text().split())
    files = [(f"{folder}/color/{i:03}.jpg", f"{folder}/depth/{i:03}.png") for i in range(FRAMES)]
    pictures = [[o3d.io.read_image(name) for name in pair] for pair in files]
    height, width = np.asarray(pictures[0][1]).shape
    camera = o3d.camera.PinholeCameraIntrinsic(width, height, fx, fy, cx, cy)

    odometry = o3d.pipelines.odometry
    report(
        "Open3D hybrid odometry",
        lambda moving, fixed: odometry.compute_rgbd_odometry(
            moving, fixed, camera, np.eye(4), odometry.RGBDOdometryJacobianFromHybridTerm()),
        [o3d.geometry.RGBDImage.create_from_color_and_depth(*pair, scale) for pair in pictures])

    matrix = o3d.core.Tensor(camera.intrinsic_matrix)
    report(
        "Open3D tensor odometry",
        lambda moving, fixed: o3d.t.pipelines.odometry.rgbd_odometry_multi_scale(
            moving, fixed, matrix, depth_scale=scale),
        [o3d.t.geometry.RGBDImage(*map(o3d.t.geometry.Image.from_legacy, pair))
         for pair in pictures])


if __name__ == "__main__":
    main()
