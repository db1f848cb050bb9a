"""The folders include each other only as the table in docs/architecture.md allows."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# Each may also use itself, and whatever those that it lists may use.
MAY_USE = {
    "kernels": [],
    "common/cl": ["kernels"],
    "common/gstcvcl": ["common/cl"],
    "common/frame": ["common/cl"],
    "common/results": ["common/cl"],
    "common/net": ["common/cl"],
    "common/draw": ["common/frame", "common/results"],
    "common/infer": ["common/net", "common/frame", "common/results"],
    "common/vision": ["common/infer", "common/draw"],
    "common/cvcl.h": ["common/vision"],
    "gst": ["common/cvcl.h"],
}


@pytest.fixture(scope="module")
def includes():
    """Pairs of a file and a header that it includes, from the top folder."""
    files = {path.relative_to(ROOT) for top in ("kernels", "common", "gst")
             for path in (ROOT / top).rglob("*") if path.suffix in (".c", ".h", ".cl")}
    public = {path.name: path for path in files if path.name.startswith(("gstcvcl", "cvcl."))}
    pairs = []
    for path in sorted(files):
        for name in re.findall(r'#\s*include "(.*)"', (ROOT / path).read_text()):
            places = [Path(folder, name) for folder in (path.parent, "", "common", "gst")]
            pairs += [(path, header) for header in [*places, public.get(name)] if header in files]
    assert len(pairs) > len(files)
    return pairs


def layer(path):
    return next(name for name in MAY_USE if path.is_relative_to(name))


def allowed(name):
    return {name}.union(*map(allowed, MAY_USE[name]))


def test_each_layer_uses_only_those_below(includes):
    assert [f"{path} includes {header}" for path, header in includes
            if layer(header) not in allowed(layer(path))] == []


def test_no_circle_among_headers_or_among_folders(includes):
    """A folder counts with all that is in it, against those beside it."""
    uses = defaultdict(set)
    for path, header in includes:
        uses[path].add(header)
        fork = next(i for i, (a, b) in enumerate(zip(path.parts, header.parts)) if a != b) + 1
        if fork < min(len(path.parts), len(header.parts)):
            uses[Path(*path.parts[:fork])].add(Path(*header.parts[:fork]))
    graphlib.TopologicalSorter(uses).prepare()
