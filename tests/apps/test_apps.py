"""Tracking and redaction as a user runs them, on real faces."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("CVCL_DATA", ROOT.parent / "shared" / "data"))
PORTRAIT = os.environ.get(
    "CVCL_PORTRAIT", "/usr/lib/python3/dist-packages/skimage/data/astronaut.png"
)
STILL = (
    "filesrc location={} ! pngdec ! videocrop left=100 right=156 bottom=256 ! videoconvert"
    " ! imagefreeze num-buffers=10 ! video/x-raw,format=I420,framerate=25/1"
)


def launch(description, *paths):
    """The output of gst-launch-1.0. Each {} is a path."""
    rest = iter(paths)
    words = [w.format(next(rest)) if "{}" in w else w for w in description.split()]
    return subprocess.run(
        ["gst-launch-1.0", "-q", *words], stdout=subprocess.PIPE, check=True, timeout=120
    ).stdout


def results(description, *paths):
    lines = launch(description + " ! cvcljsonenc ! fdsink", *paths).splitlines()
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


def need(*elements):
    for element in elements:
        if subprocess.run(["gst-inspect-1.0", "--exists", element]).returncode:
            pytest.skip(f"{element} is absent")


def shared(name):
    need("avdec_h264")
    if not (DATA / name).exists():
        pytest.skip(f"{DATA / name} is absent")
    return DATA / name


@pytest.mark.parametrize("interval", [1, 3])
def test_a_real_face_keeps_its_id_and_never_blinks(interval):
    source = "filesrc location={} ! decodebin ! cvclfacedetect"
    video = shared("faces/thanks.mkv")
    detected = results(source, video)
    tracked = results(f"{source} interval={interval} ! cvcltrack", video)

    assert len(tracked) == 51
    for number, (plain, frame) in enumerate(zip(detected, tracked)):
        face = max(plain["objects"], key=lambda box: box["neighbors"])
        (box,) = [box for box in frame["objects"] if box["track"] == 1]
        assert box["predicted"] == (number % interval != 0)
        assert frame["analysed"] == ([] if box["predicted"] else ["face"])
        for at, size in ("x", "width"), ("y", "height"):
            margin = 0.2 * box[size]
            assert box[at] - margin <= face[at]
            assert face[at] + face[size] <= box[at] + box[size] + margin


def test_the_stock_facedetect_is_tracked_and_hidden():
    need("facedetect")
    stock = STILL + " ! videoconvert ! facedetect display=false"
    frames = results(stock + " ! cvcltrack", PORTRAIT)
    assert [[box["track"] for box in frame["objects"]] for frame in frames] == [[1]] * 10

    frames = results(stock + " ! cvclredact unanalysed=pass ! cvclfacedetect", PORTRAIT)
    assert [frame["objects"] for frame in frames] == [[]] * 10


def test_a_branch_beside_the_drawing_is_untouched():
    drawn = " ! tee name=t ! queue ! cvclfacedetect ! cvcltrack ! cvclredact ! cvcloverlay"
    branches = STILL + drawn + " ! fakesink t. ! queue"
    assert launch(branches + " ! fdsink", PORTRAIT) == launch(STILL + " ! fdsink", PORTRAIT)
    assert ["objects" in frame for frame in results(branches, PORTRAIT)] == [False] * 10
