"""Runs every gst-launch-1.0 command in the sh blocks of README.md and docs/.

Cameras, windows and input files are replaced by stand-ins, and whatever follows a pipe or a
redirection is left out. Every cvcl element in the pipeline must put out a buffer.
"""

import contextlib
import os
import re
import shlex
import shutil
from pathlib import Path

import gi
import pytest
from stand_ins import PICTURE, PORTRAIT, ROOT, Gst, play, rtsp_camera, run, write_video

gi.require_version("GstCvcl", "1.0")
from gi.repository import GstCvcl  # noqa: E402

FRAMES = 3


def test_tables_follow_the_measurements():
    run(ROOT / "tests/bench/report.py", "--check")


def commands():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]):
        blocks = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(), re.M | re.S)
        lines = "".join(blocks).replace("\\\n", " ").splitlines()
        found = [line for line in lines if line.lstrip().startswith("gst-launch-1.0 ")]
        for number, line in enumerate(found, 1):
            yield pytest.param(line, id=f"{page.relative_to(ROOT)}:{number}")


def words_of(command):
    words = shlex.split(command, comments=True)[1:]
    ends = [i for i, word in enumerate(words) if re.match(r"\d?[|>&]", word)]
    return [word for word in words[: min(ends, default=None)] if not word.startswith("-")]


def make_input(name):
    """Puts a file of the kind that its name suggests in the current folder; returns its name."""
    if "shared/data/" in name:
        path = Path(os.environ["CVCL_DATA"], name.split("shared/data/")[1])
        if not path.parent.exists():
            pytest.skip(f"{path} is absent")
        return str(path)

    path = Path(Path(name).name)
    if not path.suffix:
        path.mkdir(exist_ok=True)
        shutil.copy(PORTRAIT, path / "portrait.png")
    elif path.suffix in (".png", ".jpg"):
        encoder = "pngenc" if path.suffix == ".png" else "jpegenc"
        source = f"{PICTURE} ! imagefreeze num-buffers={FRAMES}"
        if "depth" in name:
            source += " ! videoconvert ! video/x-raw,format=GRAY16_BE"
            path = Path("depth-" + path.name)
        play(Gst.parse_launch(f"{source} ! {encoder} ! multifilesink location={path}"))
    else:
        write_video(path, FRAMES)
    return str(path)


def webcam(rest):
    """Gives whatever the caps after it ask for."""
    caps = rest[rest.index("!") + 1]
    source = f"{PICTURE} ! imagefreeze num-buffers={FRAMES}"
    if caps.startswith("image/jpeg"):
        return f"{source} ! video/x-raw,format=Y42B ! jpegenc"
    return source if "format=" in caps else f"{source} ! video/x-raw,format=YUY2"


def with_stand_ins(words, stack):
    element = None
    for i, word in enumerate(words):
        name, _, value = word.partition("=")
        if not value or "/" in name:
            element = word
        if word == "v4l2src":
            yield from webcam(words[i:]).split()
        elif word in ("autovideosink", "autoaudiosink", "fdsink"):
            yield "fakesink"
        elif value and element in ("v4l2src", "fdsink"):
            continue
        elif value.startswith("rtsp"):
            yield f"{name}={stack.enter_context(rtsp_camera(frames=15))}"
        elif name == "reference" or (name == "location" and element.endswith("filesrc")):
            yield f"{name}={make_input(value)}"
        elif name == "location" and element.endswith("filesink"):
            yield f"{name}={Path(value).name}"
        else:
            assert "://" not in value and name != "host", f"{word} needs a stand-in"
            yield word


@pytest.fixture(scope="module")
def context():
    """Keeps programs compiled from one pipeline to the next."""
    return GstCvcl.Context.new(None)


@pytest.mark.parametrize("command", commands())
def test_pipeline(command, context, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    silent = set()

    def on_buffer(pad, info, name):
        silent.discard(name)
        return Gst.PadProbeReturn.REMOVE

    def watch(element):
        if element.get_factory().get_plugin_name() == "cvcl":
            silent.add(element.name)
            element.srcpads[0].add_probe(Gst.PadProbeType.BUFFER, on_buffer, element.name)

    with contextlib.ExitStack() as stack:
        words = list(with_stand_ins(words_of(command), stack))
        pipeline = Gst.parse_launchv_full(words, None, Gst.ParseFlags.FATAL_ERRORS)
        pipeline.set_context(context.to_gst_context())
        pipeline.iterate_elements().foreach(watch)
        play(pipeline)
    assert not silent
