"""Fitting an action's frames to a seat's height, and playing them on the upper body."""

import numpy as np

from ...motion import g1
from ...motion.features import FPS
from ...motion.geometry import smoothstep
from ...motion.physics import LINK_NAMES, link_frames, reach

SEAT_HEIGHTS = 0.1, 0.6  # m
SEATED_PELVIS = 0.165
"""Metres from a seat's surface up to the pelvis of a G1 that sits on it."""

_FEET = np.array([LINK_NAMES.index(f"{side}_ankle_roll_link") for side in ("left", "right")])
_LEG_REACH = 0.73  # m from the pelvis to an ankle, with the knee still a little bent
_WAIST = slice(19, 22)
_FADE_FRAMES = round(0.35 * FPS)


def with_resting_height(qpos: np.ndarray, pelvis_height: float) -> np.ndarray:
    """A motion [F, 36] that sits down, sits or stands up, with its seated pelvis at another height.

    The feet stay where they are, and so does the standing part. On a seat that is too high for
    the legs, the pelvis comes nearer to the feet.
    """
    heights = qpos[:, 2]
    seated = 0 if heights[0] < heights[-1] else -1
    rise = heights.max() - heights[seated]
    share = ((heights.max() - heights) / rise).clip(0, 1) if rise > 0.1 else np.ones(len(qpos))
    feet = link_frames(qpos)[:, _FEET]
    to_feet = feet[seated, :, 4:6].mean(axis=0) - qpos[seated, :2]
    room = np.sqrt(max(_LEG_REACH**2 - (pelvis_height - feet[seated, :, 6].mean()) ** 2, 0.04))
    nearer = to_feet * max(1 - room / max(np.hypot(*to_feet), 1e-9), 0)
    moved = qpos.copy()
    moved[:, :3] += share[:, None] * [*nearer, pelvis_height - heights[seated]]
    return with_feet_at(moved, feet)


def with_feet_at(qpos: np.ndarray, feet: np.ndarray) -> np.ndarray:
    """The poses [F, 36] with their legs bent to `feet` [F, 2, 7], as `link_frames` has them."""
    for _ in range(3):  # each call takes a few steps only
        qpos = reach(qpos, _FEET, np.zeros((2, 3)), feet, lever=0.1)
    return qpos


def on_upper_body(base: np.ndarray, clip: np.ndarray, first: int, *, loop: bool) -> np.ndarray:
    """`base` [F, 36] with the arms of `clip` [C, 36], whose frame `first` falls on its frame 0.

    The clip's waist is added to the base's. It fades in, and out again unless it loops.
    """
    frames = first + np.arange(len(base))
    rows = clip[frames % len(clip) if loop else frames.clip(0, len(clip) - 1)]
    fade = min(_FADE_FRAMES, len(clip) // 3)
    share = smoothstep(frames / fade) * (1 if loop else smoothstep((len(clip) - frames) / fade))
    layered, share = base.copy(), share[:, None]
    layered[:, g1.ARMS] += share * (rows[:, g1.ARMS] - base[:, g1.ARMS])
    # The chest turns in the world as it does in the clip, also where the clip's hips do that.
    waist = rows[:, _WAIST] - clip[0, _WAIST]
    waist[:, 0] += np.unwrap(np.r_[g1.heading(clip[0]), g1.heading(rows)])[1:] - g1.heading(clip[0])
    layered[:, _WAIST] += share * (waist - base[:, _WAIST])
    return layered
