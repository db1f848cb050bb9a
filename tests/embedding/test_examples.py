"""The example applications, against an installed copy of the build."""

import ast
import os
import re
import sys

import pytest
from stand_ins import FACE, PORTRAIT, ROOT, run

EXAMPLES = ROOT / "pipelines" / "examples"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment that leads to the installed files, and not to the build."""
    root = tmp_path_factory.mktemp("root")
    run("meson", "install", "-C", os.environ["CVCL_BUILD"], "--no-rebuild", "--destdir", root)
    (description,) = root.rglob("gstreamer-cvcl-1.0.pc")
    description.write_text(description.read_text().replace("prefix=/", f"prefix={root}/", 1))
    libraries = description.parents[1]
    return os.environ | {
        "PKG_CONFIG_PATH": f"{description.parent}:{os.environ.get('PKG_CONFIG_PATH', '')}",
        "LD_LIBRARY_PATH": str(libraries),
        "GST_PLUGIN_PATH": str(libraries / "gstreamer-1.0"),
        "GST_REGISTRY": str(root / "registry.bin"),
        "GI_TYPELIB_PATH": str(libraries / "girepository-1.0"),
    }


def test_c(installed, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "gstreamer-cvcl-1.0", env=installed).stdout
    program = tmp_path / "faces"
    run("cc", "-Wall", "-Werror", EXAMPLES / "faces.c", "-o", program, *flags.split())

    label, x, y, width, height = run(program, PORTRAIT, env=installed).stdout.split()[1:6]
    assert label == "face"
    assert int(x) + int(width) / 2 == pytest.approx(512 * FACE[0], abs=8)
    assert int(y) + int(height) / 2 == pytest.approx(512 * FACE[1], abs=8)

    done = run(program, tmp_path / "absent.mkv", env=installed, check=False)
    assert done.returncode == 1 and "not found" in done.stderr


def test_python(installed):
    said = run(sys.executable, EXAMPLES / "results.py", PORTRAIT, env=installed).stdout

    def lines(pattern):
        return [ast.literal_eval(found) for found in re.findall(pattern, said)]

    centres = [x + w / 2 for faces in lines(r"faces (.*)") for x, y, w, h in faces if y < 100]
    assert centres == pytest.approx([400 * FACE[0] - 4 * i for i in range(4)], abs=4)
    assert lines(r"brightest points \(1, 5\) descriptors (.*)") == [(1, 320)] * 4
    corners = lines(r"harris points .* descriptors \((\d+), 32\)")
    assert min(corners[:2]) > 100 and corners[2:] == [100, 100]
    assert lines(r"shift (\S+) px") == pytest.approx([-4] * 3, abs=0.3)
    # Four pixels a frame, at a metre and a focal length of 400 pixels, are 10 mm.
    assert lines(r"pose \w+ (.*) mm")[-1] == pytest.approx([30, 0, 0], abs=3)
