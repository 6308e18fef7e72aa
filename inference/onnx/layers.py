"""The layers that the three networks are made of, on packed rows (see `packing`).

A layer's output is named after its weights, so that it can be compared with a recording.
"""

import numpy as np

from ..architecture import FRAMES_PER_TOKEN, MAX_TOKENS, DecoderSizes, TransformerSizes
from .builder import Graph, Value


def linear(g: Graph, name: str, rows: Value, *, inner: bool = False) -> Value:
    """Add the linear layer `name`, from rows [R, I] to [R, O]. See `Graph.affine` for `inner`."""
    return g.affine(rows, g.weights[f"{name}.weight"], g.weights[f"{name}.bias"], name, inner=inner)


def embedding(g: Graph, name: str, index: Value | np.ndarray) -> Value:
    """Look up rows [..., W] of the table `name` by `index` [...]."""
    table = g.weights[name]
    return g.Gather(table.reshape(-1, table.shape[-1]), index)


def mlp(g: Graph, name: str, rows: Value) -> Value:
    """Add the three-layer perceptron `name`, with leaky ReLUs."""
    for layer in range(2):
        rows = g.LeakyRelu(linear(g, f"{name}.fc_layers.{layer}", rows), alpha=0.01)
    return linear(g, f"{name}.forward_projection", rows)


def encoder(g: Graph, name: str, rows: Value, sizes: TransformerSizes, layers: int) -> Value:
    """Add post-norm transformer layers on rows [R, W]. A row attends only within its plan."""

    def add_and_norm(norm: str, a: Value, b: Value, output: str) -> Value:
        scale, bias = g.weights[f"{norm}.weight"], g.weights[f"{norm}.bias"]
        return g.LayerNormalization(g.Add(a, b), scale, bias, epsilon=1e-5, name=output)

    for layer in (f"{name}.layers.{i}" for i in range(layers)):
        attended = _attention(g, f"{layer}.self_attn", rows, sizes)
        rows = add_and_norm(f"{layer}.norm1", rows, attended, f"{layer}.norm1")
        hidden = g.Relu(linear(g, f"{layer}.linear1", rows, inner=True))
        change = linear(g, f"{layer}.linear2", hidden, inner=True)
        rows = add_and_norm(f"{layer}.norm2", rows, change, layer)
    return rows


def _attention(g: Graph, name: str, rows: Value, sizes: TransformerSizes) -> Value:
    head_width = sizes.width // sizes.heads
    matrix, bias = g.weights[f"{name}.in_proj_weight"], g.weights[f"{name}.in_proj_bias"]
    packed = g.affine(rows, matrix, bias, f"{name}.in_proj", inner=True)
    sequences = g.Gather(packed, g.input("sequence_rows", np.int64, "plans", "longest"))
    split = g.Reshape(sequences, [0, 0, 3, sizes.heads, head_width])
    heads = g.Transpose(split, perm=[2, 0, 3, 1, 4])
    query, key, value = (g.Gather(heads, part) for part in range(3))

    scores = g.Mul(g.MatMul(query, g.Transpose(key, perm=[0, 1, 3, 2])), head_width**-0.5)
    scores = g.Add(scores, g.input("sequence_bias", np.float32, "plans", 1, 1, "longest"))
    mixed = g.Transpose(g.MatMul(g.Softmax(scores), value), perm=[0, 2, 1, 3])
    mixed = g.Gather(
        g.Reshape(mixed, [-1, sizes.width]), g.input("sequence_back", np.int64, "rows")
    )
    return linear(g, f"{name}.out_proj", mixed, inner=True)


def overlay(g: Graph, keys: Value, present: Value, frames: Value | np.ndarray) -> Value:
    """Replace rows of `frames` [4T, W] by their key frame's row of `keys` [8B, W], where `present`
    [8B, 1].
    """
    key = frame_key(g)
    chosen = g.And(g.Gather(present, key), g.input("frame_is_key", np.bool_, "frames", 1))
    return g.Where(chosen, g.Gather(keys, key), frames)


