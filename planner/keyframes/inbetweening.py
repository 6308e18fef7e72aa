"""Motion through any number of keyframes.

Up to each key that has a pose, the robot is steered along the keys that have none, on time; the
last second or two is the networks' answer to a sparse request. What is missed is spread out, so
every key is hit.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core import InputError
from ...inference import FRAMES_PER_TOKEN, MAX_TOKENS, MIN_TOKENS
from ...motion import Clip, g1
from ...motion.features import FPS
from ...motion.geometry import heading_to_xz, qpos_curves, rotations, smoothstep
from ...motion.physics import clear_qpos, lowest_point, self_overlap
from ...styles import IDLE, KEY_FRAMES, MAX_SPEED, StyleLibrary, turned_on_the_spot
from ..command import Command, checked_seed, is_number
from ..corrections import within_limits
from ..engine import Steps
from ..neural import gaps
from ..neural.engine import NeuralEngine
from ..neural.gaps import Gap, Key
from ..neural.subgoals import root_motion
from ..neural.warping import blend_from_context, lock_feet_between, warp_to_endpoints
from ..plan import contacts_of
from ..playback import MAX_FRAMES, Segment
from ..state import AgentState
from . import interpolation
from .interpolation import ON_THE_SPOT, STANDING_SPEED
from .keyframe import Keyframe, check_feasible

# Lengths in frames, with their context.
_LONGEST_REQUEST = FRAMES_PER_TOKEN * MAX_TOKENS + 2
_SHORTEST_REQUEST = 16  # fewer hold no step, and are a curve between their ends
_USUAL_BRIDGE, _SHORTEST_BRIDGE = 48, 28  # of the request that ends on a pose, after steering

_REPLAN_FRAMES = 8
_LAG, _AHEAD = 0.25, 0.7  # s in which a walker takes up a speed, and in which it is to be on time
_ONE_REQUEST = 1.2  # m; for a nearer key without a time, the networks choose the time
_MAX_MISS = 0.3  # m that may be spread out, and a quarter as much again for each second
_KEY_OVERLAP = 0.01  # m by which a key may pass through itself or the floor
_UPPER_BODY = slice(19, None)  # the waist and the arms


@dataclass(frozen=True)
class InbetweenOptions:
    """The arguments of `Planner.inbetween`, and a limit on the motion's length."""

    style: str = "walk"
    seed: int = 0
    foot_lock: bool = True
    world_scale: float = 1.0
    max_frames: int = MAX_FRAMES
    context: np.ndarray | None = None
    """qpos [4, 36] for the first frames, in place of standing at the origin."""

    def check(self, styles: StyleLibrary) -> None:
        """Raise `InputError` for a bad seed or scale, or a style that is unknown or idle."""
        checked_seed(self.seed)
        if not (is_number(self.world_scale) and 0 < self.world_scale < math.inf):
            raise InputError(f"world_scale must be above 0, not {self.world_scale!r:.80}.")
        if styles[self.style].name == IDLE:
            raise InputError("The style idle stands still. Choose another to walk between keys in.")


@dataclass(frozen=True)
class Inbetween:
    """Motion through keys."""

    clip: Clip
    frames: list[int]
    """The frame of each key."""
    misses: list[float]
    """Metres by which the root missed each key, before that was spread out."""


def inbetween_keyframes(
    keyframes: Sequence[Keyframe], styles: StyleLibrary, options: InbetweenOptions
) -> Steps[Inbetween]:
    """Motion that hits every key. Without one at frame 0, it starts standing at the origin.

    Raises `InputError`, which names the key, if one is impossible or out of the model's reach.
    """
    options.check(styles)
    waiting = [each.scaled(1 / options.world_scale) for each in keyframes]
    check_feasible(
        waiting, styles[IDLE].qpos[-1] if options.context is None else options.context[0]
    )
    waiting = [*map(_with_clear_pose, waiting)] if options.foot_lock else waiting
    _check_length(max(each.frame or 0 for each in waiting), options.max_frames)
    motion = _MotionBuilder(NeuralEngine(styles), options)
    motion.begin(waiting)
    while waiting:
        timed = yield from motion.assign_frames(_next_group(waiting))
        _check_length(timed[-1][0], options.max_frames)
        yield from motion.go_through(timed)
    return motion.finished()


def _with_clear_pose(keyframe: Keyframe) -> Keyframe:
    """A pose that passes through itself or the floor gives way. Any other is kept exactly."""
    pose = keyframe.key.pose
    if pose is None or max(self_overlap(pose).depth, -lowest_point(pose).height) < _KEY_OVERLAP:
        return keyframe
    return replace(keyframe, key=replace(keyframe.key, pose=clear_qpos([pose], fps=FPS)[0]))


