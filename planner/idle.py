"""Idle motion: a robot that stands still breathes and shifts its weight, with its feet planted.

It is a layer over finished motion, and costs no plan. `web/client/idle.js` is the same function.
"""

import numpy as np

from ..core import InputError
from ..motion import Clip, g1
from ..motion.geometry import smoothstep
from ..motion.geometry.qpos_curves import difference

_STILL = 0.02  # m/s or rad/s; a pose is at rest if nothing in it changes faster
_UPRIGHT = 0.5  # m, the lowest pelvis that counts as standing
_FADE_IN, _FADE_OUT = 1.5, 0.4  # s
_PERIODS = np.array([3.7, 8.3, 12.9])  # s, of a breath, a shift of weight and a look around
_LEAN = 0.045  # rad of the legs, sideways
_LEG_OFFSET = 0.168  # m of the pelvis's height that do not lean: above the hips, below the ankles
_HIP_MOUNT = 0.175  # rad by which the hip's roll axis is pitched


def with_idle_motion(clip: Clip, seed: int = 0) -> Clip:
    """A G1 clip that breathes and shifts its weight wherever it stands still.

    Each `seed` has its own timing. Raises `InputError` for a clip of another skeleton.
    """
    if not clip.skeleton.matches(g1.SKELETON):
        raise InputError(f"Idle motion is for the G1, not for {clip.skeleton.name!r:.60}.")
    qpos = clip.qpos()
    changes = np.abs(difference(qpos[1:], qpos[:-1])).max(axis=-1) * clip.fps
    amounts = [0.0]
    for stands in (changes < _STILL) & (qpos[1:, 2] > _UPRIGHT):
        step = (1 / _FADE_IN if stands else -1 / _FADE_OUT) / clip.fps
        amounts.append(min(max(amounts[-1] + step, 0.0), 1.0))
    seconds = np.arange(len(qpos)) / clip.fps + 7.31 * (seed % 1000)
    lively = _swayed(qpos, seconds, smoothstep(amounts))
    return Clip.from_qpos(lively, fps=clip.fps, contacts=clip.contacts)


def _swayed(qpos: np.ndarray, seconds: np.ndarray, amount: np.ndarray) -> np.ndarray:
    breath, shift, look = np.sin(2 * np.pi * seconds / _PERIODS[:, None])
    breath, lean = amount * (1 + breath) / 2, amount * _LEAN * np.tanh(2 * shift)
    swayed = qpos.copy()
    hinges = dict(zip(g1.HINGE_NAMES, swayed[:, 7:].T, strict=True))
    for side, outward in (("left", 1), ("right", -1)):
        # Both legs lean as a parallelogram. With the thigh pitched, that takes roll and yaw.
        thigh = hinges[f"{side}_knee"] + hinges[f"{side}_ankle_pitch"] + _HIP_MOUNT
        hinges[f"{side}_hip_roll"] -= lean * np.cos(thigh)
        hinges[f"{side}_hip_yaw"] += lean * np.sin(thigh)
        hinges[f"{side}_ankle_roll"] += lean
        hinges[f"{side}_shoulder_roll"] += outward * (0.03 * breath + 0.02 * amount)
        hinges[f"{side}_elbow"] -= 0.04 * breath
    hinges["waist_pitch"] -= 0.03 * breath
    hinges["waist_roll"] += 0.4 * lean
    hinges["waist_yaw"] += 0.07 * amount * look
    leg, heading = qpos[:, 2] - _LEG_OFFSET, g1.heading(qpos)
    swayed[:, 0] -= leg * lean * np.sin(heading)
    swayed[:, 1] += leg * lean * np.cos(heading)
    swayed[:, 2] -= leg * lean**2 / 2
    return swayed
