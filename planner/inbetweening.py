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

from ..inference.architecture import FRAMES_PER_TOKEN, MAX_TOKENS, MIN_TOKENS
from ..motion import Clip, InputError, g1, qpos_curves, rotations
from ..motion.features import FPS
from ..motion.seams import smoothstep
from ..styles import IDLE, StyleLibrary
from ..styles.style import KEY_FRAMES, MAX_SPEED
from . import planning, sparse
from .asking import Asking
from .command import Command
from .directing import motion_of
from .keyframes import Keyframe, check_possible
from .landing import landed, locked_between, started
from .playback import MAX_FRAMES, Stretch
from .sparse import Gap, Key
from .state import AgentState, contacts_of

_LONGEST = FRAMES_PER_TOKEN * MAX_TOKENS + 2
_SHORTEST = 16  # frames with their context; fewer hold no step, and are a curve between their ends
_LAST_STRETCH, _LEAST_STRETCH = 48, 28  # frames of the request that ends on a pose
_STEERING = 8  # frames between plans
_LAG, _AHEAD = 0.25, 0.7  # s in which a walker takes up a speed, and in which it is to be on time
_ONE_REQUEST = 1.2  # m; for a nearer key without a time, the networks choose the time
_ON_THE_SPOT = 0.5  # m
_STRIDE = 0.1  # m that a foot moves beneath the root
_MISS = 0.3  # m that may be spread out, and a quarter as much again for each second


@dataclass(frozen=True)
class Inbetween:
    clip: Clip
    frames: list[int]
    """The frame of each key."""
    misses: list[float]
    """Metres by which the root missed each key, before that was spread out."""


def inbetweening(
    keyframes: Sequence[Keyframe],
    styles: StyleLibrary,
    *,
    style: str = "walk",
    seed: int = 0,
    foot_lock: bool = True,
    max_frames: int = MAX_FRAMES,
) -> Asking[Inbetween]:
    """Without a key at frame 0, it starts standing at the origin. `style` is how it walks."""
    check_possible(keyframes, styles[IDLE].qpos[-1])
    check_walking_style(style, styles)
    _check_length(max(each.frame or 0 for each in keyframes), max_frames)
    state = AgentState.standing(styles[IDLE], seed=seed, foot_lock=foot_lock)
    motion, waiting = _Motion(state, styles, style), list(keyframes)
    motion.begin(waiting)
    while waiting:
        marks = yield from motion.timed(_next_marks(waiting))
        _check_length(marks[-1][0], max_frames)
        yield from motion.go_through(marks)
    return motion.finished()


def check_walking_style(style: str, styles: StyleLibrary) -> None:
    if styles[style].name == IDLE:
        raise InputError("The style idle stands still. Choose another to walk between keys in.")


def _check_length(last: int, max_frames: int) -> None:
    if last >= max_frames:
        raise InputError(f"The motion may last {max_frames // FPS} s, not {last / FPS:.1f}.")


def _next_marks(waiting: list[Keyframe]) -> list[Keyframe]:
    """Take the keys up to the next that has a pose, and up to three posed ones right after it."""
    count = next(
        (n for n, each in enumerate(waiting, 1) if each.key.pose is not None), len(waiting)
    )
    for before, after in zip(waiting[count - 1 : count + 2], waiting[count:], strict=False):
        if before.frame is None or after.frame != before.frame + 1 or after.key.pose is None:
            break
        count += 1
    marks, waiting[:count] = waiting[:count], []
    return marks


def _after(passed: list[Key], key: Key, pose: np.ndarray) -> Key:
    """`key` with the place of the keys before it, if it has none, and their last heading, if it has
    none and goes nowhere from there. `pose` is where the robot is."""
    places = [each.position for each in passed if each.position]
    if key.position is None and places:
        key = replace(key, position=places[-1])
    here = places[-1] if places else pose[g1.ROOT_GROUND]
    if passed and key.heading is None and math.dist(key.position or here, here) < _ON_THE_SPOT:
        key = replace(key, heading=passed[-1].heading)
    return key


Marks = list[tuple[int, Key]]


