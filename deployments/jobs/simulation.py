"""Simulating a visitor's take, so that the viewer can show it beside its reference."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core import FormatError, InputError, MotionServeError
from ...motion import Clip, g1, physics
from ...motion.features import FPS
from ...planner.layout import checked_poses

MAX_SECONDS = 60
"""Of a take, which then needs about two seconds of one core."""
MAX_SHOVES = 20
MAX_BYTES = (MAX_SECONDS * FPS + 1) * g1.QPOS_WIDTH * 4


def can_simulate() -> bool:
    """Whether MuJoCo is installed here, and the tracking policy has been pulled."""
    return physics.pulled_policy_path().is_file() and bool(importlib.util.find_spec("mujoco"))


def simulate_take(
    rows: bytes, policy: Path | None = None, shoves: Sequence[physics.Shove] = ()
) -> dict[str, Any]:
    """Have a physical G1 follow float32 qpos [F, 36] at 30 FPS, under the pulled policy or another.

    Returns JSON values: `fps`, the robot's `qpos` [F, 36], and the fields of `SimulationReport`,
    with `fell`, `followed` and `reasons`. Raises `InputError` for a bad or too long take, and
    `MotionServeError` if the server lacks MuJoCo or the policy.
    """
    if not rows or len(rows) % (4 * g1.QPOS_WIDTH):
        raise InputError(f"The body must be rows of {g1.QPOS_WIDTH} little-endian float32.")
    if len(rows) > MAX_BYTES or len(shoves) > MAX_SHOVES:
        raise InputError(f"A simulation takes up to {MAX_SECONDS} s and {MAX_SHOVES} shoves.")
    qpos = checked_poses(np.frombuffer(rows, "<f4").reshape(-1, g1.QPOS_WIDTH), "A frame")
    try:
        controller = physics.WbcPolicy(policy)
    except FormatError:  # its message names a path of the server's
        raise MotionServeError(
            "This server has no tracking policy. Its host gets one with "
            "`motionserve model pull g1-policy`."
        ) from None
    simulation = physics.simulate(Clip.from_qpos(qpos), controller, shoves=shoves)
    simulated = simulation.clip.qpos().round(5).tolist()
    return simulation.report.to_json() | {"fps": FPS, "qpos": simulated}
