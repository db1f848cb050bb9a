#!/usr/bin/python3
"""Draws cvcl's times beside its peers', a panel for each file that `cvcl-bench --tsv` wrote."""

import argparse
import re
from pathlib import Path

from matplotlib import pyplot, rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import FormatStrFormatter
from report import Measurements

ROWS = {
    "detect/yunet-1080p": "YuNet",
    "detect/yolox-nano": "YOLOX-nano",
    "faces/default": "Faces, default",
    "faces/alt2": "Faces, alt2",
    "faces/lbp": "Faces, LBP",
    "harris/default": "Harris",
    "sift/default": "SIFT",
    "flow/default": "Flow",
    "match/sift": "Matching",
    "icp/dense": "Dense ICP",
}
COLOURS = {
    "cvcl": "#0072b2",
    "PyTorch": "#d55e00",
    "onnxruntime": "#009e73",
    "OpenVINO": "#56b4e9",
    "OpenCV OpenCL": "#e69f00",
    "OpenCV CPU": "#999999",
    "Open3D CPU": "#cc79a7",
}
BAR = 0.27

Times = dict[tuple[str, str], float]


def read(path: Path) -> tuple[str, Times]:
    """Returns the device, and the time of each row and program."""
    source, times = Measurements(path), {}
    for (row, what), value in source.figures.items():
        what = re.sub(r" [\d.]+$", "", what)  # a peer's version
        if row in ROWS and what in COLOURS:
            times[row, what] = value
    if not times:
        raise ValueError(f"it has none of the rows {', '.join(ROWS)}")
    return source.device, times


def draw(axes: Axes, device: str, times: Times) -> None:
    bars = {}
    for place, row in enumerate(ROWS):
        present = [what for what in COLOURS if (row, what) in times]
        for order, what in enumerate(present):
            time = times[row, what]
            height = place + (order - (len(present) - 1) / 2) * BAR
            bars[what] = axes.barh(height, time, BAR, color=COLOURS[what])
            axes.bar_label(bars[what], [f"{time:.3g}" if time < 100 else f"{time:.0f}"], padding=3)
    axes.set_xscale("log")
    axes.set_xlim(min(times.values()) / 2, max(times.values()) * 4)
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.set_xlabel("milliseconds, logarithmic; shorter is faster")
    axes.set_yticks(range(len(ROWS)), ROWS.values())
    axes.set_ylim(len(ROWS) - 0.4, -0.6)
    axes.set_title(device, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        bars.values(), bars, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncol=3, frameon=False
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tsv", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()

    rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "cvcl"})
    count = len(arguments.tsv)
    figure, panels = pyplot.subplots(
        1, count, figsize=(5.5 * count, 7), squeeze=False, layout="constrained"
    )
    for axes, path in zip(panels[0], arguments.tsv):
        try:
            draw(axes, *read(path))
        except (OSError, ValueError, IndexError) as error:
            parser.error(f"cannot chart {path}: {error}")
    figure.savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