class _Motion:
    """The frames so far, behind enough made-up ones that there is always a context."""

    def __init__(self, state: AgentState, styles: StyleLibrary, style: str) -> None:
        self._state, self._styles, self._style = state, styles, style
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
        rows = [self._styles[IDLE].qpos[-1]]
        for frame, each in enumerate(list(waiting)):
            if each.frame != frame or (frame and each.key.pose is None):
                break
            rows[frame:] = Gap(np.tile(rows[-1], (KEY_FRAMES, 1)), [waiting.pop(0).key]).ends()
            self._frames.append(frame)
            self._misses.append(0.0)
        drift = qpos_curves.difference(rows[1], rows[0]) if rows[1:] else np.zeros(g1.QPOS_WIDTH)
        lead = qpos_curves.normalized(rows[0] + np.arange(1 - KEY_FRAMES, 0)[:, None] * drift)
        self._qpos = [*lead, *rows]
        self._contacts = list(contacts_of(np.array(self._qpos)))

    def timed(self, keyframes: list[Keyframe]) -> Asking[Marks]:
        """With a frame for each key that has none: a walk at the style's pace, or for a pose
        nearby as long as the networks choose."""
        marks, frame, place = [], self._now, self._context[-1, g1.ROOT_GROUND]
        for number, each in enumerate(keyframes, len(self._frames) + 1):
            key, way = each.key, math.dist(place, each.key.position or place)
            if each.frame is not None and each.frame <= frame:
                raise InputError(
                    f"Key {number} is at frame {each.frame}, but the ones before last to {frame}."
                )
            if each.frame is not None:
                frame = each.frame
            elif not marks and key.pose is not None and way < _ONE_REQUEST:
                answer = yield sparse.ask([Gap(self._context, [key])])
                frame += FRAMES_PER_TOKEN * int(answer["tokens"][0]) - KEY_FRAMES
            else:
                settling = 0.7 if key.pose is not None or not (way and marks) else 0.2
                frame += round(FPS * (way / (self._styles[self._style].speed or 1.0) + settling))
            marks.append((frame, key))
            place = key.position or place
        return marks

    def go_through(self, marks: Marks) -> Asking[None]:
        start, end = self._now, marks[-1][0]
        posed = [key for _, key in marks if key.pose is not None]
        passing = marks[: len(marks) - len(posed)]
        until = start if end - start + KEY_FRAMES <= _LONGEST else end + KEY_FRAMES - _LAST_STRETCH
        if passing:
            until = max(until, min(passing[-1][0], end - _LEAST_STRETCH))
        yield from self._steer(marks, until if posed else end)
        missed = 0.0
        if posed:
            posed[0] = _after([key for _, key in passing], posed[0], self._context[-1])
            missed = yield from self._bridge(posed, end)
        misses = self._correct(start, passing, end - len(posed) + 1 if posed else None)
        for (frame, _), miss in zip(marks, misses + [missed] * len(posed), strict=True):
            self._frames.append(frame)
            self._misses.append(miss)
            if miss > _MISS * (1 + (frame - start) / FPS / 4):
                raise InputError(
                    f"Key {len(self._frames)}, at frame {frame}, is out of this model's reach: it "
                    f"gets no nearer than {miss:.2f} m in that time. Give it more, or move the key."
                )

    def finished(self) -> Inbetween:
        qpos, contacts = (np.array(rows[KEY_FRAMES - 1 :]) for rows in (self._qpos, self._contacts))
        clip = Clip.from_qpos(qpos_curves.continuous(qpos), contacts=contacts)
        return Inbetween(clip, self._frames, self._misses)

    def _append(self, stretch: Stretch, frames: int) -> None:
        """So many of the frames after a stretch's context."""
        qpos, contacts = stretch
        self._qpos += list(qpos[KEY_FRAMES : KEY_FRAMES + frames])
        self._contacts[-1:] = list(contacts[KEY_FRAMES - 1 : KEY_FRAMES + frames])

    def _steer(self, marks: Marks, until: int) -> Asking[None]:
        places = [(frame, complex(*key.position[::-1])) for frame, key in marks if key.position]
        times, points = map(
            np.array, zip((self._now, motion_of(self._context)[0]), *places, strict=True)
        )
        if len(times) > 2 and times[-1] - times[-2] <= KEY_FRAMES:  # a path ends in motion
            onward = (points[-1] - points[-2]) * FPS / (times[-1] - times[-2])
            times, points = np.r_[times, times[-1] + FPS], np.r_[points, points[-1] + onward]
        headings = [(frame, key.heading) for frame, key in marks if key.heading is not None]
        while self._now < until:
            context, soon = self._context, self._now + _AHEAD * FPS
            place, velocity, _ = motion_of(context)
            move = (np.interp(soon, times, points) - place - _LAG * velocity) / (_AHEAD - _LAG)
            coming = [h for frame, h in headings if self._now < frame <= soon + _STEERING]
            face = (math.sin(coming[-1]), math.cos(coming[-1])) if coming else None
            if abs(move) < 0.1:
                command = Command(IDLE, face=face)
            else:
                way, speed = (
                    (move.imag / abs(move), move.real / abs(move)),
                    min(abs(move), MAX_SPEED),
                )
                command = Command(self._style, way, face or (way if speed > 0.3 else (0, 0)), speed)
            question = planning.ask([self._state.with_context(context)], [command], self._styles)
            self._state = planning.conclude(question, (yield question.request))[0]
            plan = self._state.playhead.plan
            # The plan eases in from the last four frames, and replaces them unless one is a key.
            if self._now >= KEY_FRAMES + max(self._frames, default=0):
                qpos, self._qpos[-KEY_FRAMES:] = plan.qpos, list(plan.qpos[:KEY_FRAMES])
            else:
                qpos = started(plan.qpos, context)
            self._append((qpos, plan.contacts), min(_STEERING, until - self._now))

    def _bridge(self, keys: list[Key], end: int) -> Asking[float]:
        """On to posed keys, the last at frame `end`. Returns how far the root missed them."""
        frames = end - self._now + KEY_FRAMES
        tokens = min(max(round(frames / FRAMES_PER_TOKEN), MIN_TOKENS), MAX_TOKENS)
        gap = Gap(self._context, keys, tokens)
        context, ends = gap.context, gap.ends()
        if frames < _SHORTEST:
            qpos = _curve(context, ends, frames)
            contacts, between = contacts_of(qpos), slice(KEY_FRAMES - 1, frames - len(ends) + 1)
            if self._state.foot_lock:
                qpos[between] = locked_between(qpos[between], contacts[between])
            self._append((qpos, contacts), frames - KEY_FRAMES)
            return _glide(qpos[: between.stop])
        ((qpos, contacts),) = sparse.conclude([gap], (yield sparse.ask([gap])))
        if len(qpos) != frames:
            ours, theirs = ([0, KEY_FRAMES - 1, n - len(keys), n] for n in (frames, len(qpos)))
            at = np.interp(np.arange(frames), ours, theirs)
            qpos, contacts = qpos_curves.sampled(qpos, at)[0], contacts[at.round().astype(int)]
        missed = math.dist(qpos[-1, :2], ends[-1, :2])
        qpos = landed(qpos, contacts, context, ends, foot_lock=self._state.foot_lock)
        self._append((qpos, contacts), frames - KEY_FRAMES)
        return missed

    def _correct(self, start: int, marks: Marks, fixed: int | None) -> list[float]:
        """Move and turn the frames after `start`, up to a `fixed` one, onto keys without a pose."""
        if not marks:
            return []
        rows = slice(start + KEY_FRAMES - 1, None if fixed is None else fixed + KEY_FRAMES)
        qpos, contacts = np.array(self._qpos[rows]), np.array(self._contacts[rows])
        ground, headings = qpos[:, g1.ROOT_GROUND] @ (1j, 1), g1.heading(qpos)
        shifts = {
            f - start: complex(*k.position[::-1]) - ground[f - start]
            for f, k in marks
            if k.position
        }
        turns = {
            frame - start: rotations.wrap_angle(key.heading - headings[frame - start])
            for frame, key in marks
            if key.heading is not None
        }
        ends = {} if fixed is None else {fixed - start: 0.0}
        ground += _spread({0: 0.0} | shifts | ends, len(qpos))
        places = np.stack([ground.imag, ground.real], -1)
        qpos = g1.turned(qpos[:, None], places, _spread({0: 0.0} | turns | ends, len(qpos)))[:, 0]
        self._qpos[rows] = list(locked_between(qpos, contacts) if self._state.foot_lock else qpos)
        return [float(abs(shifts.get(frame - start, 0.0))) for frame, _ in marks]


