"""Detector objects, and results with sources and landmarks, from Python."""

import gi
import numpy as np
import pytest
from PIL import Image
from stand_ins import PORTRAIT, Gst

gi.require_version("GstCvcl", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import GLib, GstCvcl, GstVideo  # noqa: E402

GREY = np.asarray(Image.open(PORTRAIT).convert("L"))[:256, 100:356].tobytes()
PICTURE = (GREY, GstVideo.VideoFormat.GRAY8, 256, 256, 256)
CAPS = Gst.Caps.from_string("video/x-raw,format=GRAY8,width=256,height=256")
SAMPLE = Gst.Sample.new(Gst.Buffer.new_wrapped(GREY), CAPS, None, None)


def test_features():
    detector = GstCvcl.HarrisDetector(max_corners=7, descriptor="brief")
    corners = detector.find_features(*PICTURE)
    again = detector.find_features_in_sample(SAMPLE)
    assert len(corners.get_descriptors().get_data()) == 7 * 32
    assert corners.get_point_bytes().equal(again.get_point_bytes())


def test_objects():
    detector = GstCvcl.FaceDetector.new()
    assert detector.prepare(GstCvcl.Context.new(None))
    assert [face.label for face in detector.find_objects(*PICTURE).get_objects()] == ["face"]
    assert detector.find_objects_in_sample(SAMPLE).get_labels() == ["face"]
    detector.props.profile = "absent.xml"
    with pytest.raises(GLib.Error, match="absent.xml"):
        detector.find_objects(*PICTURE)


def test_a_result_left_out_is_told_from_a_lost_one():
    frame = Gst.Buffer.new()
    cat = GstCvcl.Object.new("cat", 1, 2, 3, 4, 0.5)
    for source in ("pets", "cars"):
        result = GstCvcl.Objects.new_full(source, ["cat", "dog"], [cat], [1.5, 2.5])
        GstCvcl.buffer_add_cvcl_objects_meta(frame, result)
    pets = GstCvcl.buffer_get_cvcl_objects(frame, 0)
    assert (pets.get_source(), pets.get_analysed()) == ("pets", "cat")
    assert (pets.get_labels(), pets.get_landmarks(0)) == (["cat", "dog"], [1.5, 2.5])
    assert GstCvcl.buffer_get_cvcl_removed_objects(frame, 0) is None
    assert GstCvcl.buffer_replace_cvcl_objects(frame, [pets])
    assert GstCvcl.buffer_get_cvcl_removed_objects(frame, 0).get_source() == "cars"
