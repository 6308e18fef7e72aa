"""Converting tiny stand-ins: the folders and the weights that are accepted."""

import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest

from motionserve.inference import Bundle
from motionserve.inference.release import convert_release
from motionserve.styles.builtin import builtin_styles
from support import releases
from support.mbstyle import write_mbstyle
from support.releases import LAYOUTS, Model, assert_holds, path_of, refusal, rewrite

every_layout = pytest.mark.parametrize("layout", LAYOUTS)
nvidias_layouts = pytest.mark.parametrize("layout", ["safetensors", "checkpoint"])


@every_layout
def test_the_published_files_are_known_as_such(layout, originals, release, model, output):
    bundle, notes = convert_release(originals[layout], output)
    assert_holds(bundle, model)
    manifest = Bundle(output).manifest
    assert (manifest.name, manifest.licence) == ("g1", release.distribution(layout).licence)
    assert manifest.origin.published_weights
    assert manifest.origin.files["pose"] == release.distribution(layout).files["pose"].sha256
    assert manifest.origin.published_styles == (layout != "safetensors") == (not notes)


@pytest.mark.parametrize("layout", ["gguf", "checkpoint"])
def test_styles_are_trimmed_and_corrected_once(layout, originals, release, model, output):
    styles = convert_release(originals[layout], output).bundle.styles
    for style, expected in zip(styles, releases.reference_styles(model.bank), strict=True):
        assert (style.name, style.speed) == (expected.name, expected.speed)
        assert (style.durations, style.key) == (expected.durations, release.styles[style.name].key)
        for field in ("positions", "rotations", "headings", "track"):
            np.testing.assert_array_equal(getattr(style, field), getattr(expected, field))
    assert styles[3].headings[0] == 0
    assert styles[5].headings.max() < -0.7


def test_our_styles_stand_in_and_it_says_so(originals, release, output):
    bundle, (note,) = convert_release(originals["safetensors"], output)
    assert {style.name for style in bundle.styles} == {
        style.name for style in builtin_styles()
    } & set(release.styles)
    assert "motionserve's own stand in" in note
    assert "hand_crawling" in note


def test_one_missing_style_is_filled_and_one_more_is_kept(copy, output):
    source = copy("gguf")
    (source / "styles/idle.mbstyle").unlink()
    write_mbstyle(source / "styles/mine.mbstyle", replace(builtin_styles()[1], name="mine"))
    bundle, (note,) = convert_release(source, output)
    assert "released styles idle are not" in note
    assert len(bundle.styles) == 16
    assert not bundle.manifest.origin.published_styles


@pytest.mark.parametrize(
    ("layout", "inner"), [("safetensors", "g1"), ("safetensors", "g1/out"), ("gguf", "g1-f32")]
)
def test_an_inner_folder_will_do(layout, inner, originals, release, output):
    origin = convert_release(originals[layout] / inner, output).bundle.manifest.origin
    assert origin.published_weights
    assert origin.published_styles == (layout == "gguf")


def test_a_whole_clone_will_do(originals, release, output, tmp_path):
    clone = tmp_path / "GR00T"
    shutil.copytree(originals["checkpoint"], clone / "motionbricks/out")
    for clutter in ("other/policy.ckpt", ".git/pose.ckpt", "motionbricks/out/._G1-clip.ckpt"):
        (clone / clutter).parent.mkdir(exist_ok=True)
        (clone / clutter).write_bytes(b"clutter")
    (clone / "manifest.json").write_text('{"name": "a web application"}')
    (clone / "loop").symlink_to(clone)
    convert_release(clone, clone / "earlier-bundle")
    assert convert_release(clone, output).bundle.manifest.origin.published_weights


def test_a_snapshot_of_links_with_both_models_will_do(originals, release, output, tmp_path):
    snapshot = tmp_path / "snapshot"
    shutil.copytree(originals["safetensors"], snapshot, copy_function=os.symlink)
    (snapshot / "soma/mmm-v6-soma-pose").mkdir(parents=True)
    (snapshot / "soma/mmm-v6-soma-pose/model.safetensors").touch()
    assert "SOMA human model" in refusal(snapshot / "soma", output)
    assert convert_release(snapshot, output).bundle.manifest.origin.published_weights


@pytest.mark.parametrize("layout", ["safetensors", "gguf"])
def test_files_saved_side_by_side_will_do(layout, originals, release, output, tmp_path):
    for part, file in release.distribution(layout).files.items():
        path = originals[layout] / file.path
        shutil.copy(path, tmp_path / f"{part}{path.suffix}")
    assert convert_release(tmp_path, output).bundle.manifest.origin.published_weights


@every_layout
@pytest.mark.parametrize("stages", [("pose",), ("root", "pose", "vq")])
def test_retrained_weights_are_accepted_with_a_note(layout, stages, copy, model, output):
    source, retrained = copy(layout), Model.tiny(seed=1)
    for stage in stages:
        rewrite(source, layout, stage, retrained)
    bundle, notes = convert_release(source, output)
    assert f"not the published weights: the hashes of {', '.join(stages)} differ" in notes[0]
    assert not bundle.manifest.origin.published_weights
    assert bundle.manifest.name == "bundle"
    weights = model.weights | {stage: retrained.weights[stage] for stage in stages}
    assert_holds(bundle, Model(weights, model.constants, model.bank))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@nvidias_layouts
def test_other_precisions_become_float32(layout, dtype, copy, model, output):
    import safetensors.torch
    import torch

    source = copy(layout)
    state = {
        k: torch.tensor(v).to(getattr(torch, dtype)) for k, v in model.state_dict("root").items()
    }
    save = safetensors.torch.save_file if layout == "safetensors" else torch.save
    save(state, path_of(source, layout, "root"))
    for name, tensor in convert_release(source, output).bundle.weights("root").items():
        np.testing.assert_array_equal(tensor, state[f"backbone_net.{name}"].float().numpy())


def test_only_checkpoints_need_pytorch(originals, release, output, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "motionserve[train]" in refusal(originals["checkpoint"], output)
    for layout in ("safetensors", "gguf"):
        convert_release(originals[layout], output.with_name(layout))


def test_a_bundle_without_an_origin_still_opens(originals, release, output):
    convert_release(originals["gguf"], output)
    fields = json.loads((output / "manifest.json").read_text())
    del fields["origin"]
    (output / "manifest.json").write_text(json.dumps(fields))
    assert Bundle(output).manifest.origin is None
