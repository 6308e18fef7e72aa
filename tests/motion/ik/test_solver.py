from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, Skeleton, g1, metrics
from motionserve.motion.edit import world_xyzw
from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.directions import swing_xyzw, twist_angle
from motionserve.motion.ik import (
    Fixed,
    FloorGoal,
    Hinge,
    OrientationGoal,
    PositionGoal,
    Rig,
    Settings,
    SwingTwist,
    preset_rig,
    solve,
)
from motionserve.motion.ik.compiled.jacobians import differentiate, forward
from motionserve.motion.ik.compiled.jit import entry
from motionserve.motion.ik.problem import Problem, clip_of, poses_of
from motionserve.motion.physics import lowest_point, self_overlap
from support.poses import standing_qpos, wandering
from support.walks import captured_walk

ARM = Skeleton(
    "arm", ("base", "upper", "lower", "tip"), np.arange(-1, 3), np.tile([1.0, 0, 0], (4, 1))
)
ENDS = ("left_wrist_yaw_skel", "right_ankle_roll_skel", "waist_pitch_skel")


@entry
def jacobian(joints, goals, dofs, tips, pose, rates):
    world = np.zeros((len(joints), 7))
    forward(joints, pose, world)
    differentiate(goals, dofs, tips, world, rates)


def clamped(rig, clip):
    return solve(rig, [FloorGoal(0)], guess=clip, warm=False, settings=Settings(iterations=0)).clip


@pytest.mark.parametrize("name", ["g1", "somaskel30", "smplx22"])
def test_jacobians_are_those_of_finite_differences(name):
    rig = preset_rig(name)
    skeleton, offset = rig.skeleton, np.array([0.03, -0.05, 0.1])
    hand, foot = skeleton.indices([rig.parts["left_hand"], rig.parts["right_foot"]])
    goals = [PositionGoal(hand, (), offset=offset), OrientationGoal(foot, ()), FloorGoal(foot)]
    problem = Problem(rig, goals, Settings())
    (pose,) = poses_of(clamped(rig, wandering(skeleton, 1)))

    def measured(pose):
        places, turns = (each[0] for each in clip_of(skeleton, pose[None]).forward_kinematics())
        return places[hand] + turns[hand] @ offset, turns[foot], places[foot] * [0, 1, 0]

    rates, step = np.zeros((len(goals), len(problem.dofs), 3)), 1e-6
    jacobian(rig.table, problem.goals, problem.dofs, problem.tips, pose, rates)
    assert np.abs(rates).sum() > 10
    for n, (row, _, axis) in enumerate(problem.dofs):
        moved = pose.copy()
        if row == len(skeleton):
            moved[row, :3] += step * axis
        else:
            moved[row] = rotations.multiply_xyzw(
                pose[row], rotations.axis_angle_to_xyzw(step * axis)
            )
        (a, b, c), (a2, b2, c2) = measured(pose), measured(moved)
        turn = rotations.xyzw_to_axis_angle(rotations.matrix_to_xyzw(b2 @ b.T))
        np.testing.assert_allclose(np.array([a2 - a, turn, c2 - c]) / step, rates[:, n], atol=1e-4)


@pytest.mark.parametrize("sequential", [False, True])
@pytest.mark.parametrize("method", ["dls", "sdls"])
def test_reachable_goals_are_met_inside_the_limits(method, sequential):
    walk, rig = captured_walk(20), preset_rig("g1")
    joints = walk.skeleton.indices(ENDS)
    places, turns = walk.positions(), world_xyzw(walk.skeleton, walk.local_rotation_xyzw)
    goals = [PositionGoal(j, places[:, j]) for j in joints] + [OrientationGoal(0, turns[:, 0])]
    settings = Settings(method=method, sequential=sequential)
    solution = solve(rig, goals, guess=walk[:1], pull=0.001, settings=settings)
    assert solution.errors.max() < 1e-3
    assert np.abs(solution.clip.positions() - places)[:, joints].max() < 1e-3
    assert metrics.limit_excess(solution.clip.qpos()).max() < 1e-9
    assert (
        np.abs(Clip.from_qpos(solution.clip.qpos()).positions() - solution.clip.positions()).max()
        < 1e-9
    )


@pytest.mark.parametrize(("method", "within"), [("dls", 1e-4), ("sdls", 0.03)])
def test_an_unreachable_goal_gives_the_nearest_pose_and_its_error(method, within):
    """Selective damping all but stops a limb that is nearly straight."""
    rig, far = Rig(ARM, {"base": Fixed()}), np.array([1, 3, 4])
    solution = solve(rig, [PositionGoal("tip", far)], pull=0, settings=Settings(method=method))
    assert solution.errors[0, 0] == pytest.approx(3, abs=within)
    np.testing.assert_allclose(solution.clip.positions()[0, 3], [1, 1.2, 1.6], atol=0.1)


def test_weights_decide_between_goals_and_nan_leaves_one_out():
    goals = [PositionGoal(0, [[0, 0, 0], [np.nan] * 3], 2), PositionGoal(0, [5, 0, 0], 1)]
    solution = solve(Rig(ARM), goals)
    np.testing.assert_allclose(solution.clip.root_translation[:, 0], [1, 5], atol=1e-3)
    assert np.isnan(solution.errors).tolist() == [[False, False], [True, False]]


