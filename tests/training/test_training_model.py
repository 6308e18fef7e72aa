"""What is trained is what is served, and the losses see what the planner would play."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from motionserve.motion import features, g1
from motionserve.motion.features import DUAL, GLOBAL_ROOT, LOCAL
from motionserve.training.data.sampler import WindowSampler
from motionserve.training.data.windows import feature_statistics
from motionserve.training.model import kinematics
from motionserve.training.model.losses import WEIGHTS, Targets, losses
from motionserve.training.model.networks import run_requests, to_tensors
from motionserve.training.model.training_model import OUTPUTS, Prediction, TrainingModel
from motionserve.training.recipe import STARTER_ARCHITECTURE


@pytest.fixture(scope="module")
def batch():
    return WindowSampler()(np.random.default_rng(1), 6)[0]


def test_the_exported_networks_compute_what_the_training_model_does(batch):
    torch.manual_seed(0)
    model = TrainingModel(STARTER_ARCHITECTURE, feature_statistics([batch]))
    with torch.no_grad():
        model.networks.pose._proj_pose_output_logit.weight *= 3
        trained = model(to_tensors(batch.request), batch.tokens).motion.permute(1, 2, 0)
    answer = run_requests(model.export(), batch.request | {"fixed_tokens": np.full(6, 11)})
    assert set(answer["codes"].ravel()) == set(range(10))
    motion = answer["motion"].reshape(6, 44, -1)
    np.testing.assert_allclose(motion[..., OUTPUTS], trained, atol=1e-4)


def test_kinematics_agree_with_the_planners_even_off_the_hinges_axes(batch):
    pose = features.dual_features(*g1.forward_kinematics(batch.qpos[0]))
    pose += np.random.default_rng(0).normal(0, 0.03, pose.shape)
    qpos = g1.qpos_from_local(np.zeros((len(pose), 3)), features.to_local_rotations(pose, DUAL))

    sixd = torch.tensor(DUAL.view(pose, "rotations_6d")[:, kinematics.JOINTS]).permute(1, 2, 0)
    world = kinematics.rotations_from_6d(sixd)
    angles = kinematics.read_hinges(world)
    np.testing.assert_allclose(angles.T, qpos[:, 7:], atol=1e-6)
    feet = kinematics.foot_points(kinematics.world_rotations(world[0], angles)).permute(2, 0, 1)
    np.testing.assert_allclose(feet, g1.forward_kinematics(qpos)[0][:, g1.FOOT_POINTS], atol=1e-6)


def test_the_true_motion_costs_nothing_and_a_sliding_one_does(batch):
    dual = features.dual_features(*g1.forward_kinematics(batch.qpos), first_heading=None)
    dual = torch.tensor(dual, dtype=torch.float32)
    perfect = Prediction(
        duration_logits=-1.5
        * (6 + torch.arange(12) - torch.tensor(batch.best_tokens)[:, None]).abs(),
        path=dual[..., : GLOBAL_ROOT.width],
        code_overshoot=torch.zeros(6, 11, 8),
        motion=dual[..., DUAL.columns(LOCAL)[OUTPUTS]].permute(2, 0, 1).contiguous(),
    )
    terms = losses(perfect, Targets(batch))
    assert terms.keys() == WEIGHTS.keys()
    assert max(terms.values()) < 2e-3

    sliding = perfect.motion.clone()
    sliding[1] += 0.2
    terms = losses(replace(perfect, motion=sliding), Targets(batch))
    assert terms["feet_velocity"] > 0.02
    assert terms["legs"] < 1e-6
