"""cvclflow from Python: an application's own points, through a real video, beside OpenCV."""

import json

import cv2
import gi
import numpy as np

gi.require_version("Gst", "1.0")
gi.require_version("GstCvcl", "1.0")
from gi.repository import GLib, Gst, GstCvcl  # noqa: E402

Gst.init(None)
VIDEO = "/usr/share/doc/opencv-doc/examples/data/vtest.avi"


def follow(frames, points, tail="identity"):
    """Offers the points with the first frame, and returns the last buffer that comes out."""
    height, width = frames[0].shape
    pipeline = Gst.parse_launch(
        f"appsrc name=source caps=video/x-raw,format=GRAY8,width={width},height={height}"
        f" ! cvclflow ! {tail} ! appsink name=sink sync=false")
    rows = np.float32(np.c_[points, np.ones((len(points), 3))])
    features = GstCvcl.Features.new(
        "clicks", GLib.Bytes.new(rows.tobytes()), GstCvcl.DescriptorType.UINT8, 0, None)
    assert not features.get_ids()
    pipeline.set_state(Gst.State.PLAYING)
    for number, frame in enumerate(frames):
        buffer = Gst.Buffer.new_wrapped(frame.tobytes())
        if number == 0:
            GstCvcl.buffer_add_cvcl_features_meta(buffer, features)
        pipeline.get_by_name("source").emit("push-buffer", buffer)
        sample = pipeline.get_by_name("sink").emit("try-pull-sample", 300 * Gst.SECOND)
    pipeline.set_state(Gst.State.NULL)
    return sample.get_buffer().copy()


def read_frames(count):
    video = cv2.VideoCapture(VIDEO)
    return [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(count)]


def test_walkers_come_home():
    """Out through the even frames and back through the odd ones, so that errors do not cancel."""
    frames = read_frames(16)
    frames = frames[::2] + frames[::-2] + frames[:1]
    starts = cv2.goodFeaturesToTrack(frames[0], 300, 0.01, 5, useHarrisDetector=True)[:, 0]
    theirs = starts
    for before, after in zip(frames, frames[1:]):
        theirs = cv2.calcOpticalFlowPyrLK(before, after, theirs, None)[0]

    result = GstCvcl.buffer_get_cvcl_features(follow(frames, starts), 0)
    ours = np.frombuffer(result.get_point_bytes().get_data(), "f4").reshape(-1, 5)[:, :2]
    errors = np.linalg.norm(ours - starts[np.array(result.get_ids()) - 1], axis=1)
    assert np.sum(errors <= 2) >= np.sum(np.linalg.norm(theirs - starts, axis=1) <= 2)
    assert np.mean(errors > 2) < 0.05


def test_json_has_ids_of_usable_points():
    points = [[-3, 5], [260, 300], [260, 300], [1e30, 0], [650, 50]]
    line = follow(read_frames(1), points, "cvcljsonenc")
    offered, followed = json.loads(line.extract_dup(0, line.get_size()))["features"]
    assert "ids" not in offered
    assert followed["detector"] == "flow" and followed["ids"] == [1, 2]
    assert [point[:2] for point in followed["points"]] == [[260, 300], [650, 50]]
