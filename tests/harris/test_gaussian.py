"""cvclharris with a Gaussian window, against the definition in numpy."""

import json
import subprocess

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

WIDTH, HEIGHT = 300, 90


def correlate(image, kernel):
    padded = np.pad(image, len(kernel) // 2, mode="reflect")
    return np.einsum("yxij,ij->yx", sliding_window_view(padded, kernel.shape), kernel)


def responses(image, sigma):
    radius = np.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    window = np.outer(taps, taps) / taps.sum() ** 2
    sobel = np.outer([1, 2, 1], [-1, 0, 1]) / (4 * 255)
    dx, dy = correlate(image, sobel), correlate(image, sobel.T)
    xx, xy, yy = (correlate(product, window) for product in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


@pytest.mark.parametrize("sigma", [0.8, 1.0])
def test_same_corners_in_the_same_order(sigma, tmp_path):
    image = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH), dtype=np.uint8)
    image.tofile(tmp_path / "frame")
    line = subprocess.check_output(
        f"gst-launch-1.0 -q filesrc location=frame blocksize={image.size} "
        f"! video/x-raw,format=GRAY8,width={WIDTH},height={HEIGHT},framerate=1/1 "
        f"! cvclharris sigma={sigma} max-corners=0 min-distance=0 ! cvcljsonenc ! fdsink".split(),
        cwd=tmp_path)
    points = np.array(json.loads(line)["features"][0]["points"])

    response = responses(image, sigma)
    inner = response[1:-1, 1:-1]
    largest = sliding_window_view(response, (3, 3)).max(axis=(2, 3))
    y, x = np.nonzero((inner == largest) & (inner > 0.01 * response.max()))
    order = np.argsort(-inner[y, x])

    assert len(order) > 500
    np.testing.assert_array_equal(points[:, :2], np.column_stack([x, y])[order] + 1)
    np.testing.assert_allclose(points[:, 4], inner[y, x][order], rtol=1e-5)
