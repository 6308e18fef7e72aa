import numpy as np
import pytest

from motionserve.motion import InputError, g1, soma
from support.poses import random_rotations, wandering


def test_both_sets_of_frames_give_the_same_pose():
    standard = random_rotations((2, 3, 77))
    native = soma.from_standard_tpose(standard)
    np.testing.assert_allclose(
        soma.NATIVE.forward_kinematics(np.ones(3), native)[0],
        soma.FULL.forward_kinematics(np.ones(3), standard)[0],
        atol=1e-6,  # the two sets of offsets are stored to 0.01 µm, the frames to seven digits
    )
    np.testing.assert_allclose(soma.to_standard_tpose(native), standard, atol=1e-12)


def test_resizing_moves_only_the_fingertips_and_comes_back():
    small = wandering(soma.SMALL)
    full = soma.resized(small)
    moved = np.linalg.norm(full.positions()[:, soma.SUBSET] - small.positions(), axis=-1).max(0)
    fingertips = [name for name in soma.SMALL.joint_names if name.endswith("End")]
    assert np.flatnonzero(moved > 1e-6).tolist() == soma.SMALL.indices(fingertips).tolist()
    np.testing.assert_allclose(soma.resized(full).positions(), small.positions(), atol=1e-12)


def test_toe_ends_copy_the_toe_bases():
    assert soma.full_contacts(np.array([[0, 1, 1, 0]])).tolist() == [[0, 1, 1, 1, 0, 0]]


def test_other_skeletons_are_refused():
    with pytest.raises(InputError, match="somaskel30 or somaskel77"):
        soma.resized(wandering(g1.SKELETON))
    with pytest.raises(InputError, match=r"\[..., 77, 3, 3\]"):
        soma.to_standard_tpose(random_rotations((30,)))
