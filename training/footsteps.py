"""Where a walker's pelvis and feet go, for many walkers at once.

The networks see four frames and a command, so what happens next depends on little else: any
state that those frames hide would be noise to them.

Ground points are complex numbers z + ix. Heading θ is then the direction exp(iθ), and dividing by
that gives a body's own axes: the real part forward, the imaginary part to its left.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ..motion.features import FPS

SIDES = np.array([1.0, -1.0])
"""Left, right."""
STANCE_HALF_WIDTH = 0.1185  # m: the legs hang straight down

_TOP_FORWARD, _TOP_BACKWARD, _TOP_SIDEWAYS = 1.6, 1.0, 0.7  # m/s
_ACCELERATION = 3.5  # m/s²
_TURN_RATE = 3.5  # rad/s
_DOUBLE_SUPPORT = 0.2  # of a step
_NARROWEST = 0.13  # m between the ankles
_TOE_IN = 0.55  # rad between the feet


@dataclass(frozen=True)
class Orders:
    """What each walker [W] is told to do."""

    velocity: np.ndarray
    """Complex m/s in the world, of any size. Exactly 0 means stop."""
    heading: np.ndarray
    """Not wrapped: the walker turns through the whole difference."""
    posture: np.ndarray
    """[W, P], which the walker eases into."""
    seconds: np.ndarray
    """The time within which a stop must be over."""

    def where(self, chosen: np.ndarray, other: Self) -> Self:
        """These orders for the `chosen` walkers, and `other` for the rest."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.where(chosen, ours.T, theirs.T).T for ours, theirs in pairs))


@dataclass(frozen=True)
class Track:
    """Walkers over any leading axes. Feet are [..., 2], left then right."""

    pelvis: np.ndarray
    heading: np.ndarray
    velocity: np.ndarray
    sway: np.ndarray
    """Metres to the left of `pelvis`, toward the foot that bears the weight."""
    ankles: np.ndarray
    foot_headings: np.ndarray
    lift: np.ndarray
    landing: np.ndarray
    """From 0 to 1 through a swing, and back to 0 as the sole comes down."""
    posture: np.ndarray

    @classmethod
    def stack(cls, frames: list[Self]) -> Self:
        """[W, F] from F tracks [W]."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.stack([getattr(frame, name) for frame in frames], 1) for name in names))

    def __getitem__(self, index: tuple[np.ndarray | slice, ...] | np.ndarray | slice) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    def holding(self, posture: np.ndarray) -> Self:
        """The same steps [W, F] in another posture [W, P]."""
        return replace(self, posture=np.broadcast_to(posture[:, None], self.posture.shape))


def smoothstep(value: np.ndarray, low: float = 0.0, high: float = 1.0) -> np.ndarray:
    fraction = np.clip((value - low) / (high - low), 0.0, 1.0)
    return fraction * fraction * (3 - 2 * fraction)


def _in_own_axes(ground: np.ndarray, heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of a ground vector that point forward and to the left."""
    own = ground * np.exp(-1j * heading)
    return np.real(own), np.imag(own)


def _feet_ahead(posture: np.ndarray) -> np.ndarray:
    """A crouch sits back behind its feet. A posture's first number is the pelvis's height."""
    return 0.3 * np.maximum(0.776 - posture[:, 0], 0.0)


