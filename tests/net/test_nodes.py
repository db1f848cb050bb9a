"""ONNX's own node tests: each passes or is refused, and none is wrong.

The engine takes one input, so a test's other inputs become weights.
"""

import os
import re
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from engine import Cases, Refused, assert_close, present, variants

DATA = Path(os.environ.get("ONNX_TEST_DATA", "/usr/share/libonnx-testdata/data"))

# The forms that must not be refused.
ACCEPTED = re.compile("test_(" + "|".join([
    "(add|sub|mul|div)(_bcast|_example)?", "basic_conv_.*", "conv_.*", "Conv2d.*",
    "batchnorm_(epsilon|example)", "clip(_example|_(in|out|split)bounds)?",
    "clip_default_(inbounds|max|min)", "concat_.*", "globalaveragepool.*",
    "hardsigmoid(_default|_example)?", "hardswish(_expanded)?", "identity",
    "leakyrelu(_default|_example)?", "matmul_[234]d", "maxpool_2d_(?!uint8).*", "relu",
    "reshape_(?!allowzero).*", "resize_upsample_(scales|sizes)_nearest", "sigmoid(_example)?",
    "slice(_default_.*|_end_out_of_bounds|_neg|_negative_axes)?",
    "softmax_(axis_.|default_axis|example|large_number|negative_axis)",
    "split_(equal|variable)_parts_.*", "transpose_.*", "unsqueeze_.*",
]) + ")")


def load_case(folder):
    """The model, its input and its outputs by name; None unless they are all tensors."""
    model = onnx.load(str(folder / "model.onnx"))
    graph, data = model.graph, folder / "test_data_set_0"
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    if not inputs or not all(v.type.HasField("tensor_type") for v in [*inputs, *graph.output]):
        return None
    tensors = [onnx.load_tensor(str(data / f"input_{i}.pb")) for i in range(len(inputs))]
    for value, tensor in zip(inputs[1:], tensors[1:]):
        tensor.name = value.name
        graph.initializer.append(tensor)
        graph.input.remove(value)
    expected = {value.name: onnx.load_tensor(str(data / f"output_{i}.pb"))
                for i, value in enumerate(graph.output)}
    return model, tensors[0], expected


def passes(engine, precision, tolerance, name, model, tensor, expected):
    try:
        engine.open(model, precision)
        outputs = engine.run(numpy_helper.to_array(tensor).astype(np.float32))
    except Refused as refusal:
        assert not ACCEPTED.fullmatch(name), f"refused: {refusal}"
        return False
    # What a model casts to 16 bits may keep more.
    if any(value.data_type == onnx.TensorProto.FLOAT16 for value in expected.values()):
        tolerance = max(tolerance, 2 ** -11)
    assert_close(outputs, {k: numpy_helper.to_array(v) for k, v in expected.items()}, tolerance)
    return True


class Nodes(Cases):
    def test_each_passes_or_is_refused(self):
        folders = [folder for kind in ("node", "pytorch-converted", "pytorch-operator")
                   for folder in sorted(present(DATA / kind).iterdir())]
        cases = {folder.name: case for folder in folders if (case := load_case(folder))}
        self.assertGreater(sum(map(bool, map(ACCEPTED.fullmatch, cases))), 100)
        for engine, precision, tolerance in variants():
            passed = {
                name: case for name, case in cases.items()
                # Sixteen bits cannot tell 10,000 from 10,001.
                if (precision == "float" or engine.shape == "cpu" or "large_number" not in name)
                and self.attempt(f"{name}, {engine}, {precision}", passes, engine, precision,
                                 tolerance, name, *case)}
            print(f"# {engine}, {precision}: {len(passed)} of {len(cases)} pass")
