import numpy as np
import pytest

from motionserve.motion import Clip, InputError, Skeleton, g1
from motionserve.motion.avatar import BONES, PARENTS, STANDARD_AVATAR, Avatar
from motionserve.motion.edit import at_rest
from motionserve.motion.formats import read_figure
from motionserve.motion.geometry.directions import vector_angle
from motionserve.planner import Command
from support.motion_files import vrm_avatar

REST = Skeleton("avatar", BONES, PARENTS, STANDARD_AVATAR.offsets).rest_positions()
REST += STANDARD_AVATAR.offsets[0] - REST[0]


def places(avatar, qpos):
    pose, skeleton = avatar.pose(qpos), Skeleton("avatar", BONES, PARENTS, avatar.offsets)
    positions = Clip(skeleton, pose.hips, pose.rotations_xyzw).positions()
    return dict(zip(BONES, positions.swapaxes(0, 1), strict=True))


def chibi():
    """A VRM 0.x figure, which faces -Z, with short bent legs and no optional bones."""
    rest = dict(zip(BONES, REST * (-0.7, 0.5, -0.7), strict=True))
    for side in ("left", "right"):
        rest[f"{side}LowerLeg"] += (0, 0.02, -0.015)
    optional = ("chest", "Chest", "neck", "Toes", "Shoulder")
    return Avatar({name: at for name, at in rest.items() if not name.endswith(optional)})


@pytest.fixture(scope="module")
def walk(starter):
    agent = starter.agent()
    clips = [
        agent.play(Command(style, move), 45)
        for style, move in [("walk", (1, 1)), ("walk_wave", (-1, 0))]
    ]
    return np.concatenate([c.qpos() for c in clips]), np.concatenate([c.contacts for c in clips])


def test_a_robot_in_a_t_pose_turns_no_bone():
    qpos = np.eye(36)[3]
    qpos[2] = -g1.forward_kinematics(qpos)[0][:, 1].min()
    for side, sign in (("left", 1), ("right", -1)):
        qpos[7 + g1.HINGE_NAMES.index(f"{side}_shoulder_roll")] = sign * np.pi / 2
        qpos[7 + g1.HINGE_NAMES.index(f"{side}_elbow")] = np.pi / 2
    pose = STANDARD_AVATAR.pose(qpos)
    np.testing.assert_allclose(pose.hips, REST[0], atol=1e-3)
    np.testing.assert_allclose(pose.rotations_xyzw[:, :3], 0, atol=5e-3)


@pytest.mark.parametrize("avatar", [STANDARD_AVATAR, chibi()], ids=["standard", "chibi"])
def test_limbs_point_as_the_robots_do_and_planted_feet_stay(avatar, walk):
    qpos, contacts = walk
    ours, theirs = places(avatar, qpos), g1.forward_kinematics(qpos)[0]
    for number, side in enumerate(("left", "right")):
        for bones, links in [
            (("LowerLeg", "Foot"), ("knee", "ankle_roll")),
            (("UpperArm", "LowerArm"), ("shoulder_roll", "elbow")),
            (("LowerArm", "Hand"), ("elbow", "wrist_pitch")),
        ]:
            start, end = (theirs[:, g1.SKELETON.index(f"{side}_{link}_skel")] for link in links)
            apart = vector_angle(ours[side + bones[1]] - ours[side + bones[0]], end - start)
            assert np.degrees(apart).mean() < 10, bones
        planted = contacts[:, 2 * number : 2 * number + 2].all(axis=1)
        ankles = np.stack(
            [ours[f"{side}Foot"] / avatar.scale, theirs[:, g1.FOOT_POINTS[2 * number]]]
        )
        slides = (
            np.linalg.norm(np.diff(ankles, axis=1), axis=-1)[:, planted[1:] & planted[:-1]] * 30
        )
        assert slides[0].mean() < slides[1].mean() + 0.02
        rest = avatar.offsets[
            [0, *(BONES.index(side + n) for n in ("UpperLeg", "LowerLeg", "Foot"))]
        ]
        assert np.median(ours[f"{side}Foot"][planted, 1]) == pytest.approx(
            rest[:, 1].sum(), abs=0.015
        )


@pytest.mark.parametrize("version", [0, 1])
def test_an_avatar_comes_from_a_vrm_file(tmp_path, version):
    avatar = Avatar.of_figure(read_figure(vrm_avatar(tmp_path / "a.vrm", version))[0])
    np.testing.assert_allclose(avatar.offsets, STANDARD_AVATAR.offsets, atol=1e-5)
    with pytest.raises(InputError, match="has no hips"):
        Avatar.of_figure(at_rest(g1.SKELETON))
