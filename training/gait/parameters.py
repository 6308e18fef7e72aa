"""How a walker moves at each speed: the typical captured stride, or a plain one for want of it.

Single captured strides differ for reasons that the networks cannot see, and a network that is
taught all of them learns their blur, whose feet slide. So the strides nearest to a speed are
matched in phase, and their median is the one answer for that speed.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline

from .strides import BODY, BODY_CYCLE, HARMONICS, KNOTS, STEP, extract_strides

SPEEDS = np.array([-1.0, -0.5, 0.0, 0.3, 0.6, 0.9, 1.2, 1.5, 2.2, 2.8, 3.5])
"""m/s ahead. Between two of them, gaits are mixed."""
TOP_WALK = 1.5  # m/s
STANDING_HEIGHT = 0.776  # m, of the pelvis
STANCE_HALF_WIDTH = 0.1185  # m: the legs hang straight down

_MIN_STRIDES = 8  # strides that make a median
_SWING_SAMPLES = np.linspace(0, 1, 65)
_UPPER_BODY = np.r_[BODY["lean"], BODY["waist"], BODY["arms"]]


@dataclass(frozen=True, eq=False)
class Gait:
    """Tables of step and body parameters by speed."""

    step: np.ndarray
    """`STEP` at each of `SPEEDS`."""
    body_cycle: np.ndarray
    """`BODY_CYCLE` at each of `SPEEDS`. Its mean is on top of a style's posture."""
    walking: np.ndarray | None = None
    """The usual lean, waist and arms [18] of the captured walks, if there are any."""
    running: np.ndarray | None = None
    strides: int = 0
    """How many captured strides it comes from."""

    @classmethod
    def plain(cls) -> Self:
        """Make the procedural gait that is used without captures."""
        steps, body_cycles = zip(*map(_plain, SPEEDS), strict=True)
        return cls(np.array(steps), np.array(body_cycles))

    @classmethod
    def of(cls, takes: Iterable[np.ndarray]) -> Self:
        """Fit a gait to clips of qpos [F, 36], which must include their mirror images."""
        velocity, step, body_cycle = extract_strides(takes)
        straight = np.abs(np.imag(velocity)) < 0.1 + 0.15 * np.abs(np.real(velocity))
        speed, step, body_cycle = np.real(velocity)[straight], step[straight], body_cycle[straight]
        mean = BODY_CYCLE.view(body_cycle, "mean")
        walking, running = (
            np.median(mean[chosen][:, _UPPER_BODY], 0) if chosen.sum() >= _MIN_STRIDES else None
            for chosen in ((speed > 0.3) & (speed <= TOP_WALK), speed > TOP_WALK + 0.3)
        )
        if walking is not None and running is not None:
            running[0] = walking[0]  # the gait adds a runner's lean
        mean[:, BODY["height"]] -= STANDING_HEIGHT
        mean[:, BODY["lean"]] -= 0.0 if walking is None else walking[0]
        mean[:, _UPPER_BODY[1:]] = 0  # a style's own

        plain = cls.plain()
        step = _fit_table(plain.step, speed, step)
        body_cycle = _fit_body_cycle(plain.body_cycle, speed, body_cycle)
        # A walk keeps a foot down, and the G1's feet are wider than a person's.
        shortest = np.where(SPEEDS <= TOP_WALK, 0.56, 0.27)[:, None]
        step[:, STEP["duty"]] = step[:, STEP["duty"]].clip(shortest, 0.72)
        step[:, STEP["cadence"]] = step[:, STEP["cadence"]].clip(0.55, 2.0)
        step[:, STEP["outward"]] = step[:, STEP["outward"]].clip(0.075, 0.2)
        step[:, STEP["lift"]] = np.maximum(step[:, STEP["lift"]], 0.022 * arch(KNOTS))
        return cls(step, body_cycle, walking, running, len(speed))

    def number(self, name: str, speed: np.ndarray) -> np.ndarray:
        """Interpolate one of `STEP`'s scalars at forward speeds [...] in m/s."""
        return np.interp(speed, SPEEDS, STEP.view(self.step, name))

    def curve(self, name: str, speed: np.ndarray, swing: np.ndarray | float) -> np.ndarray:
        """Interpolate one of `STEP`'s curves at speeds [...] and swing phases from 0 to 1."""
        (row, down), (column, across) = _bracket(SPEEDS, speed), _bracket(_SWING_SAMPLES, swing)
        table = self._curves[name]
        lower, upper = (
            table[each, column] + across * (table[each, column + 1] - table[each, column])
            for each in (row, row + 1)
        )
        return lower + down * (upper - lower)

    def body(self, speed: np.ndarray, phasors: np.ndarray) -> np.ndarray:
        """`BODY` [..., 23] at speeds [...]. A harmonic's phasor [..., 4] is exp(2πi·k·phase) in
        full stride, and 0 at rest."""
        terms = np.concatenate([np.ones((*speed.shape, 1)), np.real(phasors), np.imag(phasors)], -1)
        mixed = (_speed_weights(speed)[..., None] * terms[..., None, :]).reshape(speed.size, -1)
        return (mixed @ self.body_cycle.reshape(-1, BODY.width)).reshape(*speed.shape, -1)

    @cached_property
    def _curves(self) -> dict[str, np.ndarray]:
        """Resample the curves by splines. All but the pitch start and end with zero slope."""
        ends = dict.fromkeys(("progress", "bow", "twist", "lift"), "clamped") | {"pitch": "natural"}
        fine = {
            name: CubicSpline(KNOTS, STEP.view(self.step, name), 1, end)(_SWING_SAMPLES)
            for name, end in ends.items()
        }
        return fine | {"lift": np.maximum(fine["lift"], 0.0)}


