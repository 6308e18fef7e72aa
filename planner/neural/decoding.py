"""From the VQ decoder's features back to qpos in the world, vectorised over agents."""

import numpy as np

from ...inference import FRAMES_PER_TOKEN, Arrays, ModelError
from ...motion import features, g1
from ...motion.features import LOCAL
from ...styles import KEY_FRAMES

SEAM = np.linspace(0.3, 0.7, KEY_FRAMES)
"""The share of a new plan in its first frames, where it is blended in from the context."""
_PLAN_SHARE = SEAM[:, None].repeat(g1.QPOS_WIDTH, axis=1)
_PLAN_SHARE[:, 3:7] = 1  # the root's rotation is not blended


def decode(response: Arrays) -> tuple[np.ndarray, np.ndarray]:
    """The qpos [B, F, 36], in the request's axes, and the contacts [B, F, 4] of a response.

    Raises `ModelError` if it holds NaN or infinity.
    """
    if not np.isfinite(response["motion"]).all():
        raise ModelError("The networks answered with NaN or infinity; no plan was made.")
    local = unpack(response["motion"], response["tokens"])
    root, _ = features.integrate_root(local)
    contacts = local[..., LOCAL["contacts"]] > 0.5
    return g1.qpos_from_6d(root, LOCAL.view(local, "rotations_6d")), contacts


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
