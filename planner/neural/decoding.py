"""From the VQ decoder's features back to qpos in the world, vectorised over agents."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ...inference import FRAMES_PER_TOKEN, Arrays, ModelError
from ...motion import features, g1
from ...motion.features import LOCAL
from ...styles import KEY_FRAMES

SEAM = np.linspace(0.3, 0.7, KEY_FRAMES)
"""The share of a new plan in its first frames, where it is blended in from the context."""
_PLAN_SHARE = SEAM[:, None].repeat(g1.QPOS_WIDTH, axis=1)
_PLAN_SHARE[:, 3:7] = 1  # the root's rotation is not blended
_ROOT_TAPS = np.array([-0.0465, 0.0639, 0.2827, 0.3998, 0.2827, 0.0639, -0.0465])


def decode(response: Arrays, corrected: ArrayLike = False) -> tuple[np.ndarray, np.ndarray]:
    """The qpos [B, F, 36], in the request's axes, and the contacts [B, F, 4] of a response.

    Where `corrected` [B], the released model's root is filtered. Raises `ModelError` if the
    response holds NaN or infinity.
    """
    if not np.isfinite(response["motion"]).all():
        raise ModelError("The networks answered with NaN or infinity; no plan was made.")
    local = unpack(response["motion"], response["tokens"])
    root, _ = features.integrate_root(local)
    for row in np.flatnonzero(response.get("filter_root", False) & np.asarray(corrected)):
        frames = FRAMES_PER_TOKEN * response["tokens"][row]
        root[row, :frames] = _filtered(root[row, :frames])
    contacts = local[..., LOCAL["contacts"]] > 0.5
    return g1.qpos_from_6d(root, LOCAL.view(local, "rotations_6d")), contacts


def _filtered(root: np.ndarray) -> np.ndarray:
    """The root's positions [F, 3] without jitter, by the taps of NVIDIA's runtime.

    The path is mirrored through its ends, which keeps them and the speed there.
    """
    reach = len(_ROOT_TAPS) // 2
    padded = np.pad(root, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return sliding_window_view(padded, len(_ROOT_TAPS), axis=0) @ _ROOT_TAPS


def unpack(motion: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Packed features [T, 4, 413] as [B, F, 413]. A shorter plan repeats its last frame."""
    if len(set(tokens.tolist())) == 1:
        return motion.reshape(len(tokens), -1, LOCAL.width)
    frames = FRAMES_PER_TOKEN * tokens[:, None]
    rows = np.cumsum(frames, axis=0) - frames + np.minimum(np.arange(frames.max()), frames - 1)
    return motion.reshape(-1, LOCAL.width)[rows]


def in_world(qpos: np.ndarray, context: np.ndarray) -> np.ndarray:
    """`qpos` [B, F, 36] moved to the first place and heading of `context` [B, 4, 36]."""
    return g1.placed(qpos, context[:, 0, g1.ROOT_GROUND], g1.heading(context[:, 0]))


def blend(qpos: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Ease the first four frames of `qpos` [B, F, 36] in from `context`."""
    blended = qpos.copy()
    blended[:, :KEY_FRAMES] = context + _PLAN_SHARE * (qpos[:, :KEY_FRAMES] - context)
    return blended
