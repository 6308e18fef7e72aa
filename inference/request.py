"""Building, batching and running inference requests. Arrays are batch first."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..motion import features
from ..styles import DURATIONS
from .architecture import REQUEST_FRAMES, StageName
from .packing import Arrays

PER_TOKEN = frozenset({"root_path", "root_velocity", "code_logits", "codes", "motion"})
"""These arrays have a row for each token, plan after plan. All others have one for each plan."""

STAGE_INPUTS: dict[StageName, tuple[str, ...]] = {
    "root": (
        *("global_root", "local_root", "poses"),
        *("has_global_root", "has_local_root", "has_poses"),
        *("allowed_tokens", "fixed_tokens"),
    ),
    "pose": (
        *("global_root", "poses", "has_poses"),
        *("tokens", "root_path", "temperature", "noise_seed"),
    ),
    "vq": ("global_root", "poses", "decode_poses", "tokens", "root_velocity", "codes"),
}
"""The arrays that each stage reads, of the request and of earlier stages' results."""


def make_request(
    global_root: np.ndarray,
    local_root: np.ndarray,
    poses: np.ndarray,
    *,
    has_global_root: ArrayLike = True,
    has_local_root: ArrayLike = True,
    has_poses: ArrayLike = True,
    decode_poses: ArrayLike | None = None,
    allowed_tokens: ArrayLike = True,
    fixed_tokens: ArrayLike = 0,
    temperature: ArrayLike = 0.0,
    noise_seed: ArrayLike = 0,
) -> Arrays:
    """A batch of requests, each of four context frames and four target frames.

    `global_root` [B, 8, 5], `local_root` [B, 8, 4] and `poses` [B, 8, 303] are not normalised. The
    flags [B, 8] say which are given, and `decode_poses` which poses the VQ decoder sees (by default
    all given). A plan's length is `fixed_tokens` [B] where that is not 0, else the likeliest of
    `allowed_tokens` [B, 11]. Codes are the likeliest where `temperature` [B] is 0, else drawn with
    Gumbel noise from `noise_seed` [B]. Every keyword broadcasts.
    """

    def filled(values: ArrayLike, dtype: type, *shape: int) -> np.ndarray:
        array = np.empty((len(poses), *shape), dtype)
        array[...] = values
        return array

    return {
        "global_root": global_root.astype(np.float32),
        "local_root": local_root.astype(np.float32),
        "poses": poses.astype(np.float32),
        "has_global_root": filled(has_global_root, bool, REQUEST_FRAMES),
        "has_local_root": filled(has_local_root, bool, REQUEST_FRAMES),
        "has_poses": filled(has_poses, bool, REQUEST_FRAMES),
        "decode_poses": filled(
            has_poses if decode_poses is None else decode_poses, bool, REQUEST_FRAMES
        ),
        "allowed_tokens": filled(allowed_tokens, bool, len(DURATIONS)),
        "fixed_tokens": filled(fixed_tokens, np.int64),
        "temperature": filled(temperature, np.float32),
        "noise_seed": filled(noise_seed, np.uint64),
    }


def infer(stages: Iterable[Callable[[Arrays], Arrays]], request: Arrays) -> Arrays:
    """Run `stages` in order, and return the request together with all their outputs."""
    arrays = dict(request)
    for stage in stages:
        arrays |= stage(arrays)
    return arrays


def join(batches: Sequence[Arrays]) -> Arrays:
    """Concatenate batches that have the same arrays."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def split(batch: Arrays, tokens: np.ndarray) -> list[Arrays]:
    """Split `batch`, whose plans are `tokens` [B] long, into batches of one plan."""
    ends = np.cumsum(tokens).tolist()
    return [
        {
            name: array[start:end] if name in PER_TOKEN else array[plan : plan + 1]
            for name, array in batch.items()
        }
        for plan, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
    ]


def global_motion(answer: Arrays) -> np.ndarray:
    """Convert one plan's output to `GLOBAL` features [4n, 414], starting at its request's frame 0.

    As in MotionBricks, the first heading is added to the heading alone: nothing is turned, so a
    request should be made in axes in which it starts with heading 0.
    """
    local = answer["motion"].reshape(-1, features.LOCAL.width)
    x, _, z, cos, sin = answer["global_root"][0, 0]
    position, heading = features.integrate_root(local)
    root = features.global_root(position + np.array([x, 0, z]), heading + np.arctan2(sin, cos))
    return np.concatenate([root, local[:, features.LOCAL_ROOT.width :]], axis=-1)
