"""GStreamer with cvcl's plugin loaded, and safe ways to build and run pipelines.

Users' text never goes into a pipeline description: it is set as a property, and checked.
"""

import contextlib
import ctypes
import math
import os
import re
import signal
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gi
from gi.module import get_introspection_module

from .errors import Error, UsageError, log

# A wheel carries the library, its helper, its typelib and the plugin here.
BUNDLE = Path(__file__).with_name("native")


def add_typelibs(folder: Path) -> None:
    """PyGObject 3.52 changed to GIRepository 3.0, and began to offer the call itself."""
    repository = gi.Repository.get_default()
    if not hasattr(repository, "prepend_search_path"):
        gi.require_version("GIRepository", "2.0")
        from gi.repository import GIRepository

        repository = GIRepository.Repository
    repository.prepend_search_path(str(folder))


try:
    if BUNDLE.is_dir():
        ctypes.CDLL(str(BUNDLE / "libgstcvcl-1.0.so.0"))
        add_typelibs(BUNDLE)
    gi.require_versions({"Gst": "1.0", "GstVideo": "1.0", "GstCvcl": "1.0"})
except ValueError as missing:
    raise Error(f"{missing}. Install its typelib, or name its folder in GI_TYPELIB_PATH.") from None

from gi.repository import GLib, GObject, Gst, GstCvcl, GstVideo  # noqa: E402

__all__ = ["GLib", "GObject", "Gst", "GstCvcl", "GstVideo"]

# Without gst-python's changes, which differ between its versions.
PlainGst = get_introspection_module("Gst")

Gst.init(None)
if BUNDLE.is_dir():
    Gst.Plugin.load_file(str(BUNDLE / "libgstcvcl.so"))


class EnumValue(ctypes.Structure):
    _fields_ = [("value", ctypes.c_int), ("name", ctypes.c_char_p), ("nick", ctypes.c_char_p)]


class EnumClass(ctypes.Structure):
    _fields_ = [("type", ctypes.c_size_t), ("range", ctypes.c_int * 2), ("count", ctypes.c_uint),
                ("values", ctypes.POINTER(EnumValue))]


library = ctypes.CDLL("libgstreamer-1.0.so.0")
library.g_type_class_peek.restype = ctypes.POINTER(EnumClass)
library.g_type_class_peek.argtypes = [ctypes.c_size_t]
library.gst_memory_new_wrapped.restype = ctypes.c_void_p
library.gst_memory_new_wrapped.argtypes = [ctypes.c_int, *[ctypes.c_void_p] * 6]
library.gst_buffer_append_memory.argtypes = [ctypes.c_void_p] * 2

Properties = Mapping[str, object]
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class BusError(Error):
    element: Any = None


def plugin() -> Any:
    found = Gst.Registry.get().find_plugin("cvcl")
    if not found:
        raise Error("GStreamer cannot find cvcl's plugin. Name its folder in GST_PLUGIN_PATH.")
    return found


@contextlib.contextmanager
def errors() -> Iterator[None]:
    """Turns the library's errors into the package's."""
    try:
        yield
    except GLib.Error as error:
        raise Error(error.message) from error


def choices(spec: Any) -> dict[str, int]:
    """An enum property's values by nick. PyGObject's versions differ, so C is asked."""
    enum = library.g_type_class_peek(hash(spec.value_type)).contents  # a GType's hash is its id
    return {member.nick.decode(): member.value for member in enum.values[:enum.count]}