class Walkers:
    """W walkers, who start standing at the origin with heading 0."""

    def __init__(self, posture: np.ndarray) -> None:
        count = len(posture)
        self._everyone = np.arange(count)
        self.pelvis, self.velocity, self._wish = np.zeros((3, count), complex)
        self.heading, self._turn_rate, self._sway, self._progress = np.zeros((4, count))
        self._posture = self._posture_wish = posture
        self._pace, self._hurry = np.ones((2, count))
        # Feet are (ankle, heading) pairs, as they were last put down.
        self._feet = np.zeros((count, 2, 2), complex)
        self._feet[..., 0] = _feet_ahead(posture)[:, None] + 1j * STANCE_HALF_WIDTH * SIDES
        self._swinging = np.zeros(count, int)
        self._aim = self._feet[:, 0].copy()
        self._landed, self._foot_headings = np.zeros(count), np.zeros((count, 2))

    def receive(self, orders: Orders, chosen: np.ndarray) -> None:
        """Tell the `chosen` walkers that `orders` are new. A stop that lacks time is hurried."""
        needed = 1.25 + 0.2 * np.abs(orders.heading - self.heading) + 0.1 * np.abs(self.velocity)
        hurry = np.where(orders.velocity == 0, np.maximum(needed / orders.seconds, 1.0), 1.0)
        self._hurry = np.where(chosen, hurry, self._hurry)

    def advance(self, orders: Orders) -> Track:
        """The next frame."""
        self._pace = self._pace + 0.5 * (self._hurry - self._pace)
        seconds = self._pace / FPS

        def ease(lag: float | np.ndarray) -> np.ndarray:
            return -np.expm1(-seconds / lag)

        wanted = self._within_reach(orders.velocity, self.heading)
        self._wish = self._wish + ease(0.05) * (wanted - self._wish)
        lag = np.hypot(0.16, np.abs(self._wish - self.velocity) / _ACCELERATION)
        self.velocity = self.velocity + ease(lag) * (self._wish - self.velocity)
        self.pelvis = self.pelvis + seconds * self.velocity
        rate = _TURN_RATE * np.tanh((orders.heading - self.heading) / (0.16 * _TURN_RATE))
        # The hips twist only so far ahead of the feet, and least past the one inside the turn.
        way = np.sign(rate)[:, None]
        twist = way * (self.heading[:, None] - self._foot_headings + 0.2 * SIDES)
        rate *= 1 - smoothstep(np.maximum(*twist.T), 0.45, 1.0)
        self._turn_rate = self._turn_rate + ease(0.05) * (rate - self._turn_rate)
        self.heading = self.heading + seconds * self._turn_rate
        blend = ease(0.11)[:, None]
        self._posture_wish = self._posture_wish + blend * (orders.posture - self._posture_wish)
        self._posture = self._posture + blend * (self._posture_wish - self._posture)

        cadence = self._cadence(orders)
        self._tick(2 * cadence * seconds)
        swing = np.maximum(self._progress - _DOUBLE_SUPPORT, 0.0) / (1 - _DOUBLE_SUPPORT)
        self._take_aim(orders, cadence, lag, swing)
        return self._place_feet(swing, ease(0.06))

    @property
    def _moving(self) -> tuple[np.ndarray, np.ndarray]:
        """The index of the foot whose turn it is."""
        return self._everyone, self._swinging

    @staticmethod
    def _within_reach(velocity: np.ndarray, heading: np.ndarray) -> np.ndarray:
        forward, left = _in_own_axes(velocity, heading)
        top = np.where(forward > 0, _TOP_FORWARD, _TOP_BACKWARD)
        return velocity / np.maximum(np.hypot(forward / top, left / _TOP_SIDEWAYS), 1.0)

    def _cadence(self, orders: Orders) -> np.ndarray:
        """Strides of both feet a second."""
        speed = np.maximum(np.abs(self.velocity), np.abs(self._wish))
        sideways = np.abs(_in_own_axes(self.velocity, self.heading)[1])
        walking = 0.9 + 0.3 * speed + 0.45 * sideways + 0.1 * np.abs(self._turn_rate)
        return np.where(orders.velocity == 0, np.maximum(walking, 1.3), walking)

    def _tick(self, steps: np.ndarray) -> None:
        """Run the clock on, and change feet where a step ends."""
        self._progress = self._progress + steps
        done = self._progress >= 1
        step, size = self._step(self._feet[self._moving], self._aim)
        self._feet[self._moving] += done[:, None] * step
        self._landed = np.where(done, size, self._landed)
        self._progress, self._swinging = self._progress - done, self._swinging ^ done

    @staticmethod
    def _step(foot: np.ndarray, aim: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step from `foot`, and how far it is taken (0 to 1): tiny ones are left out."""
        step = aim - foot
        size = smoothstep(np.hypot(np.abs(step[..., 0]), 0.2 * np.abs(step[..., 1])), 0.02, 0.045)
        return step * size[..., None], size

    def _take_aim(
        self, orders: Orders, cadence: np.ndarray, lag: np.ndarray, swing: np.ndarray
    ) -> None:
        """Aim the swinging foot under where the pelvis will be halfway through its stance."""
        stopping = orders.velocity == 0
        ahead = (0.5 * (1 - self._progress) + np.where(stopping, 0.6, 0.25)) / cadence
        settling = -lag * np.expm1(-ahead / lag) * (self.velocity - self._wish)
        pelvis = self.pelvis + ahead * self._wish + settling
        turn = (orders.heading - self.heading)[:, None]
        reach = np.minimum(_TURN_RATE * ahead, 1.6)[:, None]
        headings = self.heading[:, None] + np.clip(turn, -reach, reach)
        # The foot on the inside of a turn opens the way, so that the toes never meet.
        toe_in = SIDES * (np.real(self._feet[:, ::-1, 1]) - headings)
        headings = headings + SIDES * np.maximum(toe_in - _TOE_IN, 0.0)
        forward, sideways = np.abs(_in_own_axes(self._wish, self.heading))
        width = STANCE_HALF_WIDTH - 0.03 * smoothstep(forward) + 0.04 * sideways
        stance = _feet_ahead(orders.posture)[:, None] + 1j * width[:, None] * SIDES
        aims = np.stack([pelvis[:, None] + stance * np.exp(1j * headings), headings], -1)

        # A walker at rest shows no phase, so it always starts with the left foot.
        left, right = self._step(self._feet, aims)[1].T
        resting = stopping & (left == 0) & (right == 0)
        resting &= (swing == 0) | (self._step(self._feet[self._moving], self._aim)[1] == 0)
        self._progress[resting] = self._swinging[resting] = self._landed[resting] = 0
        swing[resting] = 0

        aim = aims[self._moving]
        other = self._feet[self._everyone, 1 - self._swinging]
        outward = 1j * SIDES[self._swinging] * np.exp(0.5j * np.real(aim[:, 1] + other[:, 1]))
        gap = ((aim[:, 0] - other[:, 0]) / outward).real
        aim[:, 0] += outward * np.maximum(_NARROWEST - gap, 0.0)
        # A foot about to land no longer changes its mind.
        freedom = np.where(swing > 0, 0.5 * (1 - smoothstep(swing, 0.4, 0.9)), 1.0)
        self._aim = self._aim + freedom[:, None] * (aim - self._aim)

    def _place_feet(self, swing: np.ndarray, sway_rate: np.ndarray) -> Track:
        moving = self._moving
        step, size = self._step(self._feet[moving], self._aim)
        feet = self._feet.copy()
        feet[moving] += smoothstep(swing)[:, None] * step
        self._foot_headings = np.real(feet[..., 1])
        lift = np.zeros((len(swing), 2))
        height = size * (0.035 + 0.04 * smoothstep(np.abs(step[:, 0]), 0.0, 0.6))
        lift[moving] = height * (4 * swing * (1 - swing)) ** 1.5
        down = self._landed * (1 - smoothstep(self._progress, 0.0, 1.5 * _DOUBLE_SUPPORT))
        landing = np.stack([down, down], -1)
        landing[moving] = size * smoothstep(swing)
        sway = -SIDES[self._swinging] * size * np.sin(np.pi * self._progress)
        sway *= 0.03 / (1 + np.abs(self.velocity))
        self._sway = self._sway + sway_rate * (sway - self._sway)
        return Track(
            self.pelvis,
            self.heading,
            self.velocity,
            self._sway,
            feet[..., 0],
            self._foot_headings,
            lift,
            landing,
            self._posture,
        )
