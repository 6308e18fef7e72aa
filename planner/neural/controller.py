"""From contexts and commands to the frames that the networks are asked to connect.

All of it is vectorised over B agents, and happens in each one's *canonical* frame: the one in which
its first context frame is above the origin with heading 0.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...inference import Arrays, make_request
from ...motion import features, g1
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...styles import KEY_FRAMES, MAX_SPEED, Style, StyleLibrary
from ..command import Command
from ..gaits import style_of
from .spring import HALFLIVES, TIMES, sample_spring

MAX_GOAL_DISTANCE = 2 * MAX_SPEED  # m
_SIDE_STEPPING = ("walk", "slow_walk")

# The springs start at zero, so their samples [8, 3] are linear in the velocity and the goal.
_PER_VELOCITY = sample_spring(np.zeros(3), np.ones(3), np.zeros(3), HALFLIVES, TIMES)
_PER_GOAL = sample_spring(np.zeros(3), np.zeros(3), np.ones(3), HALFLIVES, TIMES)
# The frames that each frame's step is between. The context's last frame has no step.
_STEP_FROM, _STEP_TO = np.array([0, 1, 2, 3, 4, 5, 6, 6]), np.array([1, 2, 3, 3, 5, 6, 7, 7])


@dataclass(frozen=True)
class RequestFrames:
    """Four context frames and four target frames for each agent."""

    path: np.ndarray
    """[B, 8, 3] the spring's x, z and heading."""
    heights: np.ndarray
    """[B, 8] of the root."""
    poses: np.ndarray
    """[B, 8, 303] `POSE` features, turned to the path's headings."""
    key_styles: list[Style]
    """The style that each agent's target frames come from."""
    key_windows: list[slice]

    def global_root(self) -> np.ndarray:
        """`GLOBAL_ROOT` features [B, 8, 5]."""
        parts = self.path[..., :1], self.heights[..., None], self.path[..., 1:2]
        return features.global_root(np.concatenate(parts, axis=-1), self.path[..., 2])

    def local_root(self) -> np.ndarray:
        """`LOCAL_ROOT` features [B, 8, 4], from differences within each group of four frames. The
        context's last frame has none, and is zero."""
        steps = self.path.take(_STEP_TO, 1) - self.path.take(_STEP_FROM, 1)
        turns = rotations.wrap_angle(steps[..., 2:])
        local = np.concatenate([FPS * turns, FPS * steps[..., :2], self.heights[..., None]], -1)
        local[:, KEY_FRAMES - 1] = 0
        return local

    def request(self, *, has_local_root: np.ndarray | bool = True, **options: Any) -> Arrays:
        """The request for these frames, with `make_request`'s options."""
        stepping = has_local_root & (_STEP_FROM != _STEP_TO)
        roots = self.global_root(), self.local_root()
        return make_request(*roots, self.poses, has_local_root=stepping, **options)


