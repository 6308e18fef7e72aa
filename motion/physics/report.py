"""Judging whether a simulated robot followed its reference.

Staying up proves little: a good policy also stays up under a reference that floats, glides or is
far too fast. Those show in the errors of height, of the hinges and of the stride.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .. import g1
from ..geometry.directions import UP, unrotate, vector_angle
from .collision import lowest_point

FALL_HEIGHT = 0.45  # m; a pelvis that is higher has not fallen
FALL_DROP = 0.25  # m below the lowest that the reference's pelvis gets in the second around it
FALL_TILT = np.pi / 2  # from the reference's pelvis, at any height: a hard shove ends in a tumble

_STANDING_LEG_SPEED = 0.3  # rad/s, of a robot that only keeps its balance
_LEGS = slice(7, 19)
_LIMITS = {
    "hinge_error_degrees": (7.0, "its hinges were {:.1f}° off on average (limit {:g}°)"),
    "height_error": (0.08, "its pelvis was {:.2f} m too high or low for 2 s (limit {:g} m)"),
    "float_height": (0.03, "the reference floated {:.2f} m above it for 1 s (limit {:g} m)"),
    "stride_error": (1.15, "its legs did not keep step: a stride error of {:.2f} (limit {:g})"),
    "root_error": (1.0, "it was {:.2f} m from its place on average (limit {:g} m)"),
    "heading_error_degrees": (20.0, "it faced {:.0f}° off on average (limit {:g}°)"),
}


@dataclass(frozen=True)
class SimulationReport:
    """How well a robot followed. After a fall, the errors are those up to it."""

    seconds: float
    """How long the run was."""
    fell_at: float | None
    """Seconds from the start. Lying or kneeling down with the reference is no fall."""
    hinge_error_degrees: float
    """The mean over hinges and time."""
    root_error: float
    """Metres along the ground: the mean over time."""
    final_root_error: float
    heading_error_degrees: float
    """The mean over time."""
    height_error: float
    """Metres: the pelvis's mean error over the worst two seconds."""
    float_height: float
    """Metres that the reference's lowest point stayed above the robot's for a whole second, which
    is longer than any jump."""
    stride_error: float
    """The leg hinges' mean error of speed, over their mean speed in the reference plus 0.3 rad/s.
    Above 1, standing still would have been nearer."""

    @property
    def fell(self) -> bool:
        return self.fell_at is not None

    @property
    def reasons(self) -> list[str]:
        """Why the reference does not count as followed, each as a clause about the robot."""
        if self.fell:
            return [f"it fell at {self.fell_at:.2f} s"]
        return [
            text.format(getattr(self, name), limit)
            for name, (limit, text) in _LIMITS.items()
            if getattr(self, name) > limit
        ]

    @property
    def followed(self) -> bool:
        """Whether the robot stayed up and every error is within its limit."""
        return not self.reasons

    def to_json(self) -> dict[str, Any]:
        """The verdict and all the figures."""
        return {"followed": self.followed, "reasons": self.reasons, "fell": self.fell} | asdict(
            self
        )


def compare_with_reference(
    reference: np.ndarray, qpos: np.ndarray, rate: float
) -> SimulationReport:
    """Compare a robot's qpos [N, 36] with its reference's, both at `rate` a second; N ≥ 2."""
    seconds, fall = (len(qpos) - 1) / rate, _first_fallen(reference, qpos, rate)
    if fall is not None:
        reference, qpos = reference[: max(fall + 1, 2)], qpos[: max(fall + 1, 2)]
    errors = qpos - reference
    distances = np.linalg.norm(errors[:, :2], axis=1)
    headings = [g1.heading_error(*poses) for poses in zip(reference, qpos, strict=True)]
    heights = sliding_window_view(errors[:, 2], min(round(2 * rate), len(errors))).mean(axis=1)
    gaps = lowest_point(reference, hull=False).height - lowest_point(qpos, hull=False).height
    floats = sliding_window_view(gaps, min(round(rate), len(gaps))).min(axis=1)

    def leg_speed(rows: np.ndarray) -> float:
        return float(np.abs(np.gradient(rows[:, _LEGS], axis=0)).mean() * rate)

    return SimulationReport(
        seconds=seconds,
        fell_at=None if fall is None else fall / rate,
        hinge_error_degrees=float(np.degrees(np.abs(errors[:, 7:]).mean())),
        root_error=float(distances.mean()),
        final_root_error=float(distances[-1]),
        heading_error_degrees=float(np.degrees(np.abs(headings).mean())),
        height_error=float(np.abs(heights).max()),
        float_height=max(float(floats.max()), 0.0),
        stride_error=leg_speed(errors) / (leg_speed(reference) + _STANDING_LEG_SPEED),
    )


def _first_fallen(reference: np.ndarray, qpos: np.ndarray, rate: float) -> int | None:
    half = round(rate / 2)
    lowest = sliding_window_view(np.pad(reference[:, 2], half, "edge"), 2 * half + 1).min(axis=1)
    tilt = vector_angle(*(unrotate(rows[:, g1.ROOT_XYZW], UP) for rows in (reference, qpos)))
    fallen = (qpos[:, 2] < np.minimum(lowest - FALL_DROP, FALL_HEIGHT)) | (tilt > FALL_TILT)
    return int(fallen.argmax()) if fallen.any() else None
