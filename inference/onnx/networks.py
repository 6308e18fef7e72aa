"""MotionBricks' networks as ONNX graphs. B is the number of plans, T of all their tokens.

The root network is two graphs, because the second one's size depends on the first one's answer.
Graphs take and give features in metres and radians; normalisation happens inside.
"""

import numpy as np

from ...motion.features import DUAL, FPS, GLOBAL_ROOT, KEY_POSE, LOCAL, LOCAL_ROOT, POSE
from ...motion.layout import Layout
from ...motion.statistics import Statistics
from ...styles import KEY_FRAMES
from ..architecture import CODE_HEADS, CODES, FRAMES_PER_TOKEN, REQUEST_FRAMES, Architecture
from . import layers
from .builder import Graph, Value
from .layers import embedding, linear, mlp

ROOT_PREFIX = 1 + REQUEST_FRAMES
"""Both root transformers start each plan with a row for its duration, then the request's frames."""


def duration_network(g: Graph, architecture: Architecture, statistics: Statistics) -> None:
    """Build the graph that outputs `duration_logits` [B, 12] and `frame_embeddings` [B, 8, W]."""
    sizes, width = architecture.root, architecture.root.transformer.width

    def embed(projection: str, rows: Value, flag: str, absent: str) -> Value:
        return g.Where(_flags(g, flag), linear(g, projection, rows), g.weights[absent])

    key_poses = _key_poses(g, statistics)
    local_root, global_root = _local_roots(g, statistics), _global_roots(g, statistics)
    frames = g.Concat(
        embed("_proj_local_pose", key_poses, "has_poses", "_no_local_pose_emb"),
        embed("_proj_local_root_value", local_root, "has_local_root", "_no_local_root_emb"),
        embed("_proj_global_root_value", global_root, "has_global_root", "_no_global_root_emb"),
        axis=1,
    )
    frame_width = sizes.pose_width + sizes.local_root_width + sizes.global_root_width
    halves = g.Reshape(frames, [-1, 2, KEY_FRAMES, frame_width])
    embedded = []
    for half, name in enumerate(("_proj_start_input", "_proj_end_input")):
        rows = g.Reshape(g.Gather(halves, half, axis=1), [-1, frame_width])
        embedded.append(g.Reshape(mlp(g, name, rows), [-1, KEY_FRAMES, width]))
    embeddings = g.Concat(*embedded, axis=1)

    hint = embedding(g, "_proj_input_num_tokens.weight", g.input("hint", np.int64, "plans"))
    rows = _prefix_rows(g, hint, embeddings, width)
    rows = layers.encoder(
        g, "_shared_transformer_model", rows, sizes.transformer, sizes.duration_layers
    )
    first = g.Gather(g.Reshape(rows, [-1, ROOT_PREFIX, width]), 0, axis=1)
    g.output("duration_logits", linear(g, "_proj_num_token_output_logit", first))
    g.output("frame_embeddings", embeddings)


def path_network(g: Graph, architecture: Architecture, statistics: Statistics) -> None:
    """Build the graph that outputs `root_path` [T, 4, 5] and `root_velocity` [T, 4, 2], both
    normalised.
    """
    sizes, width = architecture.root, architecture.root.transformer.width
    embeddings = g.input("frame_embeddings", np.float32, "plans", REQUEST_FRAMES, width)
    duration = embedding(g, "_middle_token_emb.weight", g.input("duration", np.int64, "plans"))
    prefix = _prefix_rows(g, duration, embeddings, width)
    rows = g.Concat(prefix, _position_embedding(g), axis=0)
    rows = layers.encoder(
        g, "_root_token_transformer_model", rows, sizes.transformer, sizes.path_layers
    )

    has_root = _flags(g, "has_global_root")
    has_any = g.Or(has_root, g.Or(_flags(g, "has_local_root"), _flags(g, "has_poses")))
    keys = g.Reshape(embeddings, [-1, width])
    path = layers.decoder(
        g,
        "_conv_output",
        g.Slice(rows, g.Shape(prefix, end=1), [2**62]),
        sizes.decoder,
        external=layers.overlay(g, keys, has_any, g.weights["_conv_no_frame_emb"]),
        targets=_global_roots(g, statistics),
        has_target=has_root,
    )
    g.output("root_path", g.Reshape(path, [-1, FRAMES_PER_TOKEN, GLOBAL_ROOT.width]))
    velocity = _root_velocity(g, path, statistics)
    g.output("root_velocity", g.Reshape(velocity, [-1, FRAMES_PER_TOKEN, 2]))


def _root_velocity(g: Graph, path: Value, statistics: Statistics) -> Value:
    """Take forward differences. A plan's last frame gets the requested velocity if there is one, or
    else the previous frame's.
    """
    xz = [0, 2]
    is_last = g.Equal(g.Gather(layers.frame_margins(g), [2], axis=1), 0)
    numbers = layers.row_numbers(g, path)
    before = g.Squeeze(g.Where(is_last, g.Sub(numbers, 1), numbers), [1])
    ground = g.Gather(path, xz, axis=1)
    steps = g.Sub(g.Gather(ground, g.Add(before, 1)), g.Gather(ground, before))
    velocity = g.Mul(steps, FPS * statistics.scale[xz])
    velocity = _normalize(g, velocity, statistics[DUAL["root_velocity_xz"]])

    given = g.Gather(_local_roots(g, statistics), [1, 2], axis=1)
    overlaid = layers.overlay(g, given, _flags(g, "has_local_root"), velocity)
    return g.Where(is_last, overlaid, velocity)


