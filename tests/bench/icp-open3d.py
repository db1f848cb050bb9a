#!/usr/bin/python3
"""Times Open3D's hybrid RGB-D odometry, with its default settings, for cvcl-bench.

Usage: icp-open3d.py FOLDER
Prints the median milliseconds a frame, by the clock and in processor time.
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
import open3d as o3d

FRAMES = 8


def main() -> None:
    folder = Path(sys.argv[1])
    fx, fy, cx, cy, scale = map(float, (folder / "camera.txt").read_text().split())
    frames = [
        o3d.geometry.RGBDImage.create_from_color_and_depth(
            o3d.io.read_image(f"{folder}/color/{i:03}.jpg"),
            o3d.io.read_image(f"{folder}/depth/{i:03}.png"), scale)
        for i in range(FRAMES)
    ]
    height, width = np.asarray(frames[0].depth).shape
    camera = o3d.camera.PinholeCameraIntrinsic(width, height, fx, fy, cx, cy)
    odometry = o3d.pipelines.odometry
    walls, processors = [], []

    for fixed, moving in zip(frames, frames[1:]):
        wall, processor = time.perf_counter(), time.process_time()
        odometry.compute_rgbd_odometry(
            moving, fixed, camera, np.eye(4), odometry.RGBDOdometryJacobianFromHybridTerm())
        walls.append(time.perf_counter() - wall)
        processors.append(time.process_time() - processor)
    print(1e3 * statistics.median(walls), 1e3 * statistics.median(processors))


if __name__ == "__main__":
    main()
