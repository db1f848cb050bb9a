"""`cvcl odometry` on folders as people really have them."""

import os

import cv2
import numpy as np
import pytest

from cvcl import cli

STEP = 0.006  # metres a frame: one pixel, at 1.05 m and a focal length of 175
CAMERA = "175 175 78.5 59.5 5000"


def pattern(shift):
    y, x = np.mgrid[:120, shift:shift + 158]
    waves = [np.sin(x / (5 + 3 * c) + y / (14 - 4 * c)) for c in range(3)]
    return (128 + 100 * np.dstack(waves)).astype(np.uint8)


def record(folder, names=("0", "1", "2", "3"), camera=CAMERA):
    """A patterned wall that slides by."""
    for side in "depth", "rgb":
        (folder / side).mkdir(parents=True)
    for i, name in enumerate(names):
        for side, pixels in ("depth", np.full((120, 158), 5250, np.uint16)), ("rgb", pattern(i)):
            (folder / side / f"{name}.png").write_bytes(cv2.imencode(".png", pixels)[1])
    if camera:
        (folder / "camera.txt").write_bytes(camera.encode())
    return folder


@pytest.fixture
def odometry(tmp_path, capsys):
    """Gives the status, the trajectory and the messages."""
    def run(folder, *words):
        output = tmp_path / "path.txt"
        status = cli.main(["odometry", str(folder), "--no-video", f"--output={output}", *words])
        return status, np.loadtxt(output) if output.exists() else None, capsys.readouterr().err
    return run


def assert_slides(result, stamps=(0, 1, 2, 3)):
    status, path, _ = result
    assert status == 0
    expected = [[stamp, STEP * i, 0, 0, 0, 0, 0, 1] for i, stamp in enumerate(stamps)]
    np.testing.assert_allclose(path, expected, atol=5e-4, rtol=0)


@pytest.mark.parametrize("name", ["cam0_{:03}", "d435_{}", "{}_cam2", "frame-{:06}.depth"])
def test_order(tmp_path, odometry, name):
    folder = record(tmp_path / os.fsdecode(b"caf\xe9"), [name.format(i) for i in range(8, 12)])
    (folder / "depth" / "._000.png").write_bytes(b"\0\5\x16\7")
    assert_slides(odometry(folder), range(8, 12))


def test_order_by_date(tmp_path, odometry):
    names = ["2024-05-" + day for day in ("01_10-09-58", "01_10-09-59", "01_10-10-00", "02_1-0-0")]
    assert_slides(odometry(record(tmp_path, names)))


@pytest.mark.parametrize("camera", [
    "\ufeff175 175 78.5 59.5 5000\r\n",
    "fx,fy,cx,cy,scale\n175,175,78.5,59.5,5e3",
    "# 640x480, quartered\n175; 175  # focal\n78.5\t59.5\n\n5000\n",
])
def test_camera_file(tmp_path, odometry, camera):
    result = odometry(record(tmp_path, camera=camera))
    assert_slides(result)
    assert result[2] == ""


def test_tum_layout(tmp_path, odometry):
    stamps = [1305031102.125 + i / 32 for i in range(4)]
    folder = record(tmp_path / "rgbd_dataset_freiburg3_x", [f"{s:.6f}" for s in stamps], None)
    result = odometry(folder, "fx=175")

    assert_slides(result, stamps)
    assert f"cx={320.1 * 158 / 640:g} " in result[2] and "depth-scale=5000" in result[2]


def test_colour_far_off_in_time(tmp_path, odometry):
    folder = record(tmp_path, ["1.00", "1.03", "1.06", "1.09"])
    (folder / "rgb/1.09.png").rename(folder / "rgb/1.50.png")
    status, path, messages = odometry(folder)

    # Depth alone does not see the wall slide.
    assert status == 0 and "1 of 4" in messages and "1.09.png" in messages
    np.testing.assert_allclose(path[:, 1], [0, STEP, 2 * STEP, 2 * STEP], atol=5e-4)


@pytest.mark.parametrize("name, spoil, text", [
    ("depth/2.png", lambda data: data[:len(data) // 2], "depth/2.png"),
    ("rgb/3.png", lambda data: data[:len(data) // 2], "rgb/3.png"),
    ("depth/0.png", lambda data: b"", "depth/0.png"),
    ("depth/1.png", lambda _: cv2.imencode(".png", pattern(0)[..., 0])[1], "1.png is an 8-bit"),
    ("rgb/1.png", lambda _: cv2.imencode(".png", pattern(0)[:60])[1], "1.png is 158x60"),
    ("camera.txt", lambda _: b"175 175 78,5 59,5 5000", "holds 7 values"),
    ("camera.txt", lambda _: b"175 175 78.5 59.5 0.0002", "camera.txt, depth-scale cannot be"),
])
def test_bad_files(tmp_path, odometry, name, spoil, text):
    path = record(tmp_path) / name
    path.write_bytes(spoil(path.read_bytes()))
    status, trajectory, messages = odometry(tmp_path)

    assert (status, trajectory) == (1, None)
    assert text in messages


@pytest.mark.parametrize("word, status, text", [
    ("depth-scale=0.0002", 2, "from 1 to"),
    ("--voxel=0", 2, "--voxel"),
    ("distortion=1,2", 1, "k1,k2"),
    ("max-depth=0.5", 1, "No frame could be tracked"),
])
def test_bad_settings(tmp_path, odometry, word, status, text):
    result = odometry(record(tmp_path), word)
    assert result[:2] == (status, None) and text in result[2]


def test_cloud(tmp_path, odometry):
    assert odometry(record(tmp_path, range(12)), f"--cloud={tmp_path / 'wall.ply'}")[0] == 0
    header, body = (tmp_path / "wall.ply").read_bytes().split(b"end_header\n")
    points = np.frombuffer(body, [("at", "<f4", 3), ("rgb", "u1", 3)])
    x, y, z = points["at"].T

    assert b"element vertex %d\n" % len(points) in header
    np.testing.assert_allclose(z, 1.05, atol=1e-3)
    assert np.ptp(x) > 160 * STEP
    columns, rows = np.rint(x / STEP + 78.5).astype(int), np.rint(y / STEP + 59.5).astype(int)
    wall = np.hstack([pattern(0), pattern(158)])[..., ::-1].astype(int)
    assert np.abs(points["rgb"] - wall[rows, columns]).mean() < 6
