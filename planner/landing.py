"""Making motion begin and end exactly where it must, by spreading what it misses over its length.

The root's share of the error would drag planted feet along, so the legs take it up, and each foot
gives it back while it is in the air.
"""

import numpy as np

from ..motion.qpos_curves import continuous, difference, normalized
from ..motion.seams import smoothstep
from ..styles.style import KEY_FRAMES
from .foot_lock import lock_feet

_LEGS = np.arange(7, 19).reshape(2, 6)
_SHORTEST_SWING = 6  # frames
_SETTLING = 12  # frames in which the error of the start fades


def landed(
    qpos: np.ndarray,
    contacts: np.ndarray,
    context: np.ndarray,
    ends: np.ndarray,
    *,
    foot_lock: bool = True,
) -> np.ndarray:
    """`qpos` [F, 36], made to begin with `context` [4, 36] and to end with `ends` [K, 36]."""
    first, last = KEY_FRAMES - 1, len(qpos) - len(ends)
    time = np.arange(len(qpos))[:, None] - first
    fading = 1 - smoothstep(time / min(_SETTLING, last - first))
    qpos = continuous(qpos)
    qpos += fading * difference(context[-1], qpos[first])
    qpos += smoothstep(time / (last - first)) * difference(ends[0], qpos[last])
    qpos[:KEY_FRAMES], qpos[last:] = context, ends
    qpos = normalized(qpos)
    if foot_lock:
        between = slice(first, last + 1)
        qpos[between] = locked_between(qpos[between], contacts[between])
    return qpos


def locked_between(qpos: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """`qpos` [F, 36] with planted feet kept still, and its first and last frames unchanged.

    Each foot is held from the start until its last swing, and from the end after it.
    """
    onward = lock_feet(qpos[None], contacts[None], qpos[:1])[0]
    # A frame's contact speaks for the step to the next.
    back = lock_feet(qpos[None, ::-1], np.roll(contacts, 1, 0)[None, ::-1], qpos[-1:])[0, ::-1]
    locked = qpos.copy()
    for leg, planted in zip(_LEGS, contacts[:-1].reshape(-1, 2, 2).any(-1).T, strict=True):
        swinging = np.flatnonzero(~planted)
        start, end = 0, len(planted)
        if swinging.size:
            end = swinging[-1] + 1
            start = np.flatnonzero(np.r_[True, planted[:end]])[-1]
            start = max(min(start, end - _SHORTEST_SWING), 0)
        share = smoothstep((np.arange(len(qpos))[:, None] - start) / (end - start))
        locked[1:-1, leg] = (onward + share * (back - onward))[1:-1, leg]
    return locked
