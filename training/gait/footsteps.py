"""Where a walker's pelvis and feet go, for many walkers at once.

The networks see four frames and a command, so what happens next depends on little else: any
state that those frames hide would be noise to them.

Ground points are complex numbers z + ix. Heading θ is then the direction exp(iθ), and dividing by
that gives a body's own axes: the real part forward, the imaginary part to its left.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from ...motion.features import FPS
from ...motion.geometry import smoothstep
from ...planner.path_following import rest_point
from .parameters import STANDING_HEIGHT, TOP_WALK, Gait, arch
from .strides import HARMONICS

SIDES = np.array([1.0, -1.0])
"""Left, right."""

TOP_FORWARD, _TOP_BACKWARD, _TOP_SIDEWAYS = 3.5, 1.0, 0.7  # m/s
# Each of these is given for ordinary steering, and for a full pivot.
_ACCELERATION = 3.5, 6.5  # m/s²
_LAG = 0.16, 0.07  # s in which the last of a change of velocity fades, by the factor e
_TURN_RATE = 3.5, 6.5  # rad/s
_SIDEWAYS_GAIN = 1.0, 1.7  # of the top speed sideways
_PLANT = 0.03  # m by which a pivot's feet land against each m/s² of its acceleration
_HIGH_STEP = 0.07  # m under a foot that turns on the spot or steps aside
_HEEL_ROCKS, _HEEL_RISES = 0.14, 0.78  # until and from these shares of a stance, as in captures
_APPROACH = 0.22  # s in which a walker closes on a goal, by the factor e
_AT_REST = np.array([0.5, 0.0])  # the feet's phases, as if the right had just landed
_MIN_WIDTH = 0.13  # m between the ankles
_TOE_IN = 0.55  # rad between the feet


@dataclass(frozen=True)
class WalkerTargets:
    """The velocity, heading and posture that each of W walkers is to reach."""

    velocity: np.ndarray
    """Complex m/s in the world, of any size. Exactly 0 means stop."""
    heading: np.ndarray
    """Not wrapped: the walker turns through the whole difference."""
    posture: np.ndarray
    """[W, P], which the walker eases into."""
    seconds: np.ndarray
    """The time within which a stop must be over."""
    goal: np.ndarray
    """Where a stop must leave the pelvis. NaN lets it end where it will."""

    @classmethod
    def to_stand(cls, posture: np.ndarray, seconds: float) -> Self:
        """Make targets to stand at heading 0 in `posture` [W, P] within `seconds`."""
        zeros = np.zeros(len(posture))
        return cls(zeros + 0j, zeros, posture, zeros + seconds, zeros + complex(np.nan))

    def where(self, chosen: np.ndarray, other: Self) -> Self:
        """Take these targets for the `chosen` [W] walkers, and `other` for the rest."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(np.where(chosen, ours.T, theirs.T).T for ours, theirs in pairs))


@dataclass(frozen=True)
class Track:
    """Walkers' pelvis and feet, in metres and radians, over any leading axes.

    Feet are [..., 2], left then right.
    """

    pelvis: np.ndarray
    heading: np.ndarray
    velocity: np.ndarray
    phasors: np.ndarray
    """[..., 4] where it is in its stride, as `Gait.body` takes it."""
    ankles: np.ndarray
    """Where they would be if the feet were flat."""
    foot_headings: np.ndarray
    lift: np.ndarray
    pitch: np.ndarray
    posture: np.ndarray
    push: np.ndarray
    """The acceleration of a pivot, which the body leans into. Complex m/s² in the world."""

    @classmethod
    def stack(cls, frames: list[Self]) -> Self:
        """Stack F tracks [W] into one [W, F]."""
        names = [field.name for field in fields(cls)]
        return cls(*(np.stack([getattr(frame, name) for frame in frames], 1) for name in names))

    def __getitem__(self, index: tuple[np.ndarray | slice, ...] | np.ndarray | slice) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    def holding(self, posture: np.ndarray) -> Self:
        """Return the same steps [W, F] in another posture [W, P]."""
        return replace(self, posture=np.broadcast_to(posture[:, None], self.posture.shape))