def place_frames(
    context: np.ndarray, commands: Sequence[Command], seeds: Sequence[int], styles: StyleLibrary
) -> RequestFrames:
    """Put four frames of each command's style where its spring leads in a second.

    `context` is qpos [B, 4, 36] in the world, and `seeds` pick the frames. Raises
    `UnknownStyleError`.
    """
    world_headings = g1.heading(context)
    origin, first_heading = context[:, 0, g1.ROOT_GROUND], world_headings[:, :1]
    headings = rotations.wrap_angle(world_headings - first_heading)
    canonical = g1.turned(context, (0.0, 0.0), -first_heading[:, 0])

    velocity = FPS * np.concatenate([canonical[:, 1, g1.ROOT_GROUND], headings[:, 1:2]], axis=-1)
    goal, direction = _goals(commands, styles, velocity, origin, first_heading)
    path = velocity[:, None] * _PER_VELOCITY + goal[:, None] * _PER_GOAL
    if idle := [row for row, command in enumerate(commands) if command.is_idle]:
        path[idle, KEY_FRAMES:, :2] = path[idle, KEY_FRAMES, None, :2]

    sideways = rotations.wrap_angle(direction - path[:, KEY_FRAMES, 2]).tolist()
    key_styles = [_key_style(c, angle, styles) for c, angle in zip(commands, sideways, strict=True)]
    windows = [style.window(seed) for style, seed in zip(key_styles, seeds, strict=True)]
    keys = list(zip(key_styles, windows, strict=True))

    def with_keys(of_context: np.ndarray, of_keys: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([of_context, of_keys], axis=1)

    poses = features.pose_features(*g1.forward_kinematics(canonical))
    poses = with_keys(poses, [style.poses[window] for style, window in keys])
    headings = with_keys(headings, [style.headings[window] for style, window in keys])
    heights = with_keys(context[..., 2], [style.positions[window, 0, 1] for style, window in keys])
    turned = features.turn_pose(poses, path[..., 2] - headings)
    return RequestFrames(path, heights, turned, key_styles, windows)


def _goals(
    commands: Sequence[Command],
    styles: StyleLibrary,
    velocity: np.ndarray,
    origin: np.ndarray,
    first_heading: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where the springs pull to, [B, 3] as x, z, heading; and the heading [B] of travel."""
    speeds = np.hypot(velocity[:, 0], velocity[:, 1]).tolist()
    aims = np.array(
        [
            _aim(command, style_of(command, styles), speed, place)
            for command, speed, place in zip(commands, speeds, origin.tolist(), strict=True)
        ]
    )
    # Adding zero clears negative zeros, which would give a zero vector the heading π.
    aims = rotations.turn_ground(aims, -first_heading) + 0.0
    goal, headings = aims[:, 0], np.arctan2(aims[:, 1:, 0], aims[:, 1:, 1])
    goal /= np.maximum(np.hypot(goal[:, :1], goal[:, 1:]) / MAX_GOAL_DISTANCE, 1)
    return np.concatenate([goal, headings[:, :1]], axis=-1), headings[:, 1]


def _aim(
    command: Command, style: Style, speed: float, place: list[float]
) -> list[tuple[float, float]]:
    """In world axes: the way to the goal, the way to face there, and the way of travel."""
    facing, direction = command.facing, command.stick
    if direction[0] ** 2 + direction[1] ** 2 <= 1e-10:
        direction = 0.1 * facing[0], 0.1 * facing[1]
    if command.target is not None:
        x, z, heading = command.target
        x, z = x - place[0], z - place[1]
        share = min(2 * command.speed_or(math.inf) / (math.hypot(x, z) or 1), 1)
        return [(share * x, share * z), (np.sin(heading), np.cos(heading)), direction]

    distance = speed / 2 if command.is_idle else 2 * style.speed
    if distance <= 0.1:
        distance = 0.0
    if command.speed is not None and not command.is_idle:
        distance = 2 * command.speed
    return [(distance * direction[0], distance * direction[1]), facing, direction]


def _key_style(command: Command, sideways: float, styles: StyleLibrary) -> Style:
    """A plain walk that goes sideways borrows its key poses from a side step."""
    style = style_of(command, styles)
    if style.name in _SIDE_STEPPING and np.pi / 4 < abs(sideways) < 3 * np.pi / 4:
        return styles.get("walk_left" if sideways > 0 else "walk_right", style)
    return style


def target_qpos(frames: RequestFrames, context: np.ndarray) -> np.ndarray:
    """The target frames [B, 4, 36] in the world."""
    keys = list(zip(frames.key_styles, frames.key_windows, strict=True))
    qpos = np.array([style.qpos[window] for style, window in keys])
    headings = np.array([style.headings[window] for style, window in keys])
    path, first_heading = frames.path[:, KEY_FRAMES:], g1.heading(context[:, :1])
    ground = rotations.turn_ground(path[..., :2], first_heading) + context[:, :1, g1.ROOT_GROUND]
    return g1.turned(qpos[..., None, :], ground, first_heading + path[..., 2] - headings)[..., 0, :]
