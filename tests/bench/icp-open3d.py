#!/usr/bin/python3
"""Times Open3D's RGB-D odometry, through its tensor interface, for cvcl-bench.

Usage: icp-open3d.py FOLDER MILLIMETRES DEGREES

It tries the hybrid and the point-to-plane method, with the last motion as a first
guess, on ever more iterations. The peer is the fastest that is as accurate over ten frames as the
two numbers say, within a margin, or failing that the one that comes nearest. Prints what, value and
unit, parted by tabs: the peer, and then every setting that was tried.
"""

import itertools
import statistics
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import open3d as o3d

GAP = 10
MARGIN = 1.1
# Iterations from the coarsest level to the full frame. The last is Open3D's default.
SCHEDULES = [(6, 3, 0), (6, 3, 1), (10, 5, 3)]
Schedule = tuple[int, ...]
odometry = o3d.t.pipelines.odometry


class Trial(NamedTuple):
    milliseconds: float
    millimetres: float
    degrees: float
    name: str


def load_truth(folder: Path) -> Any:
    rows = np.loadtxt(folder / "groundtruth.txt")
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, 3] = rows[:, 1:4]
    poses[:, :3, :3] = [o3d.geometry.get_rotation_matrix_from_quaternion(np.roll(row[4:], 1))
                        for row in rows]
    return poses


def relative_error(found: Any, truth: Any) -> tuple[float, float]:
    inverse = np.linalg.inv
    errors = inverse(inverse(truth[:-GAP]) @ truth[GAP:]) @ inverse(found[:-GAP]) @ found[GAP:]
    angles = np.arccos(np.minimum((np.trace(errors, axis1=1, axis2=2) - 2) / 2, 1))
    return (1e3 * np.sqrt((errors[:, :3, 3] ** 2).sum(1).mean()),
            np.degrees(np.sqrt((angles**2).mean())))


def track(frames: list[Any], camera: Any, method: str, schedule: Schedule) -> tuple[float, Any]:
    """Returns the median milliseconds a frame, and the poses."""
    fx, fy, cx, cy, scale = camera
    intrinsics = o3d.core.Tensor([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    criteria = [odometry.OdometryConvergenceCriteria(count) for count in schedule]
    poses, motion, seconds = [np.eye(4)], np.eye(4), []
    for fixed, moving in zip(frames, frames[1:]):
        start = time.perf_counter()
        motion = odometry.rgbd_odometry_multi_scale(
            moving, fixed, intrinsics, o3d.core.Tensor(motion), scale, 3.0,
            criteria, getattr(odometry.Method, method)).transformation.numpy()
        seconds.append(time.perf_counter() - start)
        poses.append(poses[-1] @ motion)
    return 1e3 * statistics.median(seconds), np.array(poses)


def report(what: str, trial: Trial) -> None:
    for value, unit in zip(trial, ("ms", "mm", "degrees")):
        print(what, f"{value:.4f}", unit, sep="\t")


def main() -> None:
    folder, millimetres, degrees = Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
    camera, truth = np.loadtxt(folder / "camera.txt"), load_truth(folder)
    frames = [o3d.t.geometry.RGBDImage(o3d.t.io.read_image(f"{folder}/color/{i:03}.jpg"),
                                       o3d.t.io.read_image(f"{folder}/depth/{i:03}.png"))
              for i in range(len(truth))]
    trials = []
    for method, schedule in itertools.product(("Hybrid", "PointToPlane"), SCHEDULES):
        milliseconds, poses = track(frames, camera, method, schedule)
        name = f"Open3D {method} {'/'.join(map(str, schedule))}"
        trials.append(Trial(milliseconds, *relative_error(poses, truth), name))

    def shortfall(trial: Trial) -> float:
        return max(trial.millimetres / millimetres, trial.degrees / degrees, MARGIN)

    report("Open3D CPU", min(trials, key=lambda trial: (shortfall(trial), trial.milliseconds)))
    for trial in trials:
        report(trial.name, trial)


if __name__ == "__main__":
    main()
