import mujoco
import numpy as np
import pytest
from safetensors.numpy import load_file

from motionserve.motion import Clip, InputError, Skeleton, g1
from motionserve.motion.geometry import rotations
from support import shared


@pytest.fixture
def qpos():
    rng = np.random.default_rng(0)
    root = [rng.normal(size=(20, 3)), rotations.normalize(rng.normal(size=(20, 4)))]
    return np.concatenate([*root, rng.uniform(*g1.HINGE_LIMITS.T, size=(20, 29))], axis=1)


def test_qpos_survives_a_clip(qpos):
    back = Clip.from_qpos(qpos).qpos()
    np.testing.assert_allclose(back[:, :3], qpos[:, :3])
    np.testing.assert_allclose(back[:, 7:], qpos[:, 7:], atol=1e-12)
    np.testing.assert_allclose(np.abs((back * qpos)[:, 3:7].sum(-1)), 1)


def test_hinge_matrices_equal_the_quaternions(qpos):
    expected = rotations.xyzw_to_matrix(g1.qpos_to_local_xyzw(qpos))[:, g1.HINGE_JOINTS]
    np.testing.assert_allclose(g1.hinge_matrices(qpos[:, 7:]), expected, atol=1e-12)


def test_mujoco_puts_every_body_in_the_same_place(qpos):
    model = mujoco.MjModel.from_xml_path(str(shared("data/kimodo/g1_meshless.xml")))
    data = mujoco.MjData(model)
    np.testing.assert_allclose(g1.HINGE_LIMITS, model.jnt_range[1:])
    for row, positions in zip(qpos, Clip.from_qpos(qpos).positions(), strict=True):
        data.qpos[:] = row
        mujoco.mj_kinematics(model, data)
        bodies = data.xpos[2:, g1.ROOT_POSITION]
        np.testing.assert_allclose(positions[g1.HINGE_JOINTS], bodies, atol=1e-9)


def test_the_skeleton_is_the_released_one():
    constants = load_file(shared("reference/motionbricks/constants.safetensors"))
    np.testing.assert_array_equal(g1.SKELETON.parents, constants["parents"])
    np.testing.assert_allclose(g1.SKELETON.rest_positions(), constants["neutral_joints"], atol=1e-6)


def test_placing_is_a_rigid_motion(qpos):
    moved = g1.placed(qpos, [3.0, -2.0], 2.5)
    assert g1.heading(moved[0]) == pytest.approx(2.5)
    np.testing.assert_allclose(moved[0, g1.ROOT_GROUND], [3, -2])
    turned = Clip.from_qpos(qpos).turned(2.5 - g1.heading(qpos[0])).positions()
    shift = Clip.from_qpos(moved).positions() - turned
    np.testing.assert_allclose(shift - shift[0, 0], 0, atol=1e-12)
    assert shift[0, 0, 1] == pytest.approx(0)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.zeros((4, 35)), r"\[frames, 36\], not \[4, 35\]"),
        (np.zeros((0, 36)), r"not \[0, 36\]"),
        (np.full((4, 36), np.nan), "frame 0 has NaN"),
        (np.zeros((4, 36)), "unit WXYZ quaternion"),
        ([[1, 2], [3]], "rows of 36 numbers"),
    ],
)
def test_bad_qpos_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        Clip.from_qpos(rows)


def test_only_g1_has_a_qpos():
    stick = Skeleton("stick", ("root", "tip"), [-1, 0], [[0, 0, 0], [0, 1, 0]])
    clip = Clip(stick, np.zeros((1, 3)), np.tile(rotations.IDENTITY_XYZW, (1, 2, 1)))
    with pytest.raises(InputError, match="'stick'"):
        clip.qpos()
