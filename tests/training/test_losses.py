from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from motionserve.motion import g1
from motionserve.motion.geometry import qpos_curves, rotations
from motionserve.planner.neural import decoding
from motionserve.training.data.sampler import WindowSampler
from motionserve.training.model.losses import RAMPS, WEIGHTS, Targets, blended_feet, weights_at


def test_the_losses_see_the_feet_that_the_planner_plays():
    rng = np.random.default_rng(0)
    batch = WindowSampler()(rng, 4)[0]
    errors = rng.normal(0, 0.03, batch.qpos.shape)
    errors[:, 0, :2] = 0  # a plan starts over the origin
    answer = qpos_curves.normalized(batch.qpos + errors)
    context = batch.qpos[:, :4]
    played = decoding.blend(decoding.in_world(answer, context), context)

    made = Targets(replace(batch, qpos=answer))
    pelvis = rotations.xyzw_to_matrix(answer[..., g1.ROOT_XYZW]).reshape(-1, 3, 3).T
    feet = blended_feet(made.root, list(torch.tensor(pelvis).float()), made.legs, Targets(batch))
    expected = g1.forward_kinematics(played)[0][:, :, g1.FOOT_POINTS]
    np.testing.assert_allclose(feet.permute(2, 3, 0, 1), expected, atol=1e-5)


def test_late_terms_come_in_from_nothing():
    assert weights_at(0.0) == WEIGHTS | dict.fromkeys(RAMPS, 0)
    assert weights_at(1.0) == WEIGHTS