def convert(spec: Any, value: object) -> object:
    """The value, which may be text, in the property's type. A ValueError says what is allowed."""
    kind = spec.value_type.fundamental
    if kind == GObject.TYPE_ENUM:
        members = choices(spec)
        for nick, member in members.items():
            if str(value) in (nick, str(member)) or (
                isinstance(value, GObject.GEnum) and value.__gtype__ == spec.value_type
                and int(value) == member
            ):
                return member
        raise ValueError("one of " + ", ".join(members))
    if kind == GObject.TYPE_BOOLEAN:
        if str(value).lower() not in TRUTHS:
            raise ValueError("true or false")
        return TRUTHS[str(value).lower()]
    if hasattr(spec, "minimum"):
        whole = isinstance(spec.minimum, int)
        try:
            number = int(str(value)) if whole else float(str(value))
        except ValueError:
            number = math.nan
        stored = ctypes.c_float(number).value if kind == GObject.TYPE_FLOAT else number
        if not spec.minimum <= stored <= spec.maximum:
            name = "a whole number" if whole else "a number"
            raise ValueError(f"{name} from {spec.minimum:g} to {spec.maximum:g}")
        return stored
    if spec.value_type == Gst.Caps.__gtype__ and isinstance(value, str):
        return Gst.Caps.from_string(value)
    if kind == GObject.TYPE_STRING and value is not None:
        return str(value)
    return value


def set_text(target: Any, name: str, text: str) -> None:
    """PyGObject takes only UTF-8, which a file's name need not be, so it goes by way of C."""
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    ctypes.CDLL("libgobject-2.0.so.0").g_object_set(
        ctypes.c_void_p(pointer(target.__gpointer__, None)), name.encode(), os.fsencode(text), None
    )


def borrow(address: int, size: int) -> Any:
    """A read-only buffer on memory that outlives its use. PyGObject could only copy it."""
    buffer = Gst.Buffer.new()
    memory = library.gst_memory_new_wrapped(Gst.MemoryFlags.READONLY, address, size, 0, size, 0, 0)
    library.gst_buffer_append_memory(hash(buffer), memory)  # a boxed value's hash is its address
    return buffer


def configure(target: Any, properties: Properties) -> None:
    """Sets properties. An unknown name or a value out of range is a UsageError."""
    for key, value in properties.items():
        name = key.replace("_", "-")
        spec = target.find_property(name)
        if not spec or not spec.flags & GObject.ParamFlags.WRITABLE:
            writable = (
                s for s in target.list_properties() if s.flags & GObject.ParamFlags.WRITABLE
            )
            known = ", ".join(sorted({s.name for s in writable} - {"name", "parent", "qos"}))
            raise UsageError(f"There is no setting '{key}'. Choose from: {known}.")
        try:
            converted = convert(spec, value)
        except ValueError as allowed:
            raise UsageError(f"{name} cannot be '{value}'. It must be {allowed}.") from None
        if isinstance(converted, str) and not converted.isascii():
            set_text(target, name, converted)
        else:
            target.set_property(name, converted)


def assignments(words: Iterable[str]) -> dict[str, str]:
    """Reads words of the form PROPERTY=VALUE."""
    found = {}
    for word in words:
        if not (match := re.fullmatch(r"([a-z][\w-]*)=(.*)", word, re.DOTALL)):
            raise UsageError(f"'{word}' is no property. Write it like method=blur.")
        found[match[1]] = match[2]
    return found


def make(factory: str, properties: Properties | None = None) -> Any:
    if not Gst.ElementFactory.find(factory):
        plugin()
        raise Error(f"The GStreamer element '{factory}' is missing. Install its plugin.")
    element = Gst.ElementFactory.make(factory)
    configure(element, properties or {})
    return element


def parse(description: str, **properties: Properties) -> Any:
    """A pipeline. Each keyword is an element's name, and holds properties for that element."""
    plugin()
    with errors():
        pipeline = Gst.parse_launch_full(description, None, Gst.ParseFlags.FATAL_ERRORS)
    if not isinstance(pipeline, Gst.Pipeline):
        element, pipeline = pipeline, Gst.Pipeline.new(None)
        pipeline.add(element)
    for name, values in properties.items():
        configure(pipeline.get_by_name(name), values)
    return pipeline


def parse_bin(description: str, ghost: bool = True, /, **properties: Properties) -> Any:
    """As `parse`, but a bin whose unlinked pads are its own."""
    plugin()
    with errors():
        part = Gst.parse_bin_from_description_full(
            description, ghost, None, Gst.ParseFlags.FATAL_ERRORS
        )
    for name, values in properties.items():
        configure(part.get_by_name(name), values)
    return part


