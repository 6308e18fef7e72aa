"""Putting a pose on the G1's hinges, inside their ranges and top speeds."""

from dataclasses import replace

import numpy as np

from .. import g1
from ..clip import Clip
from ..edit import centred_qpos
from ..geometry.curves import gaussian_smooth, gaussian_smooth_xyzw
from ..geometry.directions import about_xyzw, angle_about, relative_xyzw, twist_angle
from ..geometry.rotations import invert_xyzw, multiply_xyzw, rotate
from ..humanoid import ARM, LEG, SIDES
from ..ik import FloorGoal, Goal, OrientationGoal, PositionGoal, Settings, preset_rig, solve
from ..metrics import HINGE_TOP_SPEEDS
from ..physics import clear_clip
from .character_pose import part_frames
from .foot_targets import FootTargets, sole_points
from .rest_pose import RestPose
from .source_motion import SourceMotion

REACH = 0.99
"""Of a leg's length. It leaves 16° in the knee, which a controller needs to act on."""

_MARGIN = 1e-3  # rad inside each range, so that rounding in a file cannot pass it
_CLEARING_ROUNDS = 3
_CANDIDATES = 40  # angles of a chain's first hinge
_SMOOTHNESS_SECONDS = 0.04  # a hinge's motion in this time costs as much as an error of that angle


def pose_g1(motion: SourceMotion, legs: FootTargets, robot: RestPose) -> Clip:
    """The motion on the G1, by inverse kinematics on its 29 hinges."""
    body, frames = robot.body, part_frames(motion, legs, robot)
    # Each part is turned by the link after its last hinge.
    links = {body["pelvis"]: (body["pelvis"], 0.6), body["chest"]: (body["chest"], 0.4)}
    for side in SIDES:
        for limb, weights in ((LEG, (0.15, 0.15, 1.0)), (ARM, (0.3, 0.3, 0.1))):
            start, middle, end = body.limb(side, limb)
            turned = body.carrier(start, middle), middle, end
            links |= zip(turned, zip((start, middle, end), weights, strict=True), strict=True)
    world = {
        link: multiply_xyzw(frames[joint], invert_xyzw(robot.axes[link]))
        for link, (joint, _) in links.items()
    }
    for wrist in body.both("wrist"):  # the noisiest part of a capture
        world[wrist] = gaussian_smooth_xyzw(world[wrist], 0.04 * motion.fps)

    pelvis = legs.hips + rotate(motion.pelvis, robot.rest_positions[0])
    goals: list[Goal] = [OrientationGoal(link, world[link], links[link][1]) for link in links]
    goals += [PositionGoal(0, pelvis, 1.5), *_foot_goals(legs, robot), *_floor_goals(robot)]
    guess = _guess(world, pelvis, motion.fps)
    settings = Settings(tolerance=1e-4)
    solved = solve(
        preset_rig("g1"), goals, guess=guess, warm=False, pull=0.04, settings=settings, clear=False
    )
    return _feasible(replace(solved.clip, contacts=legs.planted))


def _feasible(clip: Clip) -> Clip:
    """A G1 clip within its motors' limits, out of its own body and above the floor.

    Clearing may speed a hinge up, and slowing one down may undo the clearing, so they alternate.
    """
    clip = within_motor_limits(clip)
    for _ in range(_CLEARING_ROUNDS):
        if (cleared := clear_clip(clip)) is clip:
            break
        clip = within_motor_limits(cleared)
    return clip


def within_motor_limits(clip: Clip) -> Clip:
    """A G1 clip with no hinge beyond its range or faster than its motor's top speed."""
    qpos = centred_qpos(clip)
    angles = np.clip(qpos[:, 7:], g1.HINGE_LIMITS[:, 0] + _MARGIN, g1.HINGE_LIMITS[:, 1] - _MARGIN)
    # The mean of the tightest curves above and below whose slope is within the top speed.
    slope = np.arange(len(angles))[:, None] * (0.98 * HINGE_TOP_SPEEDS / clip.fps)

    def above(curve: np.ndarray) -> np.ndarray:
        after = np.maximum.accumulate((curve - slope)[::-1])[::-1] + slope
        return np.maximum(np.maximum.accumulate(curve + slope) - slope, after)

    qpos[:, 7:] = (above(angles) - above(-angles)) / 2
    return Clip.from_qpos(qpos, fps=clip.fps, contacts=clip.contacts)


