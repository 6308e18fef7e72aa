"""Motion warping: making motion begin and end exactly on given frames, by spreading its error.

Moving the root would drag planted feet along, so the legs compensate, and each foot catches up
during its next swing.
"""

import numpy as np

from ...motion import g1
from ...motion.geometry import smoothstep
from ...motion.geometry.qpos_curves import continuous, difference, normalized
from ...styles import KEY_FRAMES
from ..foot_lock import lock_feet

_LEGS = np.arange(7, 19).reshape(2, 6)
_SHORTEST_SWING = 5  # frames
_HANDOVER = 9  # frames at least, over which a foot's lock passes from the start's to the end's
_SMALLEST_STEP = 0.025  # m
_STEP_BEND = 0.22  # rad of hip and ankle, and twice that of the knee: about 4 cm of lift
_CREEP = 0.0005  # m a frame, which a standing root counts as travelling
_SETTLING = 12  # frames in which the error of the start fades


def warp_to_endpoints(
    qpos: np.ndarray,
    contacts: np.ndarray,
    context: np.ndarray,
    ends: np.ndarray,
    *,
    foot_lock: bool = True,
    exact_feet: bool = True,
) -> np.ndarray:
    """`qpos` [F, 36], made to begin with `context` [4, 36] and to end with `ends` [K, 36].

    Without `exact_feet`, locked feet stay where they land, which may be a little beside the pose's.
    """
    first, last = KEY_FRAMES - 1, len(qpos) - len(ends)
    time = np.arange(len(qpos))[:, None] - first
    qpos = blend_from_context(qpos, context, min(_SETTLING, last - first))
    # The position error is spread in proportion to travel: as longer or shorter steps, not a lean.
    shares = np.tile(smoothstep(time / (last - first)), qpos.shape[1])
    steps = np.hypot(*np.diff(qpos[first : last + 1, :2], axis=0).T) + _CREEP
    way = np.cumsum(steps * smoothstep(np.arange(1, len(steps) + 1) / KEY_FRAMES))
    shares[first + 1 : last + 1, :2] = (way / way[-1])[:, None]
    qpos += shares * difference(ends[0], qpos[last])
    qpos[:KEY_FRAMES], qpos[last:] = context, ends
    qpos = normalized(qpos)
    if foot_lock and exact_feet:
        between = slice(first, last + 1)
        qpos[between] = lock_feet_between(qpos[between], contacts[between])
    elif foot_lock:
        qpos[first:] = lock_feet(qpos[None, first:], contacts[None, first:], context[-1:])[0]
    return qpos


def with_missing_steps(
    qpos: np.ndarray, contacts: np.ndarray, start: np.ndarray, end: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A transition [F, 36] and its contacts, in which each foot takes a step that has to get from
    the pose `start` to the pose `end`. The networks leave out small ones, and the foot would slide.
    """
    feet = g1.forward_kinematics(np.array([start, end]))[0][:, g1.FOOT_POINTS, ::2]
    moves = np.linalg.norm(feet[1] - feet[0], axis=-1).reshape(2, 2).max(axis=1) > _SMALLEST_STEP
    planted = contacts[:, ::2] | contacts[:, 1::2]
    qpos, contacts, last = qpos.copy(), contacts.copy(), len(qpos) - KEY_FRAMES
    for side in np.flatnonzero(moves & ((~planted).sum(axis=0) < _SHORTEST_SWING)):
        other_is_down = contacts[:last].reshape(-1, 2, 2)[:, 1 - side].any(axis=1)
        room = np.convolve(other_is_down, np.ones(_HANDOVER), "valid")[KEY_FRAMES:] == _HANDOVER
        if room.any():
            first = KEY_FRAMES + int(np.flatnonzero(room)[-1])
            swing = slice(first, first + _HANDOVER)
            bend = _STEP_BEND * np.sin(np.pi * (np.arange(_HANDOVER) + 0.5) / _HANDOVER) ** 2
            qpos[swing, _LEGS[side, [0, 3, 4]]] += np.outer(bend, [-1, 2, -1])
            contacts[swing, 2 * side : 2 * side + 2] = False
    return qpos, contacts


def blend_from_context(
    qpos: np.ndarray, context: np.ndarray, frames: int = _SETTLING
) -> np.ndarray:
    """`qpos` [F, 36], offset to continue `context` [4, 36] in pose and velocity. The offset fades
    out over `frames`."""
    qpos = continuous(qpos)
    before, error = difference(context[-2:], qpos[KEY_FRAMES - 2 : KEY_FRAMES])
    time = np.maximum(np.arange(len(qpos))[:, None] - (KEY_FRAMES - 1), 0)
    qpos += (1 - smoothstep(time / frames)) * (error + (error - before) * time * 0.7**time)
    return normalized(qpos)


def lock_feet_between(qpos: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """`qpos` [F, 36] with planted feet kept still, and its first and last frames unchanged.

    Each foot is held from the start until its last swing, and from the end after it.
    """
    onward = lock_feet(qpos[None], contacts[None], qpos[:1])[0]
    # A frame's contact speaks for the step to the next.
    back = lock_feet(qpos[None, ::-1], np.roll(contacts, 1, 0)[None, ::-1], qpos[-1:])[0, ::-1]
    locked = qpos.copy()
    for leg, planted in zip(_LEGS, (contacts[:-1, ::2] | contacts[:-1, 1::2]).T, strict=True):
        swings = np.flatnonzero(np.diff(np.r_[True, planted, True])).reshape(-1, 2).tolist()
        whole = [swing for swing in swings if swing[1] - swing[0] >= _SHORTEST_SWING]
        start, end = whole[-1] if whole else (0, len(planted))
        start = max(min(start, end - _HANDOVER), 0)
        share = smoothstep((np.arange(len(qpos))[:, None] - start) / (end - start))
        locked[1:-1, leg] = (onward + share * (back - onward))[1:-1, leg]
    return locked