def _check_length(last: int, max_frames: int) -> None:
    if last >= max_frames:
        raise InputError(f"The motion may last {max_frames // FPS} s, not {last / FPS:.1f}.")


def _next_group(waiting: list[Keyframe]) -> list[Keyframe]:
    """Take the keys up to the next that has a pose, and up to three posed ones right after it."""
    count = next(
        (n for n, each in enumerate(waiting, 1) if each.key.pose is not None), len(waiting)
    )
    for before, after in zip(waiting[count - 1 : count + 2], waiting[count:], strict=False):
        if before.frame is None or after.frame != before.frame + 1 or after.key.pose is None:
            break
        count += 1
    timed, waiting[:count] = waiting[:count], []
    return timed


def _with_inherited_place(passed: list[Key], key: Key, pose: np.ndarray) -> Key:
    """`key` with the place of the keys before it, if it has none, and their last heading, if it has
    none and goes nowhere from there. `pose` is where the robot is."""
    places = [each.position for each in passed if each.position]
    if key.position is None and places:
        key = replace(key, position=places[-1])
    here = places[-1] if places else pose[g1.ROOT_GROUND]
    if passed and key.heading is None and math.dist(key.position or here, here) < ON_THE_SPOT:
        key = replace(key, heading=passed[-1].heading)
    return key


TimedKeys = list[tuple[int, Key]]


