from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import InputError, Skeleton, read_clip
from motionserve.motion.humanoid import find_anatomy, find_feet
from motionserve.motion.humanoid.joint_names import JointNames
from motionserve.motion.quality import judge
from motionserve.motion.skeletons import SKELETONS, joint_groups
from support import shared
from support.poses import renamed, wandering

HUMAN = SKELETONS["somaskel30"]


def unnamed(clip):
    return renamed(clip, (f"bone{joint}" for joint in range(len(clip.skeleton))))


@pytest.mark.parametrize("skeleton", SKELETONS.values(), ids=SKELETONS)
def test_the_feet_of_the_known_skeletons_are_their_contact_points(skeleton):
    assert (find_feet(wandering(skeleton)) == joint_groups(skeleton).foot_points).all()


@pytest.mark.parametrize(
    ("ankle", "toe"),
    [
        ("mixamorig:{Side}Foot", "mixamorig:{Side}ToeBase"),
        ("foot_{s}", "ball_{s}"),
        ("Bip01 {S} Foot", "Bip01 {S} Toe0"),
        ("{s}foot", "{s}toes"),
        ("Ankle{Side}", "Foot{Side}"),
        ("DEF-foot.{S}", "DEF-toe.{S}"),
        ("{S}Foot", "tip{s}"),
    ],
)
def test_feet_are_found_under_each_rigs_names(ankle, toe):
    names = [f"bone{joint}" for joint in range(30)]
    for side, joint in (("Left", 24), ("Right", 28)):
        words = {"Side": side, "S": side[0], "s": side[0].lower()}
        names[joint : joint + 2] = ankle.format(**words), toe.format(**words)
    names[8:10] = "ik_foot_l", "ik_foot_r"
    upside_down = replace(wandering(HUMAN), local_rotation_xyzw=np.tile([1, 0, 0, 0], (20, 30, 1)))
    assert find_feet(renamed(upside_down, names)).tolist() == [24, 25, 28, 29]


def test_feet_height_and_sides_are_found_without_names():
    body = find_anatomy(unnamed(wandering(HUMAN)))
    assert body.feet.tolist() == [24, 25, 28, 29] and body.hips == 0
    assert body.height() == pytest.approx(1.76, abs=0.01)
    sides = [("Left" in n) - ("Right" in n) if "Eye" not in n else 0 for n in HUMAN.joint_names]
    assert body.sides.tolist() == sides


def test_a_figure_without_legs_has_no_feet():
    snake = Skeleton("snake", tuple("abcd"), np.arange(-1, 3), np.tile([0, 0, 0.2], (4, 1)))
    with pytest.raises(InputError, match="--feet"):
        find_feet(wandering(snake))


def test_feet_are_found_in_other_peoples_files():
    expected = {
        "bvh/anatomical_names_zup.bvh": ("L_Foot", "L_Toe", "R_Foot", "R_Toe"),
        "bvh/cmu_daz_10_01.bvh": ("lFoot", "rFoot"),
        "bvh/mixed_orders_zup.bvh": ("LeftFoot", "LeftForeFoot", "RightFoot", "RightForeFoot"),
        "glb/mesh2motion_human.glb": ("foot_l", "ball_l", "foot_r", "ball_r"),
    }
    for name, feet in expected.items():
        found = judge(read_clip(shared(f"data/formats/{name}")))
        assert found.feet == feet
        assert abs(found.foot_height) < 0.12


@pytest.mark.parametrize(
    "thigh", ["rig:{Side}UpLeg", "thigh.{S}", "{s}Thigh", "{s}femur", "{S}THIGH", "thigh{side}"]
)
def test_the_side_of_a_leg_is_read_under_each_rigs_names(thigh):
    names = [f"bone{joint}" for joint in range(30)]
    names[1] = "spine"
    for side, joint in (("Left", 22), ("Right", 26)):
        names[joint] = thigh.format(Side=side, side=side.lower(), S=side[0], s=side[0].lower())
    assert JointNames(replace(HUMAN, joint_names=tuple(names))).side[[22, 26]].tolist() == [1, -1]