def _to_body_frame(ground: np.ndarray, heading: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of a ground vector that point forward and to the left."""
    own = ground * np.exp(-1j * heading)
    return np.real(own), np.imag(own)


def _feet_ahead(posture: np.ndarray) -> np.ndarray:
    """A crouch sits back behind its feet. A posture's first number is the pelvis's height."""
    return 0.3 * np.maximum(STANDING_HEIGHT - posture[:, 0], 0.0)


class Walkers:
    """Simulates W procedural walkers, who start standing at the origin with heading 0."""

    def __init__(self, gait: Gait, posture: np.ndarray) -> None:
        count, self._gait = len(posture), gait
        self.pelvis, self.velocity, self._setpoint, self._push = np.zeros((4, count), complex)
        # `_setpoint` is the smoothed target velocity; `_pace` above 1 speeds up a late stop.
        # `_pivot` rises from 0 to 1 when the walker is sent back the way it came.
        self.heading, self._turn_rate, self._pivot = np.zeros((3, count))
        self._posture = self._posture_goal = posture
        self._pace, self._pace_goal = np.ones((2, count))
        # Each foot's phase runs from one of its landings to the next.
        self._phase = np.tile(_AT_REST, (count, 1))
        self._duty = gait.number("duty", np.zeros((count, 2)))  # the phases at which they lift off
        self._phasors = np.zeros((count, len(HARMONICS)), complex)
        # Feet are (ankle, heading) pairs, as they were last put down.
        self._feet = np.zeros((count, 2, 2), complex)
        self._feet[..., 0] = self._stance(posture)[0]
        self._footfalls, self._ankles = self._feet.copy(), self._feet[..., 0]
        # From 0 to 1: how much of a step each foot is about to take, and has just taken.
        self._stepping, self._landed, self._foot_headings = np.zeros((3, count, 2))

    @property
    def rest_point(self) -> np.ndarray:
        """Where each pelvis [W] would come to rest if told to stop now."""
        return rest_point(self.pelvis, self.velocity)

    def receive(self, orders: WalkerTargets, chosen: np.ndarray) -> None:
        """Start new `orders` for the `chosen` [W] walkers. A stop that lacks time is sped up."""
        speed, way = np.abs(self.velocity), np.nan_to_num(np.abs(orders.goal - self.rest_point))
        braking = 0.1 * speed + 0.1 * np.minimum(speed, TOP_WALK) ** 2  # a runner brakes harder
        needed = 1.3 + 0.2 * np.abs(orders.heading - self.heading) + braking + way
        hurry = np.where(orders.velocity == 0, np.maximum(needed / orders.seconds, 1.0), 1.0)
        self._pace_goal = np.where(chosen, hurry, self._pace_goal)

    def advance(self, orders: WalkerTargets) -> Track:
        """Advance by one frame at 30 FPS, and return it as a track [W]."""
        self._pace = self._pace + 0.5 * (self._pace_goal - self._pace)
        seconds = self._pace / FPS

        def ease(lag: float | np.ndarray) -> np.ndarray:
            return -np.expm1(-seconds / lag)

        self._update_pivot(orders, ease(0.03), ease(0.12))
        wanted = self._limit_speed(self._goal_velocity(orders))
        self._setpoint = self._setpoint + ease(0.05) * (wanted - self._setpoint)
        change = self._setpoint - self.velocity
        lag = np.hypot(self._by_pivot(_LAG), np.abs(change) / self._by_pivot(_ACCELERATION))
        push = np.maximum(self._pivot, self._running) * change / lag
        self._push = self._push + ease(0.1) * (push - self._push)
        self.velocity = self.velocity + ease(lag) * change
        self.pelvis = self.pelvis + self.velocity / FPS
        top_rate = self._by_pivot(_TURN_RATE)
        rate = top_rate * np.tanh((orders.heading - self.heading) / (0.16 * top_rate))
        # The hips twist only so far ahead of the feet, and least past the one inside the turn.
        way = np.sign(rate)[:, None]
        twist = way * (self.heading[:, None] - self._foot_headings + 0.2 * SIDES)
        rate *= 1 - smoothstep(np.maximum(*twist.T), 0.45, 1.0)
        # A runner faces the way it goes, and so takes a corner in an arc.
        skid = way[:, 0] * -np.angle(self.velocity * np.exp(-1j * self.heading))
        rate *= 1 - self._running * smoothstep(skid, 0.2, 0.6)
        self._turn_rate = self._turn_rate + ease(0.05) * (rate - self._turn_rate)
        self.heading = self.heading + seconds * self._turn_rate
        blend = ease(0.11)[:, None]
        self._posture_goal = self._posture_goal + blend * (orders.posture - self._posture_goal)
        self._posture = self._posture + blend * (self._posture_goal - self._posture)

        speed = _to_body_frame(self.velocity, self.heading)[0][:, None]
        cadence, duty = self._cadence(orders) * self._pace, self._next_duty(speed)
        # A foot that is in the air keeps its timing, whatever the speed does meanwhile.
        planted = self._phase < self._duty
        self._duty = np.where(planted, np.maximum(duty, self._phase), self._duty)
        self._advance_phase(cadence / FPS)
        self._plan_footfalls(orders, cadence, lag / self._pace, duty)
        return self._place_feet(speed, ease(0.06)[:, None])

    @property
    def _running(self) -> np.ndarray:
        return smoothstep(np.abs(self.velocity), TOP_WALK, TOP_WALK + 0.7)

    def _by_pivot(self, values: tuple[float, float]) -> np.ndarray:
        return np.interp(self._pivot, (0, 1), values)

    def _update_pivot(self, orders: WalkerTargets, rise: np.ndarray, fall: np.ndarray) -> None:
        """A pivot begins when the velocity and the command oppose each other at a walking speed or
        more. It lasts while much of the change is left; the lean shows the networks that it does.
        """
        speed, wanted = np.abs(self.velocity), np.abs(orders.velocity)
        opposed = -np.real(self.velocity * orders.velocity.conj()) / (speed * wanted + 1e-9)
        begins = smoothstep(opposed, 0.3, 0.85) * smoothstep(np.minimum(speed, wanted), 0.45, 0.9)
        begins = np.where(wanted == 0, 0.7 * smoothstep(speed, TOP_WALK, 2.5), begins)
        left = np.abs(orders.velocity - self.velocity)
        ends = 1 - smoothstep(left, 0.0, 0.4) * smoothstep(np.maximum(speed, wanted), 0.45, 0.9)
        self._pivot = self._pivot * (1 - fall * np.maximum(ends, 0.03))
        self._pivot = self._pivot + rise * np.maximum(begins - self._pivot, 0.0)

    def _goal_velocity(self, orders: WalkerTargets) -> np.ndarray:
        closing = (orders.goal - self.pelvis) * self._pace / _APPROACH - self.velocity
        top = np.maximum(0.55 * self._pace, 0.9 * np.abs(self.velocity))
        closing = np.nan_to_num(closing)
        return orders.velocity + closing / np.maximum(np.abs(closing) / top, 1.0)

    def _limit_speed(self, velocity: np.ndarray) -> np.ndarray:
        forward, left = _to_body_frame(velocity, self.heading)
        top = np.where(forward > 0, TOP_FORWARD, _TOP_BACKWARD)
        sideways = _TOP_SIDEWAYS * self._by_pivot(_SIDEWAYS_GAIN)
        return velocity / np.maximum(np.hypot(forward / top, left / sideways), 1.0)

    def _cadence(self, orders: WalkerTargets) -> np.ndarray:
        """Strides a second: the gait's own in a steady walk, and brisk in any manoeuvre."""
        forward, left = _to_body_frame(self.velocity, self.heading)
        speed = np.maximum(np.abs(self.velocity), np.abs(self._setpoint))
        brisk = 0.9 + 0.25 * speed + 0.45 * np.abs(left) + 0.1 * np.abs(self._turn_rate)
        change = 0.7 * np.abs(orders.heading - self.heading) + 2 * np.abs(
            self._setpoint - self.velocity
        )
        steady = self._gait.number("cadence", forward)
        walking = steady + smoothstep(change + 3 * np.abs(left), 0.4, 1.4) * np.maximum(
            brisk - steady, 0
        )
        cadence = np.minimum(np.where(orders.velocity == 0, np.maximum(brisk, 1.3), walking), 2.0)
        # In a pivot, a foot that is left too far behind or aside hurries the steps.
        ahead, aside = _to_body_frame(self._ankles - self.pelvis[:, None], self.heading[:, None])
        stretch = np.hypot(ahead / np.where(ahead > 0, 0.33, 0.5), aside / 0.3).max(-1)
        hurry = self._pivot * (1 - self._running) * smoothstep(stretch, 0.9, 1.3)
        return cadence * (1 + 0.5 * hurry)

    def _next_duty(self, forward: np.ndarray) -> np.ndarray:
        """The share [W, 1] of a stride for which a foot stays down. A run's is short, whichever way
        the walker faces, and a pivot has no time on both feet."""
        running = self._gait.number("duty", np.abs(self.velocity)[:, None])
        duty = np.minimum(self._gait.number("duty", forward), running)
        return duty - self._pivot[:, None] * np.maximum(duty - 0.5, 0.0)

    def _advance_phase(self, strides: np.ndarray) -> None:
        """Advance the gait phase by `strides`, and plant the feet whose swing ends."""
        self._phase = self._phase + strides[:, None]
        self._phasors = self._phasors * np.exp(2j * np.pi * HARMONICS * strides[:, None])
        done = self._phase >= 1
        self._feet = self._feet + done[..., None] * self._step(self._feet, self._footfalls)[0]
        self._footfalls = np.where(done[..., None], self._feet, self._footfalls)
        self._landed = np.where(done, self._stepping, self._landed)
        self._phase = self._phase - done

    @staticmethod
    def _step(foot: np.ndarray, aim: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The step from `foot`, and how far it is taken (0 to 1): tiny ones are left out."""
        step = aim - foot
        size = smoothstep(np.hypot(np.abs(step[..., 0]), 0.2 * np.abs(step[..., 1])), 0.02, 0.045)
        return step * size[..., None], size

    def _swing(self) -> np.ndarray:
        return np.maximum(self._phase - self._duty, 0.0) / (1 - self._duty)

    def _stance(self, posture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the feet [W, 2] belong under the pelvis, in its axes, and how they are turned."""
        forward, left = _to_body_frame(self._setpoint[:, None], self.heading[:, None])
        ahead, outward, toe_out = (
            self._gait.number(name, forward) for name in ("ahead", "outward", "toe_out")
        )
        width = outward + 0.04 * np.abs(left)
        return _feet_ahead(posture)[:, None] + ahead + 1j * width * SIDES, toe_out * SIDES

    def _plan_footfalls(
        self, orders: WalkerTargets, cadence: np.ndarray, lag: np.ndarray, duty: np.ndarray
    ) -> None:
        """Aim each foot under where the pelvis will be halfway through its next stance."""
        stopping, lag = orders.velocity == 0, lag[:, None]
        halting = (stopping & np.isnan(orders.goal))[:, None]
        ahead = (1 - self._phase + np.where(halting, 0.6, duty / 2)) / cadence[:, None]
        settling = -lag * np.expm1(-ahead / lag) * (self.velocity - self._setpoint)[:, None]
        way = ahead * self._setpoint[:, None] + settling
        # A pivot's feet are planted against the acceleration that there will be by then.
        to_come = (self._setpoint - self.velocity)[:, None] / lag * np.exp(-0.5 * ahead / lag)
        way = way - _PLANT * self._pivot[:, None] * to_come
        to_goal = (orders.goal - self.pelvis)[:, None]
        # Near a goal the desired velocity fades, and the feet go straight to where they will stay.
        way = np.where(np.abs(to_goal) < np.abs(way) + 0.12, to_goal, way)
        reach = np.minimum(ahead * (self._by_pivot(_TURN_RATE) * self._pace)[:, None], 1.6)
        turn = np.clip((orders.heading - self.heading)[:, None], -reach, reach)
        first = self._phase >= 0.5  # this foot lands before the other
        other = np.where(first[..., None], self._feet[:, ::-1], self._footfalls[:, ::-1])
        # The foot on the inside of a turn opens the way, so that the toes never meet.
        headings = self.heading[:, None] + turn
        headings = headings + SIDES * np.maximum(
            SIDES * (other[..., 1].real - headings) - _TOE_IN, 0
        )
        stance, toe_out = self._stance(orders.posture)
        places = self.pelvis[:, None] + way + stance * np.exp(1j * headings)
        aims = np.stack([places, headings + toe_out], -1)

        # A walker at rest shows no phase, so it always starts with the left foot.
        swing = self._swing()
        busy = (self._step(self._feet, aims)[1] > 0) | (self._landed * (self._phase < 0.12) > 0.01)
        busy |= (swing > 0) & (self._step(self._feet, self._footfalls)[1] > 0)
        resting = stopping & ~busy.any(-1)
        self._phase[resting], self._landed[resting], swing[resting] = _AT_REST, 0, 0

        outward = 1j * SIDES * np.exp(0.5j * np.real(aims[..., 1] + other[..., 1]))
        gap = ((places - other[..., 0]) / outward).real
        aims[..., 0] += outward * np.maximum(_MIN_WIDTH - gap, 0.0)
        # A foot's target freezes as it is about to land.
        freedom = np.where(swing > 0, 0.5 * (1 - smoothstep(swing, 0.4, 0.9)), 1.0)
        self._footfalls = self._footfalls + freedom[..., None] * (aims - self._footfalls)

    def _place_feet(self, speed: np.ndarray, rate: np.ndarray) -> Track:
        gait, swing, stance = self._gait, self._swing(), self._phase / self._duty
        step, size = self._step(self._feet, self._footfalls)
        feet = self._feet + gait.curve("progress", speed, swing)[..., None] * step
        self._ankles, self._foot_headings = feet[..., 0], np.real(feet[..., 1])
        bow, twist = (SIDES * size * gait.curve(name, speed, swing) for name in ("bow", "twist"))
        self._stepping = self._stepping + rate * (size - self._stepping)
        rising = np.clip((stance - _HEEL_RISES) / (1 - _HEEL_RISES), 0, 1) ** 2
        rocking = np.maximum(1 - stance / _HEEL_ROCKS, 0) ** 2
        pitch = self._stepping * rising * gait.curve("pitch", speed, swing)
        pitch += self._landed * rocking * gait.curve("pitch", speed, 1.0)

        aside = np.hypot(
            _to_body_frame(step[..., 0], self.heading[:, None])[1], 0.2 * np.real(step[..., 1])
        )
        high = smoothstep(aside, 0.04, 0.2) * (1 - smoothstep(np.abs(speed), 0.2, 0.7))
        lift = gait.curve("lift", speed, swing)
        lift = lift + high * np.maximum(_HIGH_STEP * arch(swing) - lift, 0.0)

        # A swinging foot goes round the other, and not through it.
        outward = 1j * SIDES * np.exp(1j * self.heading)[:, None]
        apart = (feet[..., 0] - feet[:, ::-1, 0]) / outward
        passing = size * np.sqrt(arch(swing)) * np.exp(-((apart.imag / 0.3) ** 2))
        detour = outward * passing * np.clip(_MIN_WIDTH + 0.02 - apart.real, 0.0, 0.2)

        striding = (self._stepping * (self._phase >= 0.5)).sum(-1, keepdims=True)
        beat = striding * np.exp(2j * np.pi * HARMONICS * self._phase[:, :1])
        self._phasors = self._phasors + rate * (beat - self._phasors)
        return Track(
            self.pelvis,
            self.heading,
            self.velocity,
            self._phasors,
            feet[..., 0] + detour + 1j * bow * np.exp(1j * self.heading)[:, None],
            self._foot_headings + twist,
            size * lift,
            pitch,
            self._posture,
            self._push,
        )