def frame_key(g: Graph) -> Value:
    return g.input("frame_key", np.int64, "frames")


def frame_margins(g: Graph) -> Value:
    """Return the input [4T, 3] that says how far each frame is from its plan's ends."""
    return g.input("frame_margins", np.int64, "frames", 3)


def row_numbers(g: Graph, rows: Value) -> Value:
    """Return the index of each row, as a column [R, 1]."""
    return g.Unsqueeze(g.Range(0, g.Squeeze(g.Shape(rows, end=1)), 1), [1])


class _Convolutions:
    """Convolutions along each plan, as a gather and a product, for rows of `span` frames each."""

    def __init__(self, g: Graph, span: int) -> None:
        self.g = g
        self.max_rows = MAX_TOKENS * FRAMES_PER_TOKEN // span
        self.margins = g.Div(g.Slice(frame_margins(g), [0], [2**62], [0], [span]), span)
        self.numbers = row_numbers(g, self.margins)
        self.taps: dict[int, Value] = {}

    def __call__(self, name: str, rows: Value, dilation: int = 1, *, inner: bool = True) -> Value:
        g = self.g
        kernel, bias = g.weights[f"{name}.weight"], g.weights[f"{name}.bias"]
        outputs, inputs, size = kernel.shape
        if size == 1 or dilation >= self.max_rows:  # the outer taps would see only padding
            return g.affine(rows, kernel[..., size // 2], bias, name, inner=inner)
        if dilation not in self.taps:
            reached = g.Add(self.numbers, [-dilation, 0, dilation])
            self.taps[dilation] = g.Where(g.Less(self.margins, dilation), -1, reached)
        with_zeros = g.Concat(rows, np.zeros((1, inputs)), axis=0)  # row -1 is the padding
        windows = g.Reshape(g.Gather(with_zeros, self.taps[dilation]), [-1, size * inputs])
        matrix = kernel.transpose(0, 2, 1).reshape(outputs, -1)
        return g.affine(windows, matrix, bias, name, inner=inner)


def decoder(
    g: Graph,
    name: str,
    tokens: Value,
    sizes: DecoderSizes,
    *,
    external: Value,
    targets: Value,
    has_target: Value,
) -> Value:
    """Add a convolutional decoder from token rows [T, I] to frame rows [4T, O].

    `external` has a row for each frame; `targets` and `has_target` one for each request frame.
    """
    width = sizes.width
    convolve = _Convolutions(g, FRAMES_PER_TOKEN)
    rows = g.Relu(convolve(f"{name}.model.0", tokens))
    for level, span in enumerate((4, 2)):
        keys = g.Relu(linear(g, f"{name}.target_cond_blocks.{2 * level}", targets))
        frames = overlay(g, keys, has_target, g.Reshape(rows, [-1, width // span]))
        mixer = f"{name}.external_cond_blocks.{2 * level}"
        spanned = g.Reshape(external, [-1, g.weights[f"{mixer}.weight"].shape[1] - width])
        joined = g.Concat(g.Reshape(frames, [-1, width]), spanned, axis=1)
        rows = g.Relu(linear(g, mixer, joined, inner=True))

        for k in range(sizes.depth):
            block = f"{name}.model.{2 + level}.0.model.{k}"
            hidden = convolve(f"{block}.conv1", g.Relu(rows), 3 ** (sizes.depth - 1 - k))
            rows = g.Add(rows, convolve(f"{block}.conv2", g.Relu(hidden)))

        convolve = _Convolutions(g, span // 2)
        doubled = g.Reshape(g.Concat(rows, rows, axis=1), [-1, width])
        rows = convolve(f"{name}.model.{2 + level}.2", doubled)
    return convolve(f"{name}.model.6", g.Relu(convolve(f"{name}.model.4", rows)), inner=False)
