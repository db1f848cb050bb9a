"""pipelines/demo with no display, on each kind of source."""

import json
import os
import re
import signal
import subprocess

import pytest
from stand_ins import PICTURE, ROOT, Gst, play, run, shows_face, write_video

DEMO = ROOT / "pipelines" / "demo"
LIVE = f"{PICTURE} ! imagefreeze is-live=true ! video/x-raw,width=640,height=480,framerate=30/1"
CAMERAS = {
    "mjpeg": f"{LIVE},format=Y42B,colorimetry=1:4:0:0 ! jpegenc",
    "yuy2": f"{LIVE},format=YUY2,colorimetry=bt601",
}


@pytest.fixture(autouse=True)
def headless(monkeypatch, tmp_path):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.delenv("GST_CVCL_MODEL_PATH", raising=False)  # the cascade, as on a first run
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("CVCL_CAMERA", "none")
    monkeypatch.setenv("CVCL_DEMO_SECONDS", "0.5")
    monkeypatch.setenv("CVCL_DEMO_OUTPUT", str(tmp_path))


def results(folder):
    """The JSON lines, once it is clear that the video has a frame for each."""
    lines = [json.loads(line) for line in (folder / "demo.jsonl").read_text().splitlines()]
    video = folder / "demo.webm"
    pipeline = Gst.parse_launch(f"filesrc location={video} ! decodebin ! fakesink name=s")
    frames = []
    pipeline.get_by_name("s").props.signal_handoffs = True
    pipeline.get_by_name("s").connect("handoff", lambda *arguments: frames.append(1))
    play(pipeline)
    assert len(frames) == len(lines) > 1
    return lines


def test_sample_moves(tmp_path):
    done = run(DEMO)
    said = done.stdout
    assert done.stderr.count("\n") == 1 and "cvcl models get yunet" in done.stderr
    assert re.search(r"^Device: \S", said, re.M)
    assert re.search(r"^\d+ frames at [\d.]+ frames a second", said, re.M)
    assert f"{tmp_path}/demo.webm" in said and f"{tmp_path}/demo.jsonl" in said
    lefts = [min(o["x"] for o in line["objects"]) for line in results(tmp_path)]
    assert max(lefts) - min(lefts) > 20


@pytest.mark.parametrize("name", CAMERAS)
def test_live_camera(name, tmp_path, monkeypatch):
    monkeypatch.setenv("CVCL_CAMERA", CAMERAS[name])
    run(DEMO)
    assert all(map(shows_face, results(tmp_path)))


def test_interrupt_finishes_the_files(tmp_path, monkeypatch):
    monkeypatch.setenv("CVCL_DEMO_SECONDS", "60")
    monkeypatch.setenv("CVCL_CAMERA", CAMERAS["yuy2"])
    lines = tmp_path / "demo.jsonl"
    with subprocess.Popen([DEMO], start_new_session=True) as demo:
        while not (lines.exists() and lines.stat().st_size > 1000):
            with pytest.raises(subprocess.TimeoutExpired):
                demo.wait(0.1)
        os.killpg(demo.pid, signal.SIGINT)
    assert demo.returncode == 0
    assert results(tmp_path)[-1]["pts"] < 60 * Gst.SECOND


def test_file_name_stays_text(tmp_path):
    video = write_video(tmp_path / "a \"b\" ! fakesink \\ $(c) 'é'=.mp4")
    run(DEMO, video)
    lines = results(tmp_path)
    assert len(lines) == 3 and all(map(shows_face, lines))


def test_own_output_is_not_overwritten(tmp_path):
    video = write_video(tmp_path / "demo.webm")
    before = video.read_bytes()
    done = run(DEMO, video, check=False)
    assert done.returncode == 1 and "would be overwritten" in done.stderr
    assert video.read_bytes() == before


def test_bad_input(tmp_path, monkeypatch):
    (tmp_path / "notes.mp4").write_text("not a video\n" * 100)
    for name, cause in ("absent.mp4", "Cannot read"), ("notes.mp4", "Cannot decode"):
        done = run(DEMO, tmp_path / name, check=False)
        assert done.returncode == 1 and cause in done.stderr and "video is in" not in done.stdout
    assert run(DEMO, "one", "two", check=False).returncode == 2

    monkeypatch.setenv("GST_CVCL_DEVICE", "no such device")
    done = run(DEMO, check=False)
    assert done.returncode == 1 and "those present" in done.stderr
