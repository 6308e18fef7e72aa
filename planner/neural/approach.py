"""Getting into an action's first frames: from where the robot is, or where they are pinned."""

import cmath

import numpy as np

from ...core import InputError
from ...inference import MAX_TOKENS, MIN_TOKENS
from ...motion import g1
from ...motion.features import FPS
from ...styles import KEY_FRAMES, MAX_SPEED, StyleLibrary
from ..actions import Action
from ..actions.fitting import SEAT_HEIGHTS, SEATED_PELVIS, with_resting_height
from ..command import Command
from ..path_following import RootMotion, follow
from .gaps import Gap, Key
from .subgoals import last_steps, root_motion

_RUNNING_START = 0.5  # m/s, from which a pinned action takes a run-up
_AHEAD = 0.6  # rad between the hips and the path, within which one runs ahead and not aside
_TRANSITION = 1.1  # s at least
_STAND_OFF = 0.15  # m from where a held action begins, so that there is room to turn by a seat
_LAST_SECONDS = 1.3  # of a run-up, which are the networks' way into the clip

Entry = tuple[Gap, np.ndarray]
"""A request that ends on an action's first frames, and all its frames [F, 36] in the world."""


def holds(action: Action, command: Command) -> bool:
    """Whether the robot stays in the action's last pose."""
    return action.ends_low if command.hold is None else command.hold


def action_frames(action: Action, command: Command) -> np.ndarray:
    """The action's qpos [F, 36], fitted to the command's `height` and moved to its `at`.

    That pins the pose which is held, if one is, and otherwise the first frame. Raises `InputError`
    for a height that the action cannot take.
    """
    frames = action.qpos
    if command.height is not None:
        if not (action.begins_low or action.ends_low):
            raise InputError(f"height is a seat's, and the action {action.name!r} does not sit.")
        if not SEAT_HEIGHTS[0] <= command.height <= SEAT_HEIGHTS[1]:
            raise InputError(
                "A figure of the G1's size sits on seats of {:g} to {:g} m. For it, this one has "
                "{:.2f} m.".format(*SEAT_HEIGHTS, command.height)
            )
        frames = with_resting_height(frames, command.height + SEATED_PELVIS)
    if command.at is None:
        return frames
    if holds(action, command):
        return g1.placed(frames[::-1], command.at[:2], command.at[2])[::-1]
    return _aimed(frames, command.at[:2], command.at[2])


def transition_into(frames: np.ndarray, context: np.ndarray) -> Entry:
    """The clip faces as the robot does, and starts where a smooth change of speed leads."""
    root = root_motion(context)
    both_run = min(abs(_starting_velocity(frames)), abs(root.velocity)) > _RUNNING_START
    is_ahead = abs(cmath.phase(root.velocity / cmath.rect(1, root.heading))) < _AHEAD
    clip = _aimed(
        frames, (0, 0), cmath.phase(root.velocity) if both_run and is_ahead else root.heading
    )
    starting = _starting_velocity(clip)
    # The greater the change of pose and of speed, the longer it takes.
    change = np.abs(clip[0, 7:] - context[-1, 7:]).max() / 4 + abs(starting - root.velocity) / 4
    tokens = min(round((_TRANSITION + change) * FPS / KEY_FRAMES), 14)
    seconds = (KEY_FRAMES * tokens - 2 * KEY_FRAMES + 1) / FPS
    start = root._replace(velocity=root.velocity - starting).rest_point + starting * seconds
    clip[:, :2] += start.real, start.imag
    return _entry(context, clip, tokens)


def approach(
    context: np.ndarray, command: Command, action: Action, styles: StyleLibrary
) -> Command | Entry:
    """For a pinned action, the command that brings the robot nearer, or at last the way in."""
    frames, root = action_frames(action, command), root_motion(context)
    start, velocity = complex(*frames[0, :2]), _starting_velocity(frames)
    travel = command.without_action()
    if abs(velocity) > _RUNNING_START:
        return _run_up(context, frames, root, travel, velocity)
    heading, away = float(g1.heading(frames[0])), start - complex(*frames[-1, :2])
    mark = start + (
        _STAND_OFF * away / abs(away) if abs(away) > 0.1 and holds(action, command) else 0
    )
    going = travel.going_to((mark.imag, mark.real, heading))
    if follow(going, styles[going.style].speed, root, 0.0).goal is None:
        return going
    return _entry(
        context, frames, last_steps(context, styles, start.imag, start.real, heading).tokens
    )


def _run_up(
    context: np.ndarray, frames: np.ndarray, root: RootMotion, travel: Command, velocity: complex
) -> Command | Entry:
    """Come up the line on which the clip begins, at its speed."""
    start, speed = complex(*frames[0, :2]), abs(velocity)
    axis = velocity / speed
    place, pace = (root.place - start) / axis, (root.velocity / axis).real
    seconds = -place.real / max((speed + pace) / 2, 0.3)
    shortest, run_up = (KEY_FRAMES * (MIN_TOKENS - 2)) / FPS, 1.5 * speed + 0.5
    in_lane = abs(place.imag) < 0.15 - 0.3 * place.real and seconds > 0.7 * shortest
    if in_lane and seconds < _LAST_SECONDS and pace > 0.4 * speed:
        return _entry(context, frames, round((seconds * FPS - 1) / KEY_FRAMES) + 2)
    if not (in_lane and (pace > 0.4 * speed or -place.real > run_up - 0.5)):
        back = start - (run_up + 0.5) * axis
        return travel.going_to((back.imag, back.real))
    way = (min(place.real + 1.5, 0) - place) * axis
    speed = min(speed, MAX_SPEED) if -place.real < 2 * run_up else travel.speed
    return travel.moving((way.imag / abs(way), way.real / abs(way)), speed)


def _aimed(frames: np.ndarray, ground: tuple[float, ...], heading: float) -> np.ndarray:
    """`frames` from `ground`, facing `heading`. A runner's hips swing, so its path counts."""
    own, way = float(g1.heading(frames[0])), root_motion(frames[: FPS // 2]).velocity
    if abs(way) > _RUNNING_START and abs(cmath.phase(way / cmath.rect(1, own))) < _AHEAD:
        own = cmath.phase(way)
    return g1.turned(frames, ground, np.array(heading - own))


def _starting_velocity(frames: np.ndarray) -> complex:
    return root_motion(frames[:KEY_FRAMES]).velocity


def _entry(context: np.ndarray, frames: np.ndarray, tokens: int) -> Entry:
    keys = [*map(Key.at, frames[:KEY_FRAMES])]
    return Gap(context, keys, min(max(tokens, MIN_TOKENS), MAX_TOKENS)), frames
