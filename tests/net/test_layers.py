"""Wide layers and attention, which GPUs run outside the chains."""

import numpy as np
from onnx.helper import make_node

from engine import THOROUGH, Cases, assert_close, assert_same, make_model, reference, variants

# Channels in and out, the window, the map's height and width, and Conv's other attributes.
CONVOLUTIONS = [
    (64, 96, 3, (9, 11), {"pads": [1, 1, 1, 1]}),
    (72, 40, 3, (12, 7), {"pads": [0, 3, 2, 1], "strides": [2, 1], "dilations": [2, 3]}),
    (640, 259, 1, (1, 37), {}),
    (523, 320, 1, (1, 1), {}),
    (128, 256, 3, (6, 5), {"pads": [1, 1, 1, 1], "group": 32}),
    (30, 42, 5, (7, 7), {"group": 3}),
    (40, 16, 17, (18, 19), {"pads": [1, 0, 0, 1]}),
]


class Builder:
    def __init__(self, seed):
        self.numbers, self.nodes, self.constants = np.random.default_rng(seed), [], {}

    def add(self, operator, *inputs, **attributes):
        """Arrays become constants."""
        name = f"v{len(self.nodes)}"
        names = [x if isinstance(x, str) else f"{name}.{i}" for i, x in enumerate(inputs)]
        self.constants.update((n, x) for n, x in zip(names, inputs) if not isinstance(x, str))
        self.nodes.append(make_node(operator, names, [name], **attributes))
        return name

    def convolve(self, x, inputs, outputs, size=1, **attributes):
        shape = outputs, inputs // attributes.get("group", 1), size, size
        weights = self.numbers.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        bias = self.numbers.standard_normal(outputs, np.float32)
        return self.add("Conv", x, np.float32(weights), bias, **attributes)

    def silu(self, x):
        return self.add("Mul", x, self.add("Sigmoid", x))


