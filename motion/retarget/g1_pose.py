"""Putting a pose on the G1's hinges, inside their ranges and top speeds."""

from dataclasses import replace

import numpy as np

from .. import g1
from ..clip import Clip
from ..edit import centred_qpos, world_track
from ..geometry.curves import gaussian_smooth_xyzw
from ..geometry.directions import UP
from ..geometry.rotations import invert_xyzw, multiply_xyzw, rotate
from ..humanoid import ARM, LEG, SIDES
from ..ik import FloorGoal, Goal, OrientationGoal, PositionGoal, Settings, preset_rig, solve
from ..metrics import HINGE_TOP_SPEEDS
from ..physics import clear_clip
from .character_pose import part_frames
from .floor_work import floor_goals
from .foot_targets import FootTargets, sole_points
from .hinge_paths import hinge_angles
from .rest_pose import RestPose
from .source_motion import SourceMotion

_MARGIN = 1e-3  # rad inside each range, so that rounding in a file cannot pass it
_CLEARING_ROUNDS = 3
_FLOOR_ROUNDS = 2
_ARM_PULL = 0.12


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
    arms = [link for link in links if g1.SKELETON.descendants[body["chest"] + 1 :, link].any()]
    trunk_and_legs = [link for link in links if link not in arms]
    turns: list[Goal] = [OrientationGoal(j, world[j], links[j][1]) for j in trunk_and_legs]
    qpos, lift = np.zeros((len(pelvis), g1.QPOS_WIDTH)), np.zeros(len(pelvis))
    qpos[:, g1.ROOT_POSITION], qpos[:, g1.ROOT_XYZW] = pelvis, world[0]
    hinge_angles(world, trunk_and_legs[1:], motion.fps, qpos)

    def solved(*goals: Goal) -> Clip:
        raised = lift[:, None] * UP
        feet = _foot_goals(legs, robot, raised[:, None] * (1 - motion.grounded[..., None]))
        guess = Clip.from_qpos(qpos, fps=motion.fps)
        return _solved([*turns, PositionGoal(0, pelvis + raised, 1.5), *feet, *goals], guess)

    # The waist bends less than a spine, so the arms start from where the torso really is.
    clip = solved()
    qpos, torso = centred_qpos(clip), world_track(clip, body["chest"])[1]
    hinge_angles(world | {body["chest"]: torso}, arms, motion.fps, qpos)
    turns += [OrientationGoal(j, world[j], links[j][1]) for j in arms]
    clip = solved()
    for _ in range(_FLOOR_ROUNDS):
        if (floor := floor_goals(clip, motion)) is None:
            break
        lift += floor[0]
        clip = solved(*floor[1])
    return _feasible(replace(clip, contacts=legs.planted))


def _solved(goals: list[Goal], guess: Clip) -> Clip:
    """Each frame solved from its own guess. An arm held out sideways has endless answers, and a
    firm pull keeps it at the guess's."""
    pull = np.where(np.arange(len(g1.SKELETON)) > g1.HINGE_JOINTS[14], _ARM_PULL, 0.04)
    settings, rig = Settings(tolerance=1e-4), preset_rig("g1")
    return solve(
        rig, goals, guess=guess, warm=False, pull=pull, settings=settings, clear=False
    ).clip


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


def _foot_goals(legs: FootTargets, robot: RestPose, shift: np.ndarray) -> list[Goal]:
    """Where an ankle meets its limit, the end of the foot that is planted stays."""
    goals: list[Goal] = []
    for n, ankle in enumerate(robot.body.both("ankle")):
        for end, offset in enumerate(sole_points(robot)[n]):
            target = legs.ankles[:, n] + shift[:, n] + rotate(legs.feet[:, n], offset)
            weight = 1.5 + 8 * legs.contacts[:, n, end]
            goals += [PositionGoal(ankle, target, weight, offset), FloorGoal(ankle, 0, 10, offset)]
    return goals
