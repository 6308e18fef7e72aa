"""Simulating a visitor's take, so that the viewer can show it beside its reference."""

import importlib.util
from collections.abc import Sequence
from typing import Any

from ...core import FormatError, InputError, MotionServeError
from ...motion import g1, physics
from ...motion.features import FPS
from .files import read_take

MAX_SECONDS = 60
"""Of a take, which then needs about two seconds of one core."""
MAX_SHOVES = 20
MAX_BYTES = (MAX_SECONDS * FPS + 1) * g1.QPOS_WIDTH * 4


def can_simulate() -> bool:
    """Whether MuJoCo is installed here, and the tracking policy has been pulled."""
    return physics.pulled_policy_path().is_file() and bool(importlib.util.find_spec("mujoco"))


def simulate_take(rows: bytes, shoves: Sequence[physics.Shove] = ()) -> dict[str, Any]:
    """Have a physical G1 follow float32 qpos [F, 36] at 30 FPS, under the pulled policy.

    Returns JSON values: `fps`, the robot's `qpos` [F, 36], and the fields of `SimulationReport`,
    with `fell`, `followed` and `reasons`. Raises `InputError` for a bad or too long take, and
    `MotionServeError` if the server lacks MuJoCo or the policy.
    """
    if len(rows) > MAX_BYTES or len(shoves) > MAX_SHOVES:
        raise InputError(f"A simulation takes up to {MAX_SECONDS} s and {MAX_SHOVES} shoves.")
    take = read_take(rows)
    try:
        controller = physics.WbcPolicy()
    except FormatError:  # its message names a path of the server's
        raise MotionServeError(
            "This server has no tracking policy. Its host gets one with "
            "`motionserve model pull g1-policy`."
        ) from None
    simulation = physics.simulate(take, controller, shoves=shoves)
    simulated = simulation.clip.qpos().round(5).tolist()
    return simulation.report.to_json() | {"fps": FPS, "qpos": simulated}