class Layers(Cases):
    def check(self, what, builder, outputs, shape, n_items=3):
        model = make_model(builder.nodes, builder.constants, outputs, shape=shape)
        items = builder.numbers.standard_normal((n_items, *shape), np.float32)
        expected = reference(model, items[-1])

        def compare(engine, precision, tolerance):
            engine.open(model, precision)
            lone = engine.run(items[-1])
            assert_close(lone, expected, min(tolerance, 4e-3))
            together = engine.run_batch(items)
            assert_same(together[-1], lone)
            assert_same(together[1], engine.run(items[1]))

        for variant in variants():
            if variant[0].shape == "gpu":
                self.attempt(f"{what}, {variant[0]}, {variant[1]}", compare, *variant)

    def test_convolutions_of_any_channels_groups_and_dilation(self):
        for seed, (inputs, outputs, size, sides, attributes) in enumerate(CONVOLUTIONS):
            b = Builder(seed)
            y = b.silu(b.convolve(b.convolve("x", 4, inputs), inputs, outputs, size, **attributes))
            self.check(CONVOLUTIONS[seed], b, [b.convolve(y, outputs, 8)], (1, 4, *sides))

    def block(self, b, channels):
        """Each kind of ending, and each layer that keeps its channels apart."""
        window = {"pads": [1, 1, 1, 1]}
        x = b.convolve("x", 4, channels)
        y = b.add("Add", b.silu(b.convolve(x, channels, channels, 3, **window)), x)
        z = b.add("Relu", b.add("Add", b.convolve(y, channels, channels), y))
        pooled = b.add("MaxPool", z, kernel_shape=[5, 5], pads=[2, 2, 2, 2])
        apart = b.add("Add", b.convolve(z, channels, channels, 3, group=channels, **window), x)
        leaky = b.add("LeakyRelu", b.convolve(z, channels, channels, 3, **window))
        joined = b.add("Concat", pooled, apart, leaky, axis=1)
        larger = b.add("Resize", b.convolve(joined, 3 * channels, 72), "", np.float32([1, 1, 2, 2]))
        return [b.add("Sigmoid", b.convolve(larger, 72, 12))]

    def test_sums_activations_and_concatenation(self):
        b = Builder(0)
        self.check("a block", b, self.block(b, 48), (1, 4, 5, 3), n_items=35)

    def test_windows_that_slide_along_whole_runs(self):
        b = Builder(0)
        x = b.convolve(b.convolve("x", 4, 72), 72, 72, 3, pads=[1, 1, 1, 1])
        apart = [
            b.silu(b.convolve(x, 72, 72, 3, group=72, pads=[1, 1, 1, 1])),
            b.add("Add", b.convolve(x, 72, 72, 7, group=72, pads=[3, 1, 3, 5]), x),
            b.add("Relu", b.convolve(x, 72, 72, 2, group=72, pads=[2, 1, 0, 0], dilations=[2, 1])),
            b.add("MaxPool", x, kernel_shape=[5, 5], pads=[2, 2, 2, 2]),
        ]
        self.check("runs", b, [b.convolve(b.add("Concat", *apart, axis=1), 288, 8)], (1, 4, 5, 12))

    def test_an_infinite_value_stays_within_its_windows(self):
        b = Builder(0)
        x = b.convolve(b.convolve("x", 4, 72), 72, 72, 3, pads=[1, 1, 1, 1])
        outputs = [b.convolve(x, 72, 72, size, group=72, pads=[0, 1, size - 1, size - 2])
                   for size in (2, 5, 7)]
        model = make_model(b.nodes, b.constants, outputs, shape=(1, 4, 5, 24))
        item = b.numbers.standard_normal((1, 4, 5, 24), np.float32)
        item[0, 0, 2, 13] = np.inf
        expected = reference(model, item)

        def compare(engine, precision):
            engine.open(model, precision)
            for name, got in engine.run(item).items():
                assert np.isfinite(got[np.isfinite(expected[name])]).all(), f"it spreads in {name}"

        for engine, precision, _ in variants():
            self.attempt(f"{engine}, {precision}", compare, engine, precision)

    def test_tiles_that_grow_with_the_batch_change_no_bit(self):
        for n_items in (2, 5, 12, 24, 32) if THOROUGH else ():
            b = Builder(0)
            self.check(n_items, b, self.block(b, 256), (1, 4, 37, 41), n_items)

    def test_levels_of_more_tiles_than_run_at_once_change_no_bit(self):
        """A light network, whose thin layers have several readers and so make several levels."""
        for side, n_items in [(250, 35), (900, 3)] * THOROUGH:
            b = Builder(side)
            maps = [b.convolve("x", 4, 16, 3, pads=[1, 1, 1, 1])]
            for _ in range(3):
                maps.append(b.silu(b.convolve(maps[-1], 16, 16, 3, pads=[1, 1, 1, 1])))
            joined = b.add("Concat", *maps, axis=1)
            self.check(side, b, [b.convolve(joined, 64, 8, 2, strides=[8, 8])], (1, 4, side, side),
                       n_items)

    def test_attention_with_tokens_in_rows(self):
        """As a vision transformer and DETR write it."""
        for heads, tokens, depth in [
            (3, 70, 24),
            *[(2, 197, 64), (1, 5, 128), (8, 33, 5)] * THOROUGH,
        ]:
            b = Builder(tokens)
            q, k, v = (b.add("Reshape", b.convolve("x", 4, heads * depth),
                             np.int64([1, heads, depth, tokens])) for _ in range(3))
            q, v = (b.add("Transpose", x, perm=[0, 1, 3, 2]) for x in (q, v))
            scores = b.add("Div", b.add("MatMul", q, k), np.float32(np.sqrt(depth)))
            y = b.add("Transpose", b.add("MatMul", b.add("Softmax", scores), v), perm=[0, 2, 1, 3])
            y = b.add("Reshape", y, np.int64([1, tokens, heads * depth]))
            self.check((heads, tokens, depth), b, [y], (1, 4, 1, tokens))

    def test_attention_with_tokens_in_columns(self):
        """As YOLO11 writes it, with a convolution of the values beside it."""
        b = Builder(0)
        both = b.add("Reshape", b.convolve("x", 4, 256), np.int64([1, 2, 128, 99]))
        q, k, v = (b.add("Slice", both, *np.int64([[start], [end], [2]]))
                   for start, end in [(0, 32), (32, 64), (64, 128)])
        q = b.add("Transpose", b.add("Mul", q, np.float32(0.2)), perm=[0, 1, 3, 2])
        shares = b.add("Transpose", b.add("Softmax", b.add("MatMul", q, k)), perm=[0, 1, 3, 2])
        y, v = (b.add("Reshape", x, np.int64([1, 128, 9, 11]))
                for x in (b.add("MatMul", v, shares), v))
        y = b.add("Add", y, b.convolve(v, 128, 128, 3, group=128, pads=[1, 1, 1, 1]))
        self.check("YOLO11's", b, [b.convolve(y, 128, 128)], (1, 4, 9, 11))
