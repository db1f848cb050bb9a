"""Cameras, files and helpers for the tests of what users run."""

import contextlib
import os
import subprocess
import threading
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402

Gst.init(None)

ROOT = Path(__file__).resolve().parents[2]
PORTRAIT = os.environ.get(
    "CVCL_PORTRAIT", "/usr/lib/python3/dist-packages/skimage/data/astronaut.png"
)
PICTURE = f"filesrc location={PORTRAIT} ! pngdec ! videoconvert ! videoscale"
FACE = (225 / 512, 113 / 512)  # the centre of the portrait's face, as a share of its size


def run(*command, check=True, **options):
    limited = "timeout", "--signal=KILL", "120", *command  # its children too
    done = subprocess.run(limited, capture_output=True, text=True, **options)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def play(pipeline):
    """Plays a pipeline to its end, which must come without an error."""
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    end = pipeline.get_bus().timed_pop_filtered(200 * Gst.SECOND, ends)
    pipeline.set_state(Gst.State.NULL)
    assert end, "the pipeline did not end"
    assert end.type == Gst.MessageType.EOS, end.parse_error()


def write_video(path, frames=3):
    """The portrait with a sound track, in the container that the name asks for."""
    h264, vp8 = "x264enc speed-preset=ultrafast tune=zerolatency", "vp8enc deadline=1"
    video, audio, muxer = {
        ".mp4": (h264, "lamemp3enc ! mpegaudioparse", "mp4mux"),
        ".mkv": (h264, "vorbisenc", "matroskamux"),
        ".webm": (vp8, "vorbisenc", "webmmux"),
    }[path.suffix]
    pipeline = Gst.parse_launch(
        f"{PICTURE} ! imagefreeze num-buffers={frames} ! video/x-raw,format=I420,framerate=30/1"
        f" ! {video} ! queue ! {muxer} name=muxer ! filesink name=file"
        f" audiotestsrc num-buffers={frames} ! audioconvert ! {audio} ! queue ! muxer."
    )
    pipeline.get_by_name("file").set_property("location", str(path))
    play(pipeline)
    return path


def shows_face(line):
    """Whether a JSON line has a box on the face of a portrait that fills the frame."""
    x, y = FACE[0] * line["width"], FACE[1] * line["height"]
    return any(
        abs(o["x"] + o["width"] / 2 - x) < o["width"] / 8
        and abs(o["y"] + o["height"] / 2 - y) < o["height"] / 8
        for o in line["objects"]
    )


@contextlib.contextmanager
def rtsp_camera(frames=-1):
    """An H.264 camera on loopback that looks at the portrait. Yields its address."""
    gi.require_version("GstRtspServer", "1.0")
    from gi.repository import GstRtsp, GstRtspServer

    factory = GstRtspServer.RTSPMediaFactory(protocols=GstRtsp.RTSPLowerTrans.TCP)
    factory.set_launch(
        f"( {PICTURE} ! imagefreeze is-live=true num-buffers={frames}"
        " ! video/x-raw,format=I420,width=256,height=256,framerate=15/1"
        " ! x264enc speed-preset=ultrafast tune=zerolatency key-int-max=5"
        " ! rtph264pay name=pay0 config-interval=-1 )"
    )
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
    server.get_mount_points().add_factory("/camera", factory)
    loop = GLib.MainLoop()
    source = server.attach(None)
    thread = threading.Thread(target=loop.run, daemon=True)
    thread.start()
    try:
        yield f"rtspt://127.0.0.1:{server.get_bound_port()}/camera"
    finally:
        GLib.source_remove(source)
        GLib.idle_add(loop.quit)
        thread.join()