def source_bin(description: str, **properties: Properties) -> Any:
    """As `parse`, but a bin whose one pad is the output of its last element."""
    part = parse_bin(f"{description} name=cvcl-last", False, **properties)
    part.add_pad(Gst.GhostPad.new("src", part.get_by_name("cvcl-last").srcpads[0]))
    return part


def chain(pipeline: Any, *elements: Any) -> None:
    """Links elements in a row, adding those that are not in the pipeline yet."""
    for element in elements:
        if not element.get_parent():
            pipeline.add(element)
    for before, after in zip(elements, elements[1:]):
        if not before.link(after):
            raise Error(f"{after.name} cannot take what {before.name} gives.")


def check(message: Any) -> None:
    """Raises a bus error, and logs a warning."""
    if message.type == Gst.MessageType.ERROR:
        cause = message.parse_error()[0]
        error = BusError(cause.message)
        error.element = message.src
        raise error from cause
    if message.type == Gst.MessageType.WARNING:
        log.warning("%s", message.parse_warning()[0].message)


@contextlib.contextmanager
def playing(pipeline: Any) -> Iterator[None]:
    try:
        pipeline.set_state(Gst.State.PLAYING)
        yield
    finally:
        pipeline.set_state(Gst.State.NULL)


def drain_bus(pipeline: Any) -> None:
    """Reports what is on the bus, and leaves its end there for `wait_for_end`."""
    bus = pipeline.get_bus()
    while message := bus.pop():
        if message.type == Gst.MessageType.EOS:
            bus.post(message)
            return
        check(message)


def samples(pipeline: Any, sink: Any) -> Iterator[Any]:
    """What reaches an appsink of a playing pipeline, to the end. Ctrl-C gets through."""
    while True:
        drain_bus(pipeline)
        if sample := sink.emit("try-pull-sample", Gst.SECOND // 20):
            yield sample
        elif sink.props.eos:
            drain_bus(pipeline)
            return


def wait_for_end(pipeline: Any) -> None:
    """Returns when all sinks of a playing pipeline have finished. Ctrl-C gets through."""
    while True:
        if message := pipeline.get_bus().timed_pop(Gst.SECOND // 20):
            check(message)
            if message.type == Gst.MessageType.EOS:
                return


def named(parent: Any, factory: str) -> list[Any]:
    """The elements of one kind, at any depth."""
    return listed(parent.iterate_all_by_element_factory_name(factory))


def listed(iterator: Any) -> list[Any]:
    """Python cannot loop over a Gst.Iterator without gst-python, which pip cannot install."""
    found: list[Any] = []
    iterator.foreach(found.append)
    return found


def structure(caps: Any) -> Any:
    """A copy of the first structure of caps, or an empty one.

    What `caps.get_structure` returns depends on gst-python's version, and may not outlive the caps.
    """
    if not caps.get_size():
        return Gst.Structure.new_empty("none")
    return PlainGst.Caps.get_structure(caps, 0).copy()


def send_end(pipeline: Any) -> None:
    """Asks a pipeline to finish what it has started."""
    pipeline.send_event(Gst.Event.new_eos())
    # A still picture plays on past the end of its source.
    for still in named(pipeline, "imagefreeze"):
        still.srcpads[0].get_peer().send_event(Gst.Event.new_eos())


@contextlib.contextmanager
def ending_on_interrupt(pipeline: Any) -> Iterator[None]:
    """Makes the first Ctrl-C the end of the stream. A second interrupts as usual."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def end(*arguments: object) -> None:
        restore()
        send_end(pipeline)

    for number in before:
        signal.signal(number, end)
    try:
        yield
    finally:
        restore()


def duration(pipeline: Any) -> int:
    """In nanoseconds, or 0 if it is not known."""
    known, length = pipeline.query_duration(Gst.Format.TIME)
    return max(int(length), 0) if known else 0
