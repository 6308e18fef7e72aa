"""The PyTorch networks against the architecture, NVIDIA's recordings and the ONNX graphs."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from motionserve.inference import open_model
from motionserve.inference.architecture import RELEASED, STAGES
from motionserve.inference.request import infer, join, split
from motionserve.motion.features import DUAL, LOCAL
from motionserve.planner import Planner
from motionserve.training.data.sampler import WindowSampler
from motionserve.training.model.networks import Networks, run_requests
from support import reference


def test_the_released_size_has_the_releases_tensors():
    with torch.device("meta"):
        networks = Networks(RELEASED, open_model("starter").statistics)
    for stage in STAGES:
        state = networks.get_submodule(stage).state_dict()
        assert {name: tensor.shape for name, tensor in state.items()} == RELEASED.shapes(stage)


def test_weights_go_from_a_bundle_and_back_unchanged():
    bundle = open_model("starter")
    for stage, weights in Networks.from_bundle(bundle).weights().items():
        np.testing.assert_equal(weights, bundle.weights(stage))


def test_one_padded_batch_gives_every_recorded_plan(recipe_planner):
    names = [name for name in reference.CASES + reference.INFERENCE_ONLY_CASES if name != "gumbel"]
    cases = [reference.recorded_plan("small", name) for name in names]
    networks = Networks.from_bundle(recipe_planner("small").bundle)
    batch = run_requests(networks, join([reference.recorded_request(*case) for case in cases]))
    statistics = reference.statistics()[DUAL.columns(LOCAL)]
    for (_, recorded), answer in zip(cases, split(batch, batch["tokens"]), strict=True):
        reference.assert_close(answer["root_path"].reshape(-1, 5), recorded["root/global_root"])
        reference.assert_close(answer["code_logits"], recorded["pose/logits"])
        motion = statistics.normalize(answer["motion"].reshape(-1, LOCAL.width))
        reference.assert_close(motion, recorded["vq/local_motion"])


def test_pytorch_and_onnx_agree_on_the_starter_model():
    planner = Planner.load("starter", threads=1)
    request = join([batch.request for batch in WindowSampler()(np.random.default_rng(0), 4)])
    request["fixed_tokens"][::2] = 6 + np.arange(32) % 11
    request["allowed_tokens"][1::4, 4:] = False
    ours = run_requests(Networks.from_bundle(planner.bundle), request)
    theirs = infer(planner.stages, request)

    assert ours.keys() == theirs.keys()
    np.testing.assert_array_equal(ours["tokens"], theirs["tokens"])
    for name in ("duration_logits", "root_path", "root_velocity"):
        reference.assert_close(ours[name], theirs[name])
    np.testing.assert_allclose(ours["code_logits"], theirs["code_logits"], atol=0.01)
    # A number on the border between two codes may fall either way, so both decode the same codes.
    assert (ours["codes"] == theirs["codes"]).mean() > 0.999
    decoded = planner.stages[-1](theirs | {"codes": ours["codes"]})
    np.testing.assert_allclose(ours["motion"], decoded["motion"], atol=1e-4)