def _spread(errors: Mapping[int, Any], frames: int) -> np.ndarray:
    """[frames] through the errors at some frames, with no slope at a lone one."""
    at, values = np.array([*errors]), np.array([*errors.values()])
    place = np.interp(np.arange(frames), at, np.arange(len(at)))
    whole = np.floor(place)
    return np.interp(whole + smoothstep(place - whole), np.arange(len(at)), values)


def _glide(qpos: np.ndarray) -> float:
    """Metres of the root's way after the context that its speed does not explain, unless the
    legs take a stride."""
    ends = g1.forward_kinematics(qpos[[KEY_FRAMES - 1, -1]])[0][..., ::2]
    way, feet = ends[1, 0] - ends[0, 0], np.diff(ends[:, g1.FOOT_POINTS], axis=0)[0]
    coasted = abs(motion_of(qpos[:KEY_FRAMES])[1]) * (len(qpos) - KEY_FRAMES) / FPS
    strides = np.hypot(*(feet - way).T).max() > _STRIDE
    return 0.0 if strides else max(math.hypot(*way) - coasted, 0.0)


def _curve(context: np.ndarray, ends: np.ndarray, frames: int) -> np.ndarray:
    """[frames, 36] from `context` to `ends`, at the speeds that they have."""
    rows, steps = qpos_curves.continuous(np.concatenate([context, ends])), frames - len(ends) - 3
    start, end = rows[KEY_FRAMES - 1], rows[KEY_FRAMES]
    arriving = steps * (rows[KEY_FRAMES + 1] - end) if len(ends) > 1 else end - start
    leaving = steps * (start - rows[KEY_FRAMES - 2])
    between = qpos_curves.hermite(start, leaving, end, arriving, np.arange(1, steps) / steps)[0]
    return np.concatenate([context, between, ends])