def pose_network(g: Graph, architecture: Architecture, statistics: Statistics) -> None:
    """Build the graph that outputs `code_logits` [T, 8, 10], in one pass from all-masked codes."""
    sizes = architecture.pose
    durations = g.input("token_duration", np.int64, "tokens")
    masks = embedding(g, "_pose_token_emb.weight", (CODES + 1) * np.arange(CODE_HEADS) + CODES)
    masked = mlp(g, "_proj_pose_token_emb", g.Reshape(masks, [1, -1]))
    masked = g.Expand(masked, g.Concat(g.Shape(durations), [1], axis=0))
    frames = layers.overlay(
        g,
        linear(g, "_proj_local_pose", _key_poses(g, statistics)),
        _flags(g, "has_poses"),
        g.Reshape(masked, [-1, sizes.frame_width]),
    )

    path = g.input("root_path", np.float32, "tokens", FRAMES_PER_TOKEN, GLOBAL_ROOT.width)
    without_height = g.Flatten(g.Gather(path, [0, 2, 3, 4], axis=2))
    rows = g.Concat(
        g.Reshape(frames, [-1, FRAMES_PER_TOKEN * sizes.frame_width]),
        linear(g, "_proj_local_root_values", without_height),
        embedding(g, "_proj_num_valid_positions.weight", durations),
        axis=1,
    )
    rows = g.Add(g.Relu(linear(g, "_proj_input.0", rows, inner=True)), _position_embedding(g))
    rows = layers.encoder(g, "_transformer_model", rows, sizes.transformer, sizes.layers)
    logits = linear(g, "_proj_pose_output_logit", rows)
    g.output("code_logits", g.Reshape(logits, [-1, CODE_HEADS, CODES]))


def vq_network(g: Graph, architecture: Architecture, statistics: Statistics) -> None:
    """Build the graph that outputs `motion` [T, 4, 413], as `LOCAL` features."""
    entries = g.Add(g.input("codes", np.int64, "tokens", CODE_HEADS), CODES * np.arange(CODE_HEADS))
    tokens = g.Flatten(embedding(g, "quantizer.vq._codebook.embed", entries), name="code_vectors")
    velocity = g.input("root_velocity", np.float32, "tokens", FRAMES_PER_TOKEN, 2)
    frames = layers.decoder(
        g,
        "decoder",
        tokens,
        architecture.vq.decoder,
        external=g.Reshape(velocity, [-1, 2]),
        targets=_key_poses(g, statistics),
        has_target=_flags(g, "decode_poses"),
    )
    local = statistics[DUAL.columns(LOCAL)]
    motion = g.Add(g.Mul(frames, local.scale), local.mean)
    g.output("motion", g.Reshape(motion, [-1, FRAMES_PER_TOKEN, LOCAL.width]))


def _prefix_rows(g: Graph, first: Value, embeddings: Value, width: int) -> Value:
    positioned = g.Add(embeddings, g.weights["_input_position_emb.weight"])
    return g.Reshape(g.Concat(g.Unsqueeze(first, [1]), positioned, axis=1), [-1, width])


def _position_embedding(g: Graph) -> Value:
    return embedding(g, "_position_emb.embed", g.input("token_slot", np.int64, "tokens"))


# The request's frames as normalised rows [8B, width], and their flags as a column [8B, 1].


def _global_roots(g: Graph, statistics: Statistics) -> Value:
    roots = _frames(g, "global_root", GLOBAL_ROOT)
    origin = g.Mul(g.Gather(roots, [0], axis=1), [1.0, 0.0, 1.0, 0.0, 0.0])
    return _rows(g, "global_root", g.Sub(roots, origin), GLOBAL_ROOT, statistics)


def _local_roots(g: Graph, statistics: Statistics) -> Value:
    return _rows(g, "local_root", _frames(g, "local_root", LOCAL_ROOT), LOCAL_ROOT, statistics)


def _key_poses(g: Graph, statistics: Statistics) -> Value:
    height = g.Gather(_frames(g, "global_root", GLOBAL_ROOT), [1], axis=2)
    key_poses = g.Concat(height, _frames(g, "poses", POSE), axis=2)
    return _rows(g, "poses", key_poses, KEY_POSE, statistics)


def _flags(g: Graph, name: str) -> Value:
    return g.Reshape(g.input(name, np.bool_, "plans", REQUEST_FRAMES), [-1, 1])


def _frames(g: Graph, name: str, layout: Layout) -> Value:
    return g.input(name, np.float32, "plans", REQUEST_FRAMES, layout.width)


def _rows(g: Graph, name: str, frames: Value, layout: Layout, statistics: Statistics) -> Value:
    rows = _normalize(g, g.Reshape(frames, [-1, layout.width]), statistics[DUAL.columns(layout)])
    return g.Identity(rows, name=f"normalized_{name}")


def _normalize(g: Graph, rows: Value, statistics: Statistics) -> Value:
    return g.Div(g.Sub(rows, statistics.mean), statistics.scale)
