"""A reference is read as a viewer shows it, in every kind of file that has an orientation."""

import json
import struct
import zlib

import gi
import numpy as np
import pytest
from PIL import Image

gi.require_version("Gst", "1.0")
gi.require_version("GstCvcl", "1.0")
from gi.repository import Gst, GstCvcl  # noqa: E402

Gst.init(None)
CONTEXT = GstCvcl.Context.new(None)
NOISE = np.random.default_rng(1).integers(0, 256, (16, 24), np.uint8)
SHOWN = np.asarray(Image.fromarray(NOISE).resize((144, 96), Image.BICUBIC))
STORED = {
    1: SHOWN, 2: SHOWN[:, ::-1], 3: SHOWN[::-1, ::-1], 4: SHOWN[::-1],
    5: SHOWN.T, 6: np.rot90(SHOWN), 7: SHOWN[::-1, ::-1].T, 8: np.rot90(SHOWN, -1),
}


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def save(path, orientation):
    Image.fromarray(STORED[orientation]).convert("RGB").save(path, exif=exif_of(orientation))
    return path


def assert_found_upright(reference):
    frame = reference.parent / "frame.raw"
    frame.write_bytes(SHOWN.tobytes())
    pipeline = Gst.parse_launch(
        f"filesrc location={frame} ! rawvideoparse format=gray8 width=144 height=96"
        f" ! cvclsift upscale=false ! cvclmatch reference={reference} model=affine"
        " ! cvcljsonenc ! fakesink name=sink")
    pipeline.set_context(CONTEXT.to_gst_context())
    pipeline.set_state(Gst.State.PAUSED)
    end = pipeline.get_bus().timed_pop_filtered(
        200 * Gst.SECOND, Gst.MessageType.ASYNC_DONE | Gst.MessageType.ERROR)
    sample = pipeline.get_by_name("sink").props.last_sample
    pipeline.set_state(Gst.State.NULL)
    assert sample, end.parse_error()
    line = sample.get_buffer()
    result = json.loads(line.extract_dup(0, line.get_size()))["matches"][0]
    assert result["reference_size"] == [144, 96] and result["homography"]
    assert np.allclose(np.reshape(result["homography"], (3, 3))[:, :2], np.eye(3, 2), atol=0.05)


@pytest.fixture
def preferred(request):
    """Makes decodebin take this decoder."""
    factory = Gst.ElementFactory.find(request.param)
    if not factory:
        pytest.skip(f"{request.param} is absent")
    rank = factory.get_rank()
    factory.set_rank(1000)
    yield
    factory.set_rank(rank)


@pytest.mark.parametrize("suffix, preferred", [
    (".jpg", "jpegdec"), (".png", "pngdec"), (".webp", "webpdec"), (".tif", "avdec_tiff"),
    (".tif", "gdkpixbufdec"),
], indirect=["preferred"])
def test_all_eight(tmp_path, suffix, preferred):
    for orientation in STORED:
        assert_found_upright(save(tmp_path / f"{orientation}{suffix}", orientation))


def test_png_chunk_after_the_pixels(tmp_path):
    path = tmp_path / "late.png"
    Image.fromarray(STORED[6]).save(path)
    chunk = b"eXIf" + exif_of(6).tobytes().removeprefix(b"Exif\0\0")
    whole = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    path.write_bytes(path.read_bytes()[:-12] + whole + path.read_bytes()[-12:])
    assert_found_upright(path)
