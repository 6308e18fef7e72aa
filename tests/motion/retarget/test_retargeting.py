import warnings
from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import (
    AssumptionWarning,
    Clip,
    InputError,
    Skeleton,
    g1,
    metrics,
    read_clip,
    write_clip,
)
from motionserve.motion.edit import (
    at_rest,
    rebased,
    reoriented,
    scaled,
    with_root_track,
    world_xyzw,
)
from motionserve.motion.edit.seams import concatenate, select_frames
from motionserve.motion.formats import read_figure
from motionserve.motion.geometry import rotations
from motionserve.motion.humanoid import find_humanoid
from motionserve.motion.retarget import (
    Pairs,
    lock_feet_with_report,
    retarget,
    retarget_with_report,
    travel_scale,
)
from motionserve.motion.skeletons import SKELETONS, joint_groups
from support import shared
from support.walks import captured_walk, human_walk

WALKS = [
    "cmu/02_01.bvh.gz",
    "cmu/16_23.bvh.gz",
    "100style/angry.bvh.gz",
    "snu-walk/wd2_WalkForwardSlow03.bvh.gz",
    "snu-walk/wd2_start_135d_right_47.bvh.gz",
    "snu-walk/wd2_WalkTongTong04.bvh.gz",  # a foot hangs still at the top of a hop
    "kimodo/soma/05_root_path/motion.npz",
    "formats/bvh/accad_male1_walk.bvh",
    "formats/bvh/anatomical_names_zup.bvh",
    "formats/bvh/cmu_02_01_120fps.bvh",
    "formats/bvh/fair_zombie_zup.bvh",
]


def assert_within_limits(clip):
    assert metrics.limit_excess(clip.qpos()).max() == 0
    assert metrics.speed_excess(clip.qpos(), clip.fps).max() == 0


def assert_walks(clip, feet=g1.FOOT_POINTS):
    positions = clip.positions()
    assert metrics.slide(positions, clip.fps, feet).mean() < 0.04
    planted = positions[:, feet[1::2], 1][clip.contacts[:, 1::2]]
    planted -= at_rest(clip.skeleton).positions()[0, feet[1], 1]  # SOMA-77's toes have lower tips
    assert len(planted) > len(clip) / 3 and np.abs(planted).max() < 0.015


def bones(clip):
    """Unit vectors [F, 8, 3] along the limbs."""
    body = find_humanoid(clip)
    parts = ("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist")
    limbs = [body.limb(side, limb) for side in ("left", "right") for limb in parts]
    return rotations.normalize(np.diff(clip.positions()[:, limbs], axis=2)).reshape(len(clip), 8, 3)


def apart(a, b):
    """The largest distance between joints, wherever the two are on the ground."""
    first, second = (clip.positions() - clip.root_translation[:1] * [1, 0, 1] for clip in (a, b))
    return np.linalg.norm(first - second, axis=-1).max()


@pytest.mark.parametrize("name", WALKS)
def test_captured_walks(name):
    source = read_clip(shared(f"data/{name}"))[:500]
    clip = retarget(source, "g1")
    assert_walks(clip)
    assert_within_limits(clip)
    assert np.vecdot(bones(clip), bones(source)[-len(clip) :]).mean() > 0.96


@pytest.mark.parametrize("skeleton", ["smplx22", "somaskel30", "somaskel77"])
def test_to_each_human_and_back(skeleton):
    human = human_walk(skeleton)
    assert human.skeleton is SKELETONS[skeleton]
    assert_walks(human, joint_groups(human.skeleton).foot_points)
    back = retarget(human, "g1")
    assert_walks(back)
    assert_within_limits(back)
    assert np.vecdot(bones(back), bones(captured_walk())).min() > 0.95


def test_unit_axis_height_and_floor_do_not_matter(tmp_path):
    walk = human_walk()
    expected = retarget(walk, "g1")
    raised = replace(walk, root_translation=walk.root_translation + np.array([3, 0.4, -2]))
    for other in (scaled(walk, 1.25), scaled(walk, 0.6), raised):
        assert apart(retarget(other, "g1"), expected) < 1e-3
    np.save(tmp_path / "y.npy", walk.positions())
    np.save(tmp_path / "z.npy", walk.positions()[..., [0, 2, 1]] * [100, -100, 100])
    y_up, z_up = (retarget(read_clip(tmp_path / name), "g1") for name in ("y.npy", "z.npy"))
    assert apart(y_up, z_up) < 1e-3


@pytest.mark.parametrize("skeleton", ["smplx22", "somaskel30"])
@pytest.mark.parametrize(("degrees", "size"), [(0, 1), (12, 0.4), (90, 100), (-170, 2)])
def test_a_characters_pelvis_goes_where_the_robots_does(skeleton, degrees, size):
    walk, figure = captured_walk(30).turned(2.0), scaled(at_rest(SKELETONS[skeleton]), size)
    facing = rotations.heading_to_xyzw(np.radians(degrees))
    figure = reoriented(replace(figure, root_translation=figure.root_translation + 3), facing)
    clip, scale = retarget(walk, figure), travel_scale(g1.SKELETON, figure)
    assert scale == pytest.approx(1.37 * size, rel=0.01)
    np.testing.assert_allclose(
        clip.root_translation[:, ::2], scale * walk.root_translation[:, ::2], atol=1e-9 * size
    )
    pelvis = rotations.multiply_xyzw(clip.local_rotation_xyzw[:, 0], facing)
    assert rotations.angle_between(pelvis, walk.local_rotation_xyzw[:, 0]).max() < np.radians(1)


