"""What is done to every engine's G1 motion before it is played, unless `foot_lock` is off."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..motion import g1, metrics
from ..motion.features import FPS
from ..motion.physics import clear_plan
from .foot_lock import lock_feet
from .plan import Plan

_MARGIN = 1e-6  # rad, so that an angle is still within its range as float32 or in a text file
_LOWEST, _HIGHEST = (g1.HINGE_LIMITS + np.array([_MARGIN, -_MARGIN])).T
_TOP_STEPS = 0.95 * metrics.HINGE_TOP_SPEEDS / FPS
_RECLEARINGS = 3
_IS_ARM = np.arange(7, g1.QPOS_WIDTH) >= g1.ARMS.start


def locked(qpos: np.ndarray, contacts: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Plans [B, F, 36] with planted feet held still.

    `contacts` is [B, F, 4], and `context` [B, 4, 36] is what the plans continue.
    """
    return lock_feet(within_limits(qpos), contacts, context[:, 0])


def cleared(plan: Plan) -> Plan:
    """The plan with its limbs clear of the body and the floor, and its hinges in their ranges."""
    return replace(plan, qpos=within_limits(clear_plan(within_limits(plan.qpos), plan.contacts)))


def slowed_to_motors(plan: Plan, *, clear: bool) -> Plan:
    """The plan `within_speeds`. A leg that lags may dip into the floor, so a plan that was `clear`
    is cleared again."""
    qpos = within_speeds(plan.qpos)
    for _ in range(_RECLEARINGS if clear else 0):
        if qpos is plan.qpos:
            break
        plan = cleared(replace(plan, qpos=qpos))
        qpos = within_speeds(plan.qpos)
    return replace(plan, qpos=qpos)


def within_speeds(qpos: np.ndarray, arms: float = np.inf) -> np.ndarray:
    """`qpos` [F, 36] at 30 FPS, in which a hinge lags wherever its motor could not keep up, or an
    arm's would pass `arms` rad/s."""
    steps = np.where(_IS_ARM, np.minimum(_TOP_STEPS, arms / FPS), _TOP_STEPS)
    if (np.abs(np.diff(qpos[:, 7:], axis=0)) <= steps).all():
        return qpos
    slowed = qpos.copy()
    for before, hinges in pairwise(slowed[:, 7:]):
        hinges.clip(before - steps, before + steps, out=hinges)
    return slowed


def within_limits(qpos: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
    """A copy of `qpos` [..., 36] with each hinge clamped to its range, which is widened where the
    poses `keys` [K, 36] lie outside it."""
    lowest, highest = _LOWEST, _HIGHEST
    if keys is not None:
        lowest, highest = np.vstack([lowest, keys[:, 7:]]), np.vstack([highest, keys[:, 7:]])
        lowest, highest = lowest.min(axis=0), highest.max(axis=0)
    return np.concatenate([qpos[..., :7], qpos[..., 7:].clip(lowest, highest)], axis=-1)