def _foot_goals(legs: FootTargets, robot: RestPose) -> list[Goal]:
    """Where an ankle meets its limit, the end of the foot that is planted stays."""
    goals: list[Goal] = []
    for n, ankle in enumerate(robot.body.both("ankle")):
        for end, offset in enumerate(sole_points(robot)[n]):
            target = legs.ankles[:, n] + rotate(legs.feet[:, n], offset)
            weight = 1.5 + 8 * legs.contacts[:, n, end]
            goals += [PositionGoal(ankle, target, weight, offset), FloorGoal(ankle, 0, 10, offset)]
    return goals


def _floor_goals(robot: RestPose) -> list[Goal]:
    body = robot.body
    tips = [wrist + 1 for wrist in body.both("wrist")]
    joints = [*body.both("knee"), *body.both("elbow"), *body.both("wrist"), *tips]
    return [FloorGoal(j, 0.03) for j in [*joints, *body.both("hip"), *body.both("shoulder")]]


def _guess(world: dict[int, np.ndarray], pelvis: np.ndarray, fps: float) -> Clip:
    """The solver's starting poses: hinge angles from the rotation between neighbouring links."""
    qpos = np.empty((len(pelvis), g1.QPOS_WIDTH))
    qpos[:, g1.ROOT_POSITION], qpos[:, g1.ROOT_XYZW] = pelvis, world[0]
    for link in world.keys() - {0}:
        chain = [link]
        while (above := int(g1.SKELETON.parents[chain[0]])) not in world:
            chain.insert(0, above)
        hinges = np.searchsorted(g1.HINGE_JOINTS, chain)
        turn = relative_xyzw(world[above], world[link])
        if len(chain) == 3:
            qpos[:, 7 + hinges] = gaussian_smooth(_smoothest_angles(turn, hinges, fps), 0.04 * fps)
        else:
            own = relative_xyzw(g1.HINGE_MOUNTS_XYZW[hinges, None], turn)
            qpos[:, 7 + hinges] = twist_angle(own, g1.HINGE_AXES[hinges, None]).T
    return Clip.from_qpos(qpos, fps=fps)


def _smoothest_angles(turn: np.ndarray, hinges: np.ndarray, fps: float) -> np.ndarray:
    """Angles [F, 3] of three hinges in a row that follow a rotation [F, 4] over the whole clip.

    Most rotations have two answers, and with an arm held out sideways there are endless ones. A
    search that goes frame by frame can follow one into a limit and stay stuck there. So the first
    hinge's range is tried throughout, and Viterbi's algorithm picks the best path.
    """
    axes, mounts, limits = (
        t[hinges] for t in (g1.HINGE_AXES, g1.HINGE_MOUNTS_XYZW, g1.HINGE_LIMITS)
    )
    first = np.linspace(limits[0, 0], limits[0, 1], _CANDIDATES)
    bases = multiply_xyzw(multiply_xyzw(mounts[0], about_xyzw(axes[0], first)), mounts[1])
    angles = np.empty((len(turn), _CANDIDATES, 3), np.float32)
    came_from = np.empty((len(turn), _CANDIDATES), np.uint8)
    totals, columns = np.zeros(_CANDIDATES), np.arange(_CANDIDATES)
    for start in range(0, len(turn), 256):
        left = relative_xyzw(bases, turn[start : start + 256, None])
        second = np.clip(angle_about(axes[1], axes[2], rotate(left, axes[2])), *limits[1])
        left = relative_xyzw(about_xyzw(axes[1], second), left)
        third = np.clip(twist_angle(left, axes[2]), *limits[2])
        misses = 8 - 8 * np.abs(np.vecdot(left, about_xyzw(axes[2], third)))  # about the angle²
        costs = misses + 0.01 * (first**2 + third**2)
        block = angles[start : start + 256]
        block[..., 0], block[..., 1], block[..., 2] = first, second, third
        before = angles[np.maximum(np.arange(start, start + len(block)) - 1, 0)]
        moves = np.vecdot(before, before)[:, None] - 2 * block @ before.mT
        moves = (moves + np.vecdot(block, block)[..., None]) * (_SMOOTHNESS_SECONDS * fps) ** 2
        for frame, (cost, move) in enumerate(zip(costs, moves, strict=True), start):
            paths = totals + move
            came_from[frame] = best = paths.argmin(axis=1)
            totals = paths[columns, best] + cost
    path = np.empty(len(turn), np.intp)
    path[-1] = totals.argmin()
    for frame in range(len(turn) - 1, 0, -1):
        path[frame - 1] = came_from[frame, path[frame]]
    return angles[np.arange(len(turn)), path].astype(np.float64)
