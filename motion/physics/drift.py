"""Drift correction for policies that see neither their position nor their heading.

Such a policy follows the reference's velocities, so the way back is added to those.
"""

import cmath

import numpy as np

from .. import g1

# A standing robot takes no step for a small velocity, so a lower gain leaves it short of its goal.
POSITION_GAIN = 4.0  # per second
LOOK_AHEAD = 0.5  # s; the error is corrected as it will be by then, which damps the return
ANTICIPATION = 1.5  # times the reference's coming change of velocity; else it overshoots a stop
MAX_SPEED = 0.5  # m/s
HEADING_GAIN = 2.0  # per second
MAX_TURN_RATE = 1.0  # rad/s

_SMOOTHING_SECONDS = 0.15  # of the error's rate, to even out the sway of the steps


class DriftCorrection:
    """Leads a robot back to a `reference` qpos [N, 36] of `rate` steps a second, for one run."""

    def __init__(self, reference: np.ndarray, rate: float) -> None:
        self._reference, self._rate = reference, rate
        self._error = self._error_rate = 0j
        # The path goes on at its first and last velocities.
        span = round(LOOK_AHEAD * rate)
        path = reference[:, 0] + 1j * reference[:, 1]
        beyond = np.arange(1, span + 1)
        before, after = (path[0] - path[1]) * beyond[::-1], (path[-1] - path[-2]) * beyond
        path = np.r_[path[0] + before, path, path[-1] + after]
        self._speeding_up = (
            path[2 * span :] - 2 * path[span:-span] + path[: -2 * span]
        ) / LOOK_AHEAD

    def step(self, step: int, qpos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The velocity [3] (m/s) and angular velocity [3] (rad/s) to add to the reference's, in
        MuJoCo's world axes, for a robot at `qpos` [36]. Call it for each step in turn."""
        wanted = self._reference[step]
        error, turn = complex(*(wanted[:2] - qpos[:2])), g1.heading_error(wanted, qpos)
        change = error - self._error - self._error_rate / self._rate
        self._error, self._error_rate = error, self._error_rate + change / _SMOOTHING_SECONDS
        velocity = POSITION_GAIN * (error + LOOK_AHEAD * self._error_rate)
        velocity += ANTICIPATION * complex(self._speeding_up[step])
        # The policy reads velocities in the reference's axes, and carries them out in its own.
        velocity *= cmath.rect(1, turn) / max(1.0, abs(velocity) / MAX_SPEED)
        turn_rate = min(max(HEADING_GAIN * turn, -MAX_TURN_RATE), MAX_TURN_RATE)
        return np.array([velocity.real, velocity.imag, 0.0]), np.array([0.0, 0.0, turn_rate])
