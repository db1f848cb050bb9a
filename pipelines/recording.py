"""The files of the odometry demo.

Usage: recording.py link FOLDER WORK         numbers the pictures of FOLDER in WORK, as links
       recording.py trajectory FOLDER WORK   prints WORK/poses.jsonl in the TUM format
"""

import bisect
import json
import re
import sys
from pathlib import Path

FRAME_RATE = 30
KINDS = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}


def stamp(picture: Path) -> float:
    """The frame number or time in a file's name."""
    number = re.search(r"\d+(\.\d+)?", picture.stem)
    if not number:
        sys.exit(f"The name of {picture} has no frame number or time. Rename or remove it.")
    return float(number[0])


def pictures(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*") if p.suffix.lower() in KINDS), key=stamp)


def link(folder: Path, work: Path) -> None:
    """Gives each depth picture the colour picture that is nearest in time."""
    depths = pictures(folder / "depth")
    colors = pictures(folder / "color") or pictures(folder / "rgb")
    if not depths:
        sys.exit(f"There are no pictures in {folder / 'depth'}. See pipelines/odometry --help.")

    for index, depth in enumerate(depths):
        (work / f"depth-{index}.png").symlink_to(depth.resolve())
        after = bisect.bisect(colors, stamp(depth), key=stamp)
        if neighbours := colors[max(after - 1, 0):after + 1]:
            color = min(neighbours, key=lambda picture: abs(stamp(picture) - stamp(depth)))
            (work / f"color-{index}.{KINDS[color.suffix.lower()]}").symlink_to(color.resolve())


def print_trajectory(folder: Path, work: Path) -> None:
    """Lost frames have no pose of their own, and are left out."""
    depths = pictures(folder / "depth")
    print("# timestamp tx ty tz qx qy qz qw")
    for line in (work / "poses.jsonl").read_text().splitlines():
        frame = json.loads(line)
        if "pose" in frame and frame["pose"]["status"] != "lost":
            time = stamp(depths[round(frame["pts"] * FRAME_RATE / 1e9)])
            values = [time, *frame["pose"]["translation"], *frame["pose"]["rotation"]]
            print(*(f"{value:.6f}" for value in values))


if __name__ == "__main__":
    {"link": link, "trajectory": print_trajectory}[sys.argv[1]](*map(Path, sys.argv[2:4]))