class _MotionBuilder:
    """The frames so far. Three extrapolated ones come first, so that there is always a context."""

    def __init__(self, engine: NeuralEngine, options: InbetweenOptions) -> None:
        self._engine, self._styles, self._options = engine, engine.library, options
        self._state = AgentState.initial(
            engine.standing, seed=options.seed, foot_lock=options.foot_lock
        )
        self._posed: dict[int, np.ndarray] = {}
        """The poses that keys gave, by frame."""
        self._qpos: list[np.ndarray] = []
        self._contacts: list[np.ndarray] = []
        self._frames: list[int] = []
        self._misses: list[float] = []

    @property
    def _now(self) -> int:
        """The number of the last frame."""
        return len(self._qpos) - KEY_FRAMES

    @property
    def _context(self) -> np.ndarray:
        return np.array(self._qpos[-KEY_FRAMES:])

    def begin(self, waiting: list[Keyframe]) -> None:
        """Take the keys of the first frames: one at frame 0, and the posed ones that follow it."""
        context = self._options.context
        rows = [self._styles[IDLE].qpos[-1]] if context is None else [*context]
        for frame, each in enumerate(list(waiting) if context is None else []):
            if each.frame != frame or (frame and each.key.pose is None):
                break
            rows[frame:] = Gap(np.tile(rows[-1], (KEY_FRAMES, 1)), [waiting.pop(0).key]).ends()
            self._frames.append(frame)
            self._misses.append(0.0)
        drift = qpos_curves.difference(rows[1], rows[0]) if rows[1:] else np.zeros(g1.QPOS_WIDTH)
        lead = qpos_curves.normalized(rows[0] + np.arange(1 - KEY_FRAMES, 0)[:, None] * drift)
        self._qpos, self._posed = [*lead, *rows], dict(enumerate(rows))
        self._contacts = list(contacts_of(np.array(self._qpos)))

    def assign_frames(self, keyframes: list[Keyframe]) -> Steps[TimedKeys]:
        """With a frame for each key that has none: a walk at the style's pace, or for a pose
        nearby as long as the networks choose."""
        timed, frame, place = [], self._now, self._context[-1, g1.ROOT_GROUND]
        for number, each in enumerate(keyframes, len(self._frames) + 1):
            key, way = each.key, math.dist(place, each.key.position or place)
            if each.frame is not None and each.frame <= frame:
                raise InputError(
                    f"Key {number} is at frame {each.frame}, but the ones before last to {frame}."
                )
            if each.frame is not None:
                frame = each.frame
            elif not timed and key.pose is not None and way < _ONE_REQUEST:
                response = yield gaps.build_request([Gap(self._context, [key])])
                frame += FRAMES_PER_TOKEN * int(response["tokens"][0]) - KEY_FRAMES
            else:
                settling = 0.7 if key.pose is not None or not (way and timed) else 0.2
                frame += round(
                    FPS * (way / (self._styles[self._options.style].speed or 1.0) + settling)
                )
            timed.append((frame, key))
            place = key.position or place
        return timed

    def go_through(self, timed: TimedKeys) -> Steps[None]:
        """Append the motion through a group of keys: those without a pose, then those with."""
        start, end = self._now, timed[-1][0]
        posed = [key for _, key in timed if key.pose is not None]
        passing = timed[: len(timed) - len(posed)]
        fits_one_request = end - start + KEY_FRAMES <= _LONGEST_REQUEST
        until = start if fits_one_request else end + KEY_FRAMES - _USUAL_BRIDGE
        if passing:
            until = max(until, min(passing[-1][0], end - _SHORTEST_BRIDGE))
        missed = None if passing else (yield from self._stay_on_the_spot(posed, until, end))
        if missed is None:
            yield from self._steer(timed, until if posed else end)
            if posed:
                passed = [key for _, key in passing]
                posed[0] = _with_inherited_place(passed, posed[0], self._context[-1])
            missed = (yield from self._bridge(posed, end)) if posed else 0.0
        self._posed |= {f: self._qpos[f + KEY_FRAMES - 1] for f, _ in timed[len(passing) :]}
        misses = self._warp_onto(start, passing, end - len(posed) + 1 if posed else None)
        for (frame, _), miss in zip(timed, misses + [missed] * len(posed), strict=True):
            self._frames.append(frame)
            self._misses.append(miss)
            if miss > _MAX_MISS * (1 + (frame - start) / FPS / 4):
                raise InputError(
                    f"Key {len(self._frames)}, at frame {frame}, is out of this model's reach: it "
                    f"gets no nearer than {miss:.2f} m in that time. Give it more, or move the key."
                )

    def finished(self) -> Inbetween:
        qpos, contacts = (np.array(rows[KEY_FRAMES - 1 :]) for rows in (self._qpos, self._contacts))
        if self._options.foot_lock:
            qpos = within_limits(qpos, keys=np.array([*self._posed.values()]))
            qpos = clear_qpos(qpos, contacts, fps=FPS, hold=[*self._posed])
        clip, scale = (
            Clip.from_qpos(qpos_curves.continuous(qpos), contacts=contacts),
            self._options.world_scale,
        )
        return Inbetween(clip, self._frames, [scale * miss for miss in self._misses])

    def _append(self, segment: Segment, frames: int) -> None:
        """Append `frames` of those that follow a segment's context."""
        qpos, contacts = segment
        self._qpos += list(qpos[KEY_FRAMES : KEY_FRAMES + frames])
        self._contacts[-1:] = list(contacts[KEY_FRAMES - 1 : KEY_FRAMES + frames])

    def _append_curve(self, qpos: np.ndarray, keys: int) -> np.ndarray:
        """Append an interpolation from the context to its last `keys` frames, with locked feet."""
        contacts, between = contacts_of(qpos), slice(KEY_FRAMES - 1, len(qpos) - keys + 1)
        if self._options.foot_lock and np.ptp(qpos[between], axis=0).max() > 1e-9:
            qpos[between] = lock_feet_between(qpos[between], contacts[between])
        self._append((qpos, contacts), len(qpos) - KEY_FRAMES)
        return qpos

    def _stay_on_the_spot(self, keys: list[Key], until: int, end: int) -> Steps[float | None]:
        """Go from one posed key to the next by no more than they differ, if they are near and the
        robot is not passing through. Returns the root's miss, or None if it appended nothing.

        Left to the networks, a robot that has time to spare would stand up and drop its arms.
        """
        context, start = self._context, self._now
        ends, frames = Gap(context, keys).ends(), end - start + KEY_FRAMES
        moving = abs(root_motion(context[-2:]).velocity) > STANDING_SPEED
        keyed_to_move = (moving and start - 1 in self._posed) or (
            len(ends) > 1 and abs(root_motion(ends).velocity) > STANDING_SPEED
        )
        dense = frames < _SHORTEST_REQUEST and not np.allclose(context[-1], ends[0])
        if start not in self._posed or keyed_to_move or dense:
            return None
        curve = interpolation.eased(context, ends, frames)
        if interpolation.needs_no_step(context[-1], ends[0]):
            self._append_curve(curve, len(ends))
            return 0.0
        if moving or math.dist(context[-1, :2], ends[0, :2]) > ON_THE_SPOT:
            return None
        # It waits, and the networks take the last step; above the hips it follows the curve.
        waiting = np.tile(context[-1], (until - start + KEY_FRAMES, 1))
        waiting[:, _UPPER_BODY] = curve[: len(waiting), _UPPER_BODY]
        self._append((waiting, contacts_of(waiting)), until - start)
        missed = yield from self._bridge(keys, end)
        for row, interpolated in zip(self._qpos[-frames:], curve, strict=True):
            row[_UPPER_BODY] = interpolated[_UPPER_BODY]
        return missed

    def _steer(self, timed: TimedKeys, until: int) -> Steps[None]:
        places = [(frame, complex(*key.position[::-1])) for frame, key in timed if key.position]
        times, points = map(
            np.array, zip((self._now, root_motion(self._context).place), *places, strict=True)
        )
        if len(times) > 2 and times[-1] - times[-2] <= KEY_FRAMES:  # a path ends in motion
            onward = (points[-1] - points[-2]) * FPS / (times[-1] - times[-2])
            times, points = np.r_[times, times[-1] + FPS], np.r_[points, points[-1] + onward]
        headings = [(frame, key.heading) for frame, key in timed if key.heading is not None]
        engine = None  # from the second plan on, its memory of a gait's phase holds
        while self._now < until:
            context, soon = self._context, self._now + _AHEAD * FPS
            place, velocity, _ = root_motion(context)
            move = (np.interp(soon, times, points) - place - _LAG * velocity) / (_AHEAD - _LAG)
            coming = [h for frame, h in headings if self._now < frame <= soon + _REPLAN_FRAMES]
            face = heading_to_xz(coming[-1]) if coming else None
            if abs(move) < 0.1:
                command = Command(IDLE, face=face)
            else:
                way, speed = (
                    (move.imag / abs(move), move.real / abs(move)),
                    min(abs(move), MAX_SPEED),
                )
                face = face or (way if speed > 0.3 else (0, 0))
                command = Command(self._options.style, way, face, speed)
            state = replace(self._state.relocated(context, self._now), engine=engine)
            (self._state,) = yield from self._engine.plan([state], [command])
            plan, engine = self._state.playhead.plan, self._state.engine
            # The plan eases in from the last four frames, and replaces them unless one is a key.
            if self._now >= KEY_FRAMES + max(self._frames, default=0):
                qpos, self._qpos[-KEY_FRAMES:] = plan.qpos, list(plan.qpos[:KEY_FRAMES])
            else:
                qpos = blend_from_context(plan.qpos, context)
            self._append((qpos, plan.contacts), min(_REPLAN_FRAMES, until - self._now))

    def _bridge(self, keys: list[Key], end: int) -> Steps[float]:
        """Append the motion to posed keys, the last at frame `end`. Returns the root's miss."""
        frames = end - self._now + KEY_FRAMES
        tokens = min(max(round(frames / FRAMES_PER_TOKEN), MIN_TOKENS), MAX_TOKENS)
        gap = Gap(self._context, keys, tokens)
        context, ends = gap.context, gap.ends()
        if frames < _SHORTEST_REQUEST:
            qpos = self._append_curve(interpolation.hermite(context, ends, frames), len(ends))
            return interpolation.glide_distance(qpos[: frames - len(ends) + 1])
        ((qpos, contacts),) = yield from gaps.fill_gaps([gap], corrected=self._state.foot_lock)
        if len(qpos) != frames:
            ours, theirs = ([0, KEY_FRAMES - 1, n - len(keys), n] for n in (frames, len(qpos)))
            at = np.interp(np.arange(frames), ours, theirs)
            qpos, contacts = qpos_curves.sampled(qpos, at)[0], contacts[at.round().astype(int)]
        missed = math.dist(qpos[-1, :2], ends[-1, :2])
        qpos = warp_to_endpoints(qpos, contacts, context, ends, foot_lock=self._state.foot_lock)
        self._append((qpos, contacts), frames - KEY_FRAMES)
        return missed

    def _warp_onto(self, start: int, timed: TimedKeys, fixed: int | None) -> list[float]:
        """Move and turn the frames after `start`, up to a `fixed` one, onto keys without a pose."""
        if not timed:
            return []
        rows = slice(start + KEY_FRAMES - 1, None if fixed is None else fixed + KEY_FRAMES)
        qpos, contacts = np.array(self._qpos[rows]), np.array(self._contacts[rows])
        ground, headings = qpos[:, g1.ROOT_GROUND] @ (1j, 1), g1.heading(qpos)
        shifts = {
            f - start: complex(*k.position[::-1]) - ground[f - start]
            for f, k in timed
            if k.position
        }
        turns = {
            frame - start: rotations.wrap_angle(key.heading - headings[frame - start])
            for frame, key in timed
            if key.heading is not None
        }
        ends = {} if fixed is None else {fixed - start: 0.0}
        ground += _spread({0: 0.0} | shifts | ends, len(qpos))
        qpos = turned_on_the_spot(qpos, ground, _spread({0: 0.0} | turns | ends, len(qpos)))
        self._qpos[rows] = list(
            lock_feet_between(qpos, contacts) if self._state.foot_lock else qpos
        )
        return [float(abs(shifts.get(frame - start, 0.0))) for frame, _ in timed]


def _spread(errors: Mapping[int, Any], frames: int) -> np.ndarray:
    """[frames] through the errors at some frames, with no slope at a lone one."""
    at, values = np.array([*errors]), np.array([*errors.values()])
    place = np.interp(np.arange(frames), at, np.arange(len(at)))
    whole = np.floor(place)
    return np.interp(whole + smoothstep(place - whole), np.arange(len(at)), values)
