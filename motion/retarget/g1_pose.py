"""Putting a pose on the G1's hinges, inside their ranges and top speeds."""

from dataclasses import replace

import numpy as np

from .. import g1
from ..clip import Clip
from ..edit import centred_qpos, world_track
from ..geometry.curves import gaussian_smooth_xyzw, smoothstep
from ..geometry.directions import UP, about_xyzw, twist_angle
from ..geometry.rotations import angle_between, invert_xyzw, multiply_xyzw, rotate
from ..humanoid import ARM, LEG, SIDES
from ..ik import FloorGoal, Goal, OrientationGoal, PositionGoal, Settings, preset_rig, solve
from ..metrics import HINGE_TOP_SPEEDS
from ..physics import clear_clip
from .character_pose import part_frames
from .floor_work import floor_goals
from .foot_targets import FootTargets, sole_points
from .hinge_paths import fill_hinges
from .rest_pose import RestPose
from .source_motion import SourceMotion

_MARGIN = 1e-3  # rad inside each range, so that rounding in a file cannot pass it
_CLEARING_ROUNDS = 3
_FLOOR_ROUNDS = 2
_IS_ARM = np.arange(len(g1.SKELETON)) > g1.SKELETON.index("waist_pitch_skel")
_PULL = np.where(_IS_ARM, 0.12, 0.04)
"""Toward the guess. An arm held out sideways has endless answers, and must keep to its own."""


def pose_g1(motion: SourceMotion, legs: FootTargets, robot: RestPose) -> Clip:
    """The motion on the G1, by inverse kinematics on its 29 hinges."""
    world, turns = _link_rotations(motion, legs, robot)
    pelvis = legs.hips + rotate(motion.pelvis, robot.rest_positions[0])
    rig, settings, chest = preset_rig("g1"), Settings(tolerance=1e-4), robot.body["chest"]

    def solved(start: np.ndarray, goals: list[Goal], lift: np.ndarray) -> Clip:
        """With the body, and any foot that is not standing, raised by `lift` [F]."""
        raised = lift[:, None] * UP
        feet = _foot_goals(legs, robot, raised[:, None] * (1 - motion.grounded[..., None]))
        goals = [*goals, PositionGoal(0, pelvis + raised, 1.5), *feet]
        guess = Clip.from_qpos(start, fps=motion.fps)
        return solve(
            rig, goals, guess=guess, warm=False, pull=_PULL, settings=settings, clear=False
        ).clip

    arms, others = ([link for link in world if _IS_ARM[link] == arm] for arm in (True, False))
    start, lift = np.zeros((len(pelvis), g1.QPOS_WIDTH)), np.zeros(len(pelvis))
    start[:, g1.ROOT_POSITION], start[:, g1.ROOT_XYZW] = pelvis, world[0]
    fill_hinges(start, others[1:], world, motion.fps)
    clip = solved(start, [turns[link] for link in others], lift)

    # The waist bends less than a spine, so the arms start from where the torso really is.
    start, world = centred_qpos(clip), world | {chest: world_track(clip, chest)[1]}
    world = _fill_arms(start, world, motion, robot)
    turns |= {link: replace(turns[link], target_xyzw=world[link]) for link in arms}
    clip = solved(start, [*turns.values()], lift)

    for _ in range(_FLOOR_ROUNDS):
        if (floor := floor_goals(clip, motion)) is None:
            break
        lift = lift + floor[0]
        clip = solved(start, [*turns.values(), *floor[1]], lift)
    return _feasible(replace(clip, contacts=legs.planted))


def _fill_arms(
    qpos: np.ndarray, world: dict[int, np.ndarray], motion: SourceMotion, robot: RestPose
) -> dict[int, np.ndarray]:
    """Fill in the arms' hinges in `qpos` [F, 36], and return their links' world rotations [F, 4].

    A straight arm hardly shows its twist, and cannot go overhead with every twist. So it keeps its
    direction and takes the twist that the shoulder can give, which the wrist makes up for.
    """
    world = dict(world)
    for n, side in enumerate(SIDES):
        shoulder, elbow, wrist = robot.body.limb(side, ARM)
        upper = robot.body.carrier(shoulder, elbow)
        bend = angle_between(motion.upper_arms[:, n], motion.forearms[:, n])
        straight = smoothstep(bend, np.radians(60), np.radians(20))
        fill_hinges(qpos, [upper], world, motion.fps, free_twist=straight)
        reached = world_track(Clip.from_qpos(qpos), upper)[1]
        bones = rotate(np.stack([motion.upper_arms[:, n], motion.forearms[:, n]]), UP)
        twist = twist_angle(multiply_xyzw(reached, invert_xyzw(world[upper])), bones[0])
        for link, bone in zip((upper, elbow), bones, strict=True):
            world[link] = multiply_xyzw(about_xyzw(bone, straight * twist), world[link])
        fill_hinges(qpos, [elbow, wrist], world, motion.fps)
    return world


def _link_rotations(
    motion: SourceMotion, legs: FootTargets, robot: RestPose
) -> tuple[dict[int, np.ndarray], dict[int, OrientationGoal]]:
    """By the link after each part's last hinge: its world rotations [F, 4], and those as a goal."""
    body, frames = robot.body, part_frames(motion, legs, robot)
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
    return world, {link: OrientationGoal(link, world[link], links[link][1]) for link in links}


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
