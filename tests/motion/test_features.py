import numpy as np
import pytest
from safetensors.numpy import load_file

from motionserve.motion import features, g1
from motionserve.motion.features import DUAL, GLOBAL, LOCAL
from motionserve.motion.statistics import Statistics
from support import shared


@pytest.fixture(scope="module")
def recorded():
    return load_file(shared("reference/motionbricks/features.safetensors"))


def close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual, expected, atol=tolerance, rtol=1e-5)


def test_layout_widths():
    assert [x.width for x in (DUAL, GLOBAL, LOCAL, features.KEY_POSE)] == [418, 414, 413, 304]


def test_features_of_a_clip(recorded):
    clip = recorded["in/joint_positions"], recorded["in/global_rotations"]
    dual = features.dual_features(*clip)
    close(dual, recorded["dual_418"])
    turned = features.dual_features(*clip, first_heading=1.0)
    close(turned[:, DUAL.columns(GLOBAL)], recorded["first_heading_1rad_414"])

    constants = load_file(shared("reference/motionbricks/constants.safetensors"))
    statistics = Statistics(constants["mean"], constants["std"])
    for name, layout in [("global_414", GLOBAL), ("local_413", LOCAL)]:
        columns = DUAL.columns(layout)
        close(dual[:, columns], recorded[name])
        close(statistics[columns].normalize(dual[:, columns]), recorded[f"{name}_normalized"], 1e-3)


def test_features_back_to_motion(recorded):
    integrated = features.global_root(*features.integrate_root(recorded["local_413"]))
    close(integrated, recorded["local_to_global_414"][:, :5])
    root = GLOBAL.view(recorded["global_414"], "root_position")
    local = features.to_local_rotations(recorded["global_414"], GLOBAL)
    close(local, recorded["inverse/local_rotations"])
    close(g1.SKELETON.forward_kinematics(root, local)[0], recorded["inverse/joint_positions"])
    close(g1.qpos_from_local(root, local), recorded["qpos"])


def test_qpos_back_to_joints(recorded):
    positions, world = g1.forward_kinematics(recorded["qpos"])
    close(positions, recorded["qpos_inverse/joint_positions"])
    close(world, recorded["qpos_inverse/global_rotations"])


def test_contacts_need_a_low_foot():
    standing = np.tile(g1.SKELETON.rest_positions(), (2, 3, 1, 1))
    standing[..., 1] += np.array([0.8, 1.0])[:, None, None]
    dual = features.dual_features(standing, np.tile(np.eye(3), (2, 3, 34, 1, 1)))
    assert DUAL.view(dual, "contacts").sum((1, 2)).tolist() == [12, 0]
