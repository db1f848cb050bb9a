"""Prints how many audio tracks a video file has. Usage: audio_tracks.py VIDEO"""

import os
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstPbutils", "1.0")
from gi.repository import GLib, Gst, GstPbutils  # noqa: E402


def main(path: str) -> None:
    Gst.init(None)
    try:
        uri = GLib.filename_to_uri(os.path.abspath(path))
        info = GstPbutils.Discoverer.new(60 * Gst.SECOND).discover_uri(uri)
    except GLib.Error as error:
        sys.exit(f"Error: Cannot decode {path}: {error.message}")
    if not info.get_video_streams():
        sys.exit(f"Error: {path} holds no video. Give a video file.")
    print(len(info.get_audio_streams()))


if __name__ == "__main__":
    main(sys.argv[1])
