"""Plays a demo's pipeline, and reports the device, the frame rate and the time of each analysis.

Usage: play.py SECONDS WORD...   (0 seconds: to the end). See common.sh.
"""

import math
import os
import re
import signal
import statistics
import sys
import time
from collections import deque

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst  # noqa: E402


def quote(word: str) -> str:
    """Keeps the value of a property as text, whatever is in it."""
    assignment = re.fullmatch(r"([\w:-]+)=(.*)", word, re.DOTALL)
    if not assignment:
        return word
    return assignment[1] + "=" + re.sub(r"([^\w./-])", r"\\\1", assignment[2])


def start_drifting(compositor: Gst.Element) -> None:
    """Moves the picture along a smooth curve."""

    def place(element: Gst.Element, segment: Gst.Segment, pts: int, *rest: object) -> None:
        seconds = pts / Gst.SECOND
        element.sinkpads[0].props.xpos = round(64 + 64 * math.sin(1.3 * seconds))
        element.sinkpads[0].props.ypos = round(-16 + 16 * math.cos(1.9 * seconds))

    compositor.props.emit_signals = True
    compositor.connect("samples-selected", place)


def files_of(pipeline: Gst.Pipeline, factory: str) -> list[str]:
    elements = pipeline.iterate_all_by_element_factory_name(factory)
    return [e.props.location for e in elements if os.path.exists(e.props.location)]


class Stopwatch:
    """Times the latest frames through one analysing element."""

    def __init__(self, element: Gst.Element) -> None:
        self.element = element
        self.entered = 0.0
        self.seconds: deque[float] = deque(maxlen=300)
        for pad in element.sinkpads:
            pad.add_probe(Gst.PadProbeType.BUFFER, self.on_enter)
        element.srcpads[0].add_probe(Gst.PadProbeType.BUFFER, self.on_leave)

    def on_enter(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        self.entered = time.perf_counter()
        return Gst.PadProbeReturn.OK

    def on_leave(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        self.seconds.append(time.perf_counter() - self.entered)
        return Gst.PadProbeReturn.OK

    def __str__(self) -> str:
        median = statistics.median(self.seconds.copy() or [0])
        return f"{self.element.get_factory().get_name()} {median * 1000:.1f} ms"


class Player:
    def __init__(self, pipeline: Gst.Pipeline, seconds: float) -> None:
        self.pipeline = pipeline
        self.limit = seconds * Gst.SECOND
        self.loop = GLib.MainLoop()
        self.error = ""
        self.stopping = False
        self.frames = self.first_pts = 0
        self.first_time = self.last_time = 0.0

        elements = reversed(list(pipeline.iterate_sorted()))
        self.analysers = [e for e in elements if e.find_property("device-name") and is_ours(e)]
        self.analysers[-1].srcpads[0].add_probe(Gst.PadProbeType.BUFFER, self.on_frame)
        # An element with several inputs waits for them in a thread of its own.
        self.stopwatches = [Stopwatch(e) for e in self.analysers if e.get_static_pad("sink")]

    def on_frame(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        pts = info.get_buffer().pts
        self.last_time = time.monotonic()
        if self.frames == 0:
            self.first_time = self.last_time
            print(f"Device: {self.analysers[0].props.device_name}", flush=True)
        # A camera runs on while the first frame waits for kernels to compile.
        if self.frames < 2:
            self.first_pts = pts
        self.frames += 1
        if 0 < self.limit <= pts - self.first_pts:
            self.limit = 0
            GLib.idle_add(self.stop)
        return Gst.PadProbeReturn.OK

    def on_message(self, bus: Gst.Bus, message: Gst.Message) -> None:
        if message.type == Gst.MessageType.WARNING:
            print(f"Warning: {message.parse_warning()[0].message}", file=sys.stderr)
        elif message.type == Gst.MessageType.ERROR:
            error = message.parse_error()[0]
            if not (self.frames and is_closed_window(message.src, error)):
                self.error = self.error or f"{message.src.name}: {error.message}"
            self.loop.quit()
        elif message.type == Gst.MessageType.EOS:
            self.loop.quit()

    def stop(self) -> None:
        self.stopping = True
        self.pipeline.send_event(Gst.Event.new_eos())
        # A still picture plays on past the end of its source.
        for still in self.pipeline.iterate_all_by_element_factory_name("imagefreeze"):
            still.srcpads[0].get_peer().send_event(Gst.Event.new_eos())

    def on_interrupt(self) -> bool:
        """The first lets the files be finished; a second does not wait."""
        if self.stopping or self.frames == 0:
            self.loop.quit()
        else:
            self.stop()
        return True

    def status(self) -> str:
        elapsed = self.last_time - self.first_time
        rate = f" at {(self.frames - 1) / elapsed:.1f} frames a second" if elapsed else ""
        frames = f"{self.frames} frame{'' if self.frames == 1 else 's'}{rate}"
        return "; ".join([frames, *map(str, self.stopwatches)])

    def show_progress(self) -> bool:
        print(self.status() if self.frames else "Compiling kernels", end="\033[K\r", flush=True)
        return True

    def play(self) -> None:
        bus = self.pipeline.get_bus()
        bus.add_signal_watch()
        bus.connect("message", self.on_message)
        for number in signal.SIGINT, signal.SIGTERM:
            GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, number, self.on_interrupt)
        if sys.stdout.isatty():
            GLib.timeout_add(500, self.show_progress)
        self.pipeline.set_state(Gst.State.PLAYING)
        self.loop.run()
        self.pipeline.set_state(Gst.State.NULL)
        if self.error or self.frames == 0:
            sys.exit(f"Error: {self.error or 'No frame of video was played.'}")
        print(self.status())


def is_ours(element: Gst.Element) -> bool:
    return bool(element.get_factory().get_plugin_name() == "cvcl")


def is_closed_window(source: Gst.Object, error: GLib.Error) -> bool:
    closed = error.matches(Gst.ResourceError.quark(), Gst.ResourceError.NOT_FOUND)
    return bool(closed and source.find_property("show-preroll-frame"))


def main(seconds: str, *words: str) -> None:
    if not re.fullmatch(r"\d+\.?\d*", seconds):
        sys.exit(f"Error: CVCL_DEMO_SECONDS is '{seconds}'. Set it to a number of seconds.")
    Gst.init(None)
    try:
        description = " ".join(map(quote, words))
        pipeline = Gst.parse_launch_full(description, None, Gst.ParseFlags.FATAL_ERRORS)
    except GLib.Error as error:
        sys.exit(f"Error: {error.message}")
    for written in files_of(pipeline, "filesink"):
        if any(os.path.samefile(written, read) for read in files_of(pipeline, "filesrc")):
            sys.exit(f"Error: {written} is the input and would be overwritten. Rename it.")
    if compositor := pipeline.get_by_name("drift"):
        start_drifting(compositor)
    Player(pipeline, float(seconds)).play()


if __name__ == "__main__":
    main(*sys.argv[1:])
