#!/usr/bin/python3
"""Usage: results.py PICTURE

Slides a make-believe RGB-D camera past PICTURE, and reads all four kinds of result into numpy.
On the way it attaches features of its own, and changes a property while playing.
"""

import sys

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
gi.require_version("GstCvcl", "1.0")
from gi.repository import GLib, Gst, GstCvcl  # noqa: E402

FRAMES, STEP = 4, 4  # the view moves STEP pixels a frame
VIDEO = "video/x-raw,width=320,height=320,framerate=30/1"
PIPELINE = f"""
    appsrc name=color format=time caps={VIDEO},format=GRAY8 ! icp.color
    appsrc name=depth format=time caps={VIDEO},format=GRAY16_LE ! icp.depth
    cvclicp name=icp fx=400 fy=400 cx=159.5 cy=159.5 ! cvclfacedetect
    ! cvclharris name=corners descriptor=brief max-corners=200 ! cvclmatch model=similarity
    ! appsink name=results sync=false async=false"""
PAIR = np.dtype(
    [("index", "u4"), ("reference_index", "u4"), ("xy", "f4", 2), ("reference_xy", "f4", 2)]
    + [("distance", "f8"), ("inlier", "i4"), ("reserved", "u4")]
)


def pull(pipeline: Gst.Pipeline) -> Gst.Buffer:
    """The next frame, or the end of the program with the pipeline's error."""
    while not (sample := pipeline.get_by_name("results").emit("try-pull-sample", Gst.SECOND // 10)):
        if message := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            pipeline.set_state(Gst.State.NULL)
            sys.exit(message.parse_error()[0].message)
    return sample.get_buffer()


def load(path: str) -> NDArray[np.uint8]:
    pipeline = Gst.parse_launch(
        "filesrc name=file ! decodebin ! videoconvert ! videoscale"
        " ! video/x-raw,format=GRAY8,width=400,height=400 ! appsink name=results"
    )
    pipeline.get_by_name("file").set_property("location", path)
    pipeline.set_state(Gst.State.PLAYING)
    pixels = pull(pipeline).extract_dup(0, 400 * 400)
    pipeline.set_state(Gst.State.NULL)
    return np.frombuffer(pixels, np.uint8).reshape(400, 400)


def to_buffer(pixels: bytes, number: int) -> Gst.Buffer:
    buffer = Gst.Buffer.new_wrapped(pixels)
    buffer.pts, buffer.duration = number * Gst.SECOND // 30, Gst.SECOND // 30
    return buffer


def attach_brightest(buffer: Gst.Buffer, view: NDArray[np.uint8]) -> None:
    """Our own detector: the brightest pixel, described by its row."""
    y, x = divmod(int(view.argmax()), view.shape[1])
    points = np.array([[x, y, 1, -1, view[y, x]]], np.float32)
    features = GstCvcl.Features.new(
        "brightest",
        GLib.Bytes.new(points.tobytes()),
        GstCvcl.DescriptorType.UINT8,
        view.shape[1],
        GLib.Bytes.new(view[y].tobytes()),
    )
    GstCvcl.buffer_add_cvcl_features_meta(buffer, features)


def report(frame: Gst.Buffer) -> None:
    objects = GstCvcl.buffer_get_cvcl_objects(frame, 0).get_objects()
    print("faces", np.array([(o.x, o.y, o.width, o.height) for o in objects]).tolist())

    for index in 0, 1:  # in the order they were attached: ours, then cvclharris's
        features = GstCvcl.buffer_get_cvcl_features(frame, index)
        points = np.frombuffer(features.get_point_bytes().get_data(), np.float32).reshape(-1, 5)
        dtype = GstCvcl.descriptor_type_get_name(features.get_descriptor_type())
        rows = np.frombuffer(features.get_descriptors().get_data(), dtype)
        rows = rows.reshape(len(points), features.get_descriptor_length())
        print(features.get_detector(), "points", points.shape, "descriptors", rows.shape)

    matches = GstCvcl.buffer_get_cvcl_matches(frame, 0)
    pairs = np.frombuffer(matches.get_pair_bytes().get_data(), PAIR)
    if matches.get_homography():
        shift = np.reshape(matches.get_homography(), (3, 3))[0, 2]
        print(f"inliers {pairs['inlier'].sum()} of {len(pairs)}, shift {shift:.1f} px")

    pose = GstCvcl.buffer_get_cvcl_pose(frame, 0)
    millimetres = np.round(np.array(pose.get_translation()) * 1000).astype(int)
    print("pose", GstCvcl.pose_status_get_name(pose.get_status()), millimetres.tolist(), "mm")


def main(path: str) -> None:
    Gst.init(None)
    picture = load(path)
    wall = np.full((320, 320), 1000, "<u2")  # millimetres
    pipeline = Gst.parse_launch(PIPELINE)
    pipeline.set_state(Gst.State.PLAYING)
    for number in range(FRAMES):
        if number == FRAMES // 2:
            pipeline.get_by_name("corners").set_property("max-corners", 100)
        view = picture[:320, number * STEP : number * STEP + 320]
        color = to_buffer(view.tobytes(), number)
        attach_brightest(color, view)
        pipeline.get_by_name("color").emit("push-buffer", color)
        pipeline.get_by_name("depth").emit("push-buffer", to_buffer(wall.tobytes(), number))
        print("frame", number)
        report(pull(pipeline))
    pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
