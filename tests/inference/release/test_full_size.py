"""Stand-ins of the release, filled with the recipe weights, against the recorded plans."""

import shutil

import numpy as np
import pytest

from motionserve.core.files import sha256_of
from motionserve.inference.architecture import STAGES
from motionserve.inference.release import convert_release, published
from motionserve.inference.release.safetensors_layout import map_tensors
from motionserve.inference.request import global_motion, infer
from motionserve.planner import Planner
from support import reference, releases
from support.releases import PUBLISHED


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)


def assert_is_the_published_distribution_in_form(source):
    sizes = {p.name: p.stat().st_size for p in source.glob("g1-f32/*.gguf")}
    assert sizes == {
        "pose.gguf": 546_369_984,
        "root.gguf": 136_504_000,
        "vq-decoder.gguf": 49_753_440,
        "support.gguf": 5_472,
    }
    assert sorted(sizes.values()) == sorted(file.size for file in PUBLISHED.gguf.files.values())
    assert sha256_of(source / "g1-f32/support.gguf") == PUBLISHED.gguf.files["support"].sha256


def write_stand_in(folder, layout, recipe):
    weights = {stage: map_tensors(recipe.folder / f"{stage}.safetensors") for stage in STAGES}
    source = releases.write_release(folder, layout, releases.Model.recipe(weights))
    if layout == "safetensors":  # it has no styles, so it gets the GGUF distribution's
        releases.write_styles(source / "styles", reference.tensors("style-bank"))
    return source


@pytest.mark.slow
@pytest.mark.parametrize("layout", releases.LAYOUTS)
def test_a_full_size_stand_in_converts_bit_for_bit(layout, recipe_bundle, folder):
    """The recorded plans of these very weights are tested with the networks and the planner."""
    source = write_stand_in(folder / "source", layout, recipe_bundle("full"))
    if layout == "gguf":
        assert_is_the_published_distribution_in_form(source)
    if layout == "safetensors":
        for part in ("root", "pose", "mean", "std"):  # not vq, whose encoder is left out here
            file = PUBLISHED.safetensors.files[part]
            assert (source / file.path).stat().st_size == file.size

    bundle, notes = convert_release(source, folder / "bundle")
    assert bundle.architecture.parameter_count() == 183_148_382
    assert bundle.identity == recipe_bundle("full").identity
    assert len(notes) == 1
    assert "not the published weights" in notes[0]


@pytest.mark.parametrize("layout", releases.LAYOUTS)
def test_a_converted_stand_in_gives_the_recorded_plans(layout, recipe_bundle, folder, monkeypatch):
    small = PUBLISHED.model_copy(update={"architecture": reference.SMALL})
    monkeypatch.setattr(published, "G1", small)
    source = write_stand_in(folder / "source", layout, recipe_bundle("small"))
    bundle = convert_release(source, folder / "bundle").bundle
    assert bundle.identity == recipe_bundle("small").identity

    planner = Planner.load(bundle)
    for name in reference.CASES:
        case, recorded = reference.recorded_plan("small", name)
        agent = planner.agent(foot_lock=False)
        agent.set_context(recorded["context_qpos"])
        plan = agent.plan(reference.recorded_command(case))
        reference.assert_same_qpos(plan.clip.qpos(), recorded["qpos"])
    for name in set(reference.INFERENCE_ONLY_CASES) - {"gumbel"}:
        case, recorded = reference.recorded_plan("small", name)
        answer = infer(planner.stages, reference.recorded_request(case, recorded))
        np.testing.assert_array_equal(answer["codes"], recorded["pose/codes"])
        reference.assert_close(global_motion(answer), recorded["result/global_414"])


def test_the_styles_settings_are_those_of_nvidias_controller():
    for (name, facts), style in zip(PUBLISHED.styles.items(), reference.styles(), strict=True):
        assert (name, facts.speed, facts.key) == (style.name, style.speed, style.key)
        assert style.durations == tuple(range(6, facts.longest + 1))
