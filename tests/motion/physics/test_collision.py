import subprocess
import sys

import numpy as np
import pytest

from motionserve.motion import InputError, g1
from motionserve.motion.geometry import rotations
from motionserve.motion.physics import LINK_NAMES, link_heights, lowest_point, self_overlap
from support.plant import mujoco_collisions


def random_poses(count, seed=0):
    random = np.random.default_rng(seed)
    qpos = np.zeros((count, g1.QPOS_WIDTH))
    qpos[:, :3] = random.uniform([-5, -5, 0], [5, 5, 0.6], (count, 3))
    qpos[:, 3:7] = rotations.normalize(random.normal(size=(count, 4)))
    qpos[:, 7:] = random.uniform(*g1.HINGE_LIMITS.T, (count, 29)) * random.uniform(
        0, 1.3, (count, 1)
    )
    return qpos


def standing():
    qpos = np.zeros(g1.QPOS_WIDTH)
    qpos[2:4] = 0.791864, 1
    return qpos


def test_random_poses_agree_with_mujoco():
    qpos = random_poses(2000)
    depths, names, sunk = mujoco_collisions(qpos)
    overlap = self_overlap(qpos)
    assert 0.2 < np.mean(depths > 0) < 0.8
    np.testing.assert_allclose(overlap.depth, depths, atol=1e-5)
    assert [{LINK_NAMES[link] for link in pair if link >= 0} for pair in overlap.links] == names
    heights = lowest_point(qpos, hull=False).height
    np.testing.assert_allclose(np.maximum(-heights, 0), sunk, atol=1e-5)


def test_a_standing_robot_is_clear_and_on_its_soles():
    overlap, lowest = self_overlap(standing()), lowest_point(standing())
    assert overlap.depth == 0
    assert overlap.links.tolist() == [-1, -1]
    assert lowest.height == pytest.approx(0, abs=1e-3)
    assert LINK_NAMES[lowest.link].endswith("ankle_roll_link")


def test_an_arm_in_the_chest_is_named():
    qpos = standing()
    qpos[7 + g1.HINGE_NAMES.index("left_shoulder_roll")] = -0.6
    overlap = self_overlap(qpos)
    assert overlap.depth > 0.03
    assert LINK_NAMES[overlap.links[0]] == "torso_link"
    assert LINK_NAMES[overlap.links[1]].startswith("left_")


def test_the_hull_reaches_beyond_the_capsules():
    qpos = random_poses(200)
    beyond = link_heights(qpos, hull=False) - link_heights(qpos)
    assert beyond.min() >= 0
    assert beyond[:, LINK_NAMES.index("torso_link")].max() > 0.02


def test_any_leading_axes():
    qpos = random_poses(6)
    overlap = self_overlap(qpos.reshape(2, 3, -1))
    assert overlap.links.shape == (2, 3, 2)
    np.testing.assert_array_equal(overlap.depth.ravel(), self_overlap(qpos).depth)
    assert lowest_point(qpos.reshape(2, 3, -1)).link.shape == (2, 3)


@pytest.mark.parametrize("query", [self_overlap, lowest_point])
@pytest.mark.parametrize(
    ("qpos", "cause"),
    [(np.zeros((2, 18)), "shape"), (np.full(36, np.nan), "NaN"), (np.zeros(36), "unit")],
)
def test_bad_poses_are_refused(query, qpos, cause):
    with pytest.raises(InputError, match=cause):
        query(qpos)


def test_importing_the_package_imports_nothing_heavy():
    code = (
        "import sys, motionserve.motion.physics\n"
        "print(*{'numba', 'mujoco', 'onnxruntime', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