@pytest.mark.parametrize("name", ["CesiumMan", "mesh2motion_human", "robot"])
def test_the_pelvis_of_each_sample_character_goes_where_the_robots_does(name):
    walk, figure = (
        captured_walk(30).turned(1.0),
        read_figure(shared(f"data/formats/glb/{name}.glb"))[0],
    )
    result = retarget_with_report(walk, figure)
    expected = travel_scale("g1", figure) * walk.root_translation[:, ::2]
    pelvis = result.clip.positions()[:, result.target["pelvis"], ::2]
    np.testing.assert_allclose(pelvis, expected, atol=1e-9)


def test_what_was_assumed_is_a_warning():
    walk = replace(human_walk(), contacts=None)
    with pytest.warns(AssumptionWarning, match="floor at a height of 0.40 m"):
        retarget(replace(walk, root_translation=walk.root_translation + 0.4), "somaskel30")
    with pytest.warns(AssumptionWarning, match="calibration pose"):
        retarget(concatenate([at_rest(walk.skeleton), walk]), "somaskel30")
    with warnings.catch_warnings(action="error"):
        retarget(walk, "somaskel30")


def test_the_starting_frame_hardly_matters():
    walk = human_walk(frames=150)
    assert apart(retarget(walk, "g1")[60:], retarget(walk[37:], "g1")[23:]) < 0.005


@pytest.mark.parametrize(("pose", "likeness"), [("A", 0.97), ("mid-stride", 0.9)])
def test_the_rest_pose_hardly_matters(pose, likeness):
    walk = human_walk("somaskel30")
    rest = np.tile(rotations.IDENTITY_XYZW, (30, 1))
    if pose == "A":
        for side, sign in (("Left", -1), ("Right", 1)):
            arm = [
                j
                for j, n in enumerate(walk.skeleton.joint_names)
                if side in n and ("Arm" in n or "Hand" in n)
            ]
            rest[arm] = rotations.axis_angle_to_xyzw(np.array([0, 0, sign * 0.9]))
    else:
        rest = world_xyzw(walk.skeleton, walk.local_rotation_xyzw[25]).copy()
    expected, clip = (retarget(each, "g1") for each in (walk, rebased(walk, rest)))
    assert_walks(clip)
    assert np.vecdot(bones(clip), bones(expected)).min() > likeness


@pytest.mark.parametrize("frames", [1, 4, 30])
def test_a_calibration_pose_is_left_out(frames):
    walk = replace(human_walk(), contacts=None)
    result = retarget_with_report(concatenate([*[at_rest(walk.skeleton)] * frames, walk]), "g1")
    assert "calibration pose" in result.notes[0].message
    assert apart(result.clip, retarget(walk, "g1")) < 1e-3


def test_a_held_pose_does_not_shake():
    clip = retarget(select_frames(human_walk(), np.full(40, 20)), "g1")
    assert np.ptp(clip.positions(), axis=0).max() < 1e-4


def test_a_walk_on_the_spot_travels_on_the_robot_and_stays_on_a_character():
    walk = human_walk()
    steady = np.linspace(0, 1, len(walk))[:, None] * np.diff(walk.root_translation[[0, -1]], axis=0)
    in_place = replace(walk, root_translation=walk.root_translation - steady * [1, 0, 1])
    robot = retarget(in_place, "g1")
    assert_walks(robot)
    assert np.ptp(robot.root_translation[:, 2]) == pytest.approx(2.4, rel=0.2)
    assert np.ptp(retarget(in_place, "somaskel30").root_translation[:, 2]) < 0.2


def test_wild_motion_stays_within_the_robots_limits():
    skeleton, random = SKELETONS["smplx22"], np.random.default_rng(0)
    turns = rotations.axis_angle_to_xyzw(random.normal(0, 0.25, (40, 22, 3)).cumsum(axis=0))
    assert_within_limits(retarget(Clip(skeleton, np.tile([0, 1.0, 0], (40, 1)), turns), "g1"))


def test_a_bvh_without_frames_is_a_target(tmp_path):
    old = SKELETONS["somaskel30"]
    long_armed = old.offsets * np.where(["Hand" in n for n in old.joint_names], 1.3, 1)[:, None]
    write_clip(
        at_rest(Skeleton("mine", old.joint_names, old.parents, long_armed)),
        path := tmp_path / "rig.bvh",
    )
    path.write_text(path.read_text().rsplit("\n", 2)[0].replace("Frames: 1", "Frames: 0"))
    figure, character = read_figure(path)
    clip = retarget(captured_walk(), figure)
    assert character is None and clip.skeleton is figure.skeleton
    assert np.vecdot(bones(clip), bones(captured_walk())).min() > 0.95


def test_locking_feet_keeps_root_motion_and_a_robots_arms():
    walk, robot = with_root_track(human_walk()), captured_walk()
    locked = lock_feet_with_report(walk).clip
    np.testing.assert_allclose(locked.root_translation, walk.root_translation, atol=1e-9)
    assert np.linalg.norm(locked.positions() - walk.positions(), axis=-1).max() < 0.06
    np.testing.assert_allclose(
        lock_feet_with_report(robot).clip.qpos()[:, 19:], robot.qpos()[:, 19:]
    )


def test_the_g1s_own_parts_cannot_be_paired_anew():
    with pytest.raises(InputError, match=r"\[target\]"):
        retarget(human_walk(), "g1", pairs=Pairs(target={"pelvis": "waist_yaw_skel"}))
