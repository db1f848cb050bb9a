"""Tracking and anonymising as a user runs them, on real faces."""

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


def decoded(kind):
    """In GStreamer 1.22, decodebin can miss the end of a file when two of its pads are unlinked."""
    return f"filesrc location={{}} ! decodebin caps={kind}/x-raw(ANY) expose-all-streams=false"


def faces_in(video):
    frames = results(decoded("video") + " ! cvclfacedetect", video)
    return [len(frame["objects"]) for frame in frames]


def sound_of(video):
    return launch(
        decoded("audio") + " ! audioconvert ! audio/x-raw,format=S16LE"
        " ! audioresample ! audio/x-raw,rate=8000 ! fdsink",
        video,
    )


def need(*elements):
    for element in elements:
        if subprocess.run(["gst-inspect-1.0", "--exists", element]).returncode:
            pytest.skip(f"{element} is absent")


def shared(name):
    need("avdec_h264")
    if not (DATA / name).exists():
        pytest.skip(f"{DATA / name} is absent")
    return DATA / name


def anonymise(*arguments):
    build = Path(os.environ["GST_PLUGIN_PATH"].split(":")[0]).parent
    return subprocess.run(
        [ROOT / "pipelines" / "anonymise", *arguments],
        env={**os.environ, "CVCL_BUILD": str(build)},
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture(scope="module")
def interview(tmp_path_factory):
    """A face, with two tracks of sound."""
    path = tmp_path_factory.mktemp("input") / "interview.mkv"
    tone = (
        " audiotestsrc num-buffers=10 samplesperbuffer=320 ! audio/x-raw,format=S16LE,rate=8000"
        " ! flacenc ! mux."
    )
    launch(STILL + " ! jpegenc ! matroskamux name=mux ! filesink location={}" + 2 * tone,
           PORTRAIT, path)
    assert faces_in(path) == [1] * 10
    return path


@pytest.mark.parametrize("suffix", ["mkv", "webm", "mp4"])
def test_anonymise_hides_the_face_and_keeps_the_sound(interview, tmp_path, suffix):
    if suffix == "mp4":
        need("x264enc", "avenc_aac")
    odd_name = tmp_path / "a 'b' ! \"c\" #50%.mkv"
    odd_name.symlink_to(interview)
    output = tmp_path / f"out ! $HOME.{suffix}"
    run = anonymise(odd_name, output, "method=blur")
    assert run.returncode == 0, run.stderr

    output = output.rename(tmp_path / f"out.{suffix}")
    assert faces_in(output) == [0] * 10
    if suffix == "mkv":
        assert sound_of(output) == sound_of(interview)
    assert len(sound_of(output)) == pytest.approx(2 * 3200, rel=0.7)
    tracks = subprocess.check_output(
        ["/usr/bin/python3", ROOT / "pipelines" / "audio_tracks.py", output]
    )
    assert int(tracks) == 2


def test_anonymise_a_silent_video(tmp_path):
    run = anonymise(shared("faces/thanks.mkv"), tmp_path / "out.mkv")
    assert run.returncode == 0, run.stderr
    assert faces_in(tmp_path / "out.mkv") == [0] * 51


def test_anonymise_refuses_and_loses_nothing(interview, tmp_path):
    notes = tmp_path / "notes.mkv"
    notes.write_text("not a video")
    new = tmp_path / "new.mkv"
    for arguments, message in [
        ((interview, notes), "exists already"),
        ((notes, new), "Cannot decode"),
        ((tmp_path / "absent.mkv", new), "Cannot read"),
        ((interview, tmp_path / "new.gif"), ".mkv, .webm or .mp4"),
        ((interview, tmp_path / "absent" / "new.mkv"), "Cannot write"),
        ((interview, new, "method=smudge"), "smudge"),
        ((interview, new, "blur"), "method=blur"),
    ]:
        run = anonymise(*arguments)
        assert run.returncode != 0 and message in run.stderr
        assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "not a video"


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