def test_a_hinge_stops_at_its_limit():
    limits = {"base": Fixed(), "upper": Hinge((0, 0, 1), (-0.2, 0.5)), "lower": Fixed()}
    solution = solve(Rig(ARM, limits), [PositionGoal("tip", [1, 2, 1])])
    turn = rotations.xyzw_to_axis_angle(solution.clip.local_rotation_xyzw[0, 1])
    np.testing.assert_allclose(turn, [0, 0, 0.5], atol=1e-9)


@pytest.mark.parametrize("clamp", ["spherical", "direct"])
def test_swing_and_twist_are_clamped_and_what_is_inside_is_left(clamp):
    axis = np.array([1.0, 0, 0])
    limit = SwingTwist(axis, (0, 0, 1), (-0.3, 0.4), (-0.5, 1.0), (-0.2, 0.6), clamp)
    turns = np.random.default_rng(0).normal(0, 0.6, (500, 4, 3))
    wild = Clip(ARM, np.zeros((500, 3)), rotations.axis_angle_to_xyzw(turns))
    rig = Rig(ARM, {"upper": limit})
    tame = clamped(rig, wild)

    def parts(clip):
        xyzw = clip.local_rotation_xyzw[:, 1]
        swing = rotations.xyzw_to_axis_angle(swing_xyzw(axis, rotations.rotate(xyzw, axis)))
        bend, spread = swing[:, 2], -swing[:, 1]
        shares = bend / np.where(bend > 0, 1.0, -0.5), spread / np.where(spread > 0, 0.6, -0.2)
        size = np.hypot(*shares) if clamp == "spherical" else np.maximum(*shares)
        return twist_angle(xyzw, axis), size, np.arctan2(bend, spread)

    (twist, size, way), (old_twist, old_size, old_way) = parts(tame), parts(wild)
    np.testing.assert_allclose(twist, old_twist.clip(-0.3, 0.4), atol=1e-9)
    np.testing.assert_allclose(size, np.minimum(old_size, 1), atol=1e-9)
    assert np.allclose(way, old_way) == (clamp == "spherical")
    np.testing.assert_allclose(clamped(rig, tame).positions(), tame.positions(), atol=1e-9)


def test_the_floor_holds_a_foot_up():
    toe = int(g1.FOOT_POINTS[1])
    goals = [PositionGoal(toe, [0.1, -0.2, 0]), FloorGoal(toe, weight=100)]
    place = solve(preset_rig("g1"), goals, clear=False).clip.positions()[0, toe]
    np.testing.assert_allclose(place, [0.1, 0, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("goals", "message"),
    [
        ([], "at least one goal"),
        ([PositionGoal("elbow", [0, 0, 0])], "no joint 'elbow'"),
        ([PositionGoal(1, [0, 0])], "shape"),
        ([PositionGoal(1, [0, np.inf, 0])], "infinity"),
        ([PositionGoal(1, [0, 0, 0], weight=-1)], "0 or more"),
        ([PositionGoal(1, np.zeros((3, 3))), PositionGoal(2, np.zeros((2, 3)))], "frames"),
        ([OrientationGoal(1, [0, 0, 0, 0])], "zero quaternion"),
    ],
)
def test_bad_goals_are_refused(goals, message):
    with pytest.raises(InputError, match=message):
        solve(Rig(ARM), goals)


def test_a_guess_with_moving_bones_is_refused():
    walk, rig = captured_walk(2), preset_rig("g1")
    bones = walk.translations()
    bones[:, 1] += 0.2
    with pytest.raises(InputError, match=r"left_hip_pitch_skel.*rigid"):
        solve(rig, [PositionGoal(0, (0, 1, 0))], guess=replace(walk, local_translation=bones))


def test_the_robot_reaches_across_itself_without_passing_through():
    rig, guess = preset_rig("g1"), Clip.from_qpos(standing_qpos(1))
    wrist, held = g1.SKELETON.index("left_wrist_yaw_skel"), [0, *g1.FOOT_POINTS.tolist()]

    def reach(target, **options):
        goals = [PositionGoal(joint, guess.positions()[0, joint]) for joint in held]
        solution = solve(rig, [PositionGoal(wrist, target), *goals], guess=guess, **options)
        missed = np.linalg.norm(solution.clip.positions()[0, wrist] - target)
        assert solution.errors[0, 0] == pytest.approx(missed, abs=1e-6)
        return self_overlap(solution.clip.qpos()).depth[0], missed

    assert reach([-0.05, 0.9, 0.12], clear=False)[0] > 0.02
    assert max(reach([-0.05, 0.9, 0.12])) < 0.01
    overlap, missed = reach([0.0, 0.95, 0.0])  # inside its chest
    assert overlap < 0.01 < missed


def test_the_floor_counts_unless_the_goals_are_far_below_it():
    rig, guess = preset_rig("g1"), Clip.from_qpos(standing_qpos(1))
    near, far = (solve(rig, [PositionGoal(0, [0, y, 0])], guess=guess) for y in (0.74, 0))
    assert lowest_point(near.clip.qpos()).height[0] > -0.01
    assert far.errors.max() < 1e-3
