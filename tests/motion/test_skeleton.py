import subprocess
import sys

import numpy as np
import pytest

from motionserve.motion import InputError, Skeleton, g1
from motionserve.motion.geometry import rotations
from motionserve.motion.skeletons import SKELETONS, joint_groups, named_skeleton, skeleton_with
from support.poses import random_rotations


def random_tree(joints, seed=0):
    random = np.random.default_rng(seed)
    parents = [-1] + [random.integers(joint) for joint in range(1, joints)]
    names = tuple(f"joint{joint}" for joint in range(joints))
    return Skeleton("tree", names, np.array(parents), random.normal(size=(joints, 3)))


def by_definition(skeleton, root, local, bones):
    positions, world = [root], [local[..., 0, :, :]]
    for joint, parent in list(enumerate(skeleton.parents))[1:]:
        positions.append(positions[parent] + (world[parent] @ bones[..., joint, :, None])[..., 0])
        world.append(world[parent] @ local[..., joint, :, :])
    return np.stack(positions, -2), np.stack(world, -3)


@pytest.mark.parametrize("leading", [(), (0,), (4,), (2, 3), (129,), (3, 1400)])
@pytest.mark.parametrize("joints", [1, 9])
@pytest.mark.parametrize("animated_bones", [False, True])
def test_every_loop_agrees_with_the_definition(leading, joints, animated_bones):
    skeleton, random = random_tree(joints), np.random.default_rng(1)
    root, local = random.normal(size=(*leading, 3)), random_rotations((*leading, joints))
    bones = random.normal(size=(*leading, joints, 3)) if animated_bones else None
    expected = by_definition(skeleton, root, local, skeleton.offsets if bones is None else bones)
    xyzw = rotations.matrix_to_xyzw(local)
    untouched = local.copy(), xyzw.copy(), np.getbufsize()

    positions, world = skeleton.forward_kinematics(root, local, bones)
    assert positions.flags.c_contiguous and world.flags.c_contiguous
    np.testing.assert_allclose(positions, expected[0], atol=1e-12, strict=True)
    np.testing.assert_allclose(world, expected[1], atol=1e-12, strict=True)
    positions, world = skeleton.forward_kinematics_xyzw(root, xyzw, bones)
    np.testing.assert_allclose(positions, expected[0], atol=1e-12, strict=True)
    np.testing.assert_allclose(rotations.xyzw_to_matrix(world), expected[1], atol=1e-12)
    np.testing.assert_equal((local, xyzw, np.getbufsize()), untouched)


def test_local_and_global_rotations_undo_each_other():
    skeleton, local = random_tree(20), random_rotations((2, 3, 20))
    positions, world = skeleton.forward_kinematics(np.ones(3), local)
    np.testing.assert_allclose(skeleton.local_rotations(world), local, atol=1e-12)
    np.testing.assert_array_equal(skeleton.global_rotations(local), world)
    np.testing.assert_allclose(skeleton.positions_from_global(np.ones(3), world), positions)


def test_quaternions_keep_single_precision():
    xyzw = rotations.matrix_to_xyzw(random_rotations((50, 34)))
    single = g1.SKELETON.forward_kinematics_xyzw(np.zeros(3), xyzw.astype(np.float32))
    double = g1.SKELETON.forward_kinematics_xyzw(np.zeros(3), xyzw)
    for low, high in zip(single, double, strict=True):
        assert low.dtype == np.float32
        np.testing.assert_allclose(low, high, atol=2e-6)


def test_wrong_shapes_are_named():
    with pytest.raises(InputError, match=r"\[..., 34, 3, 3\], not \[2, 30, 3, 3\]"):
        g1.SKELETON.forward_kinematics(np.zeros((2, 3)), random_rotations((2, 30)))
    with pytest.raises(InputError, match=r"root_translation must have shape \[2, 3\]"):
        g1.SKELETON.forward_kinematics(np.zeros((5, 3)), random_rotations((2, 34)))


@pytest.mark.parametrize(
    ("parents", "offsets", "message"),
    [
        ([-1, -1], np.zeros((2, 3)), "one root"),
        ([-1, 1], np.zeros((2, 3)), "parents before children"),
        ([-1, 0], np.zeros((2, 2)), r"offsets \[2, 3\]"),
        ([-1, 0], np.full((2, 3), np.nan), "NaN"),
    ],
)
def test_a_broken_hierarchy_is_refused(parents, offsets, message):
    with pytest.raises(InputError, match=message):
        Skeleton("broken", ("a", "b"), np.array(parents), offsets)


def test_skeletons_by_name_and_by_size():
    assert named_skeleton("g1") is named_skeleton("g1skel34") is g1.SKELETON
    assert [len(skeleton) for skeleton in SKELETONS.values()] == [34, 30, 77, 22]
    assert all(skeleton_with(len(skeleton)) is skeleton for skeleton in SKELETONS.values())
    with pytest.raises(InputError, match=r"'mixamo'.*somaskel30"):
        named_skeleton("mixamo")
    with pytest.raises(InputError, match=r"24 joints.*22 \(smplx22\)"):
        skeleton_with(24)


@pytest.mark.parametrize("skeleton", SKELETONS.values(), ids=SKELETONS)
def test_groups_lie_where_their_names_say(skeleton):
    groups, (x, y, z) = joint_groups(skeleton), skeleton.rest_positions().T
    assert (x[[groups.left_hip, *groups.left_foot, *groups.left_hand]] > 0).all()
    assert (x[[groups.right_hip, *groups.right_foot, *groups.right_hand]] < 0).all()
    assert (y[groups.foot_points] < -0.7).all()
    assert (z[groups.foot_points[1::2]] > z[groups.foot_points[::2]]).all()


def test_groups_follow_the_names_when_a_joint_is_added():
    full = SKELETONS["somaskel77"]
    under_root = Skeleton(
        "file", ("Root", *full.joint_names), np.r_[-1, full.parents + 1], np.zeros((78, 3))
    )
    assert (joint_groups(under_root).left_hand == joint_groups(full).left_hand + 1).all()
    with pytest.raises(InputError, match="not known"):
        joint_groups(random_tree(5))


def test_end_effectors_hold_whole_chains_and_turn_their_first_joints():
    groups = joint_groups(g1.SKELETON)
    placed, turned = groups.end_effectors(["root", "left_hand"])
    assert (placed.tolist(), turned.tolist()) == ([0, 24, 25], [0, 24])
    assert (groups.foot_points == g1.FOOT_POINTS).all()
    with pytest.raises(InputError, match=r"'head'.*left_foot"):
        groups.end_effectors(["head"])


def test_the_toolkit_imports_nothing_heavy():
    code = (
        "import sys, motionserve.motion.representations, motionserve.motion.metrics, "
        "motionserve.styles.mbstyle; "
        "print(*{'scipy', 'numba', 'matplotlib', 'torch', 'gguf'} & sys.modules.keys())"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert result.stdout.split() == []


@pytest.mark.parametrize("seed", range(3))
def test_paths_and_ancestors_follow_the_parents(seed):
    random = np.random.default_rng(seed)
    parents = [-1, *(random.integers(joint) for joint in range(1, 20))]
    tree = Skeleton("tree", tuple(map(str, range(20))), np.array(parents), np.zeros((20, 3)))
    for joint in range(1, 20):
        assert tree.path_to(joint) == [*tree.path_to(parents[joint]), joint]
        shared = set(tree.path_to(joint)) & set(tree.path_to(19))
        assert tree.common_ancestor([joint, 19]) == max(shared)