def arch(swing: np.ndarray) -> np.ndarray:
    """A bump of height 1 over a swing from 0 to 1, with level ends."""
    return (4 * swing * (1 - swing)) ** 1.5


def _bracket(knots: np.ndarray, values: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The knot below each value, and the share of the way to the next."""
    place = np.interp(values, knots, np.arange(len(knots)))
    below = np.minimum(np.asarray(place).astype(int), len(knots) - 2)
    return below, place - below


def _speed_weights(speed: np.ndarray) -> np.ndarray:
    """The share [..., S] of each of `SPEEDS`."""
    places = np.arange(len(SPEEDS))
    return np.maximum(1 - np.abs(np.interp(speed, SPEEDS, places)[..., None] - places), 0.0)


def _fit_table(plain: np.ndarray, speed: np.ndarray, captured: np.ndarray) -> np.ndarray:
    """The plain table [S, C], moved by the median of how the nearest strides [N, C] differ from
    it. A speed without strides takes after its neighbours, and stepping on the spot stays plain."""
    shares = _speed_weights(speed)
    differences, nearest = captured - shares @ plain, shares.argmax(-1)
    known = (np.bincount(nearest, minlength=len(SPEEDS)) >= _MIN_STRIDES) | (SPEEDS == 0)
    medians = [
        np.median(differences[nearest == row], 0) if SPEEDS[row] else np.zeros(plain.shape[1])
        for row in np.flatnonzero(known)
    ]
    return plain + np.array([np.interp(SPEEDS, SPEEDS[known], c) for c in np.transpose(medians)]).T


def _fit_body_cycle(plain: np.ndarray, speed: np.ndarray, captured: np.ndarray) -> np.ndarray:
    """`_fit_table` for `BODY_CYCLE`. Waves that are a little out of step with each other partly
    cancel in a median, so each is given back the size that it has in the typical stride."""

    def sizes(body_cycle: np.ndarray) -> np.ndarray:
        cos, sin = np.moveaxis(BODY_CYCLE.view(body_cycle, "waves"), 1, 0)
        return np.hypot(cos, sin).reshape(len(body_cycle), len(HARMONICS) * BODY.width)

    table = _fit_table(plain, speed, captured)
    gain = _fit_table(sizes(plain), speed, sizes(captured)) / np.maximum(sizes(table), 1e-9)
    waves = BODY_CYCLE.view(table, "waves")
    waves *= gain.clip(1, 5).reshape(len(SPEEDS), 1, len(HARMONICS), -1)
    return table


def _plain(speed: np.float64) -> tuple[np.ndarray, np.ndarray]:
    pace, stride = np.abs(speed), np.clip(speed, -0.6, 1.2)
    step = STEP.pack(
        cadence=0.9 + 0.2 * pace,
        duty=np.interp(speed, [TOP_WALK, 2.2, 3.5], [0.6, 0.33, 0.27]),
        ahead=-0.03 * speed,
        outward=STANCE_HALF_WIDTH - 0.03 * np.minimum(pace, 1),
        toe_out=np.zeros(()),
        pitch=stride * np.polyval([2.4, -4.4, 1.2, 0.55], KNOTS),
        progress=KNOTS * KNOTS * (3 - 2 * KNOTS),
        bow=0 * KNOTS,
        twist=0 * KNOTS,
        lift=(0.035 + 0.015 * pace) * arch(KNOTS),
    )
    mean, waves = np.zeros(BODY.width), np.zeros((2, len(HARMONICS), BODY.width))
    (cos, cos_twice, *_), (sin, *_) = waves
    mean[BODY["height"]], mean[BODY["lean"]] = -0.02 * np.abs(stride), 0.03 * speed
    sin[BODY["sway"]], cos_twice[BODY["height"]] = 0.025 / (1 + pace), -0.008 * pace
    cos[BODY["yaw"]], BODY.view(cos, "waist")[0] = -0.04 * stride, 0.07 * stride
    BODY.view(cos, "arms")[:, [0, 3]] = stride * np.outer([1, -1], [0.25, 0.1])
    return step, BODY_CYCLE.pack(mean=mean, waves=waves)
