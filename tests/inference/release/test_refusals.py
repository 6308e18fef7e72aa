"""Converting tiny stand-ins: what each kind of bad input is told."""

import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from motionserve.core.files import sha256_of
from motionserve.inference import Bundle
from motionserve.inference.release import convert_release
from motionserve.motion import MotionServeError
from support import releases
from support.releases import LAYOUTS, Model, path_of, refusal, rewrite

every_layout = pytest.mark.parametrize("layout", LAYOUTS)
nvidias_layouts = pytest.mark.parametrize("layout", ["safetensors", "checkpoint"])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@every_layout
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        (b"", "is empty"),
        (b"<!DOCTYPE html>\n<html>", "is a web page"),
    ],
)
def test_what_a_failed_fetch_leaves(layout, content, cause, copy, release, output):
    source = copy(layout)
    for file in release.distribution(layout).files.values():
        path = source / file.path
        original = path.read_bytes()
        path.write_bytes(content)
        message = refusal(source, output)
        assert cause in message
        assert str(path) in message
        path.write_bytes(original)


@every_layout
@pytest.mark.parametrize("kept", [100, 100_000, -1])
def test_a_truncated_file(layout, kept, copy, output):
    source = copy(layout)
    path = path_of(source, layout, "pose")
    path.write_bytes(path.read_bytes()[:kept])
    assert f"{path} is cut short" in refusal(source, output)


@every_layout
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (None, "lacks the tensor _proj_local_pose.bias"),
        (lambda bias: bias[:-1], "_proj_local_pose.bias has shape [19], not [20]"),
        (lambda bias: bias * np.nan, "must hold finite"),
    ],
)
def test_a_missing_or_wrong_tensor(layout, change, cause, copy, model, output):
    def edit(state):
        (name,) = (name for name in state if name.endswith("_proj_local_pose.bias"))
        bias = state.pop(name)
        return state | ({name: change(bias)} if change else {})

    source = copy(layout)
    path = rewrite(source, layout, "pose", model, edit)
    message = refusal(source, output)
    assert cause in message
    assert str(path) in message


@nvidias_layouts
@pytest.mark.parametrize("stage", ["root", "vq"])
def test_the_soma_model_is_known_by_its_tensors(layout, stage, copy, model, output):
    def edit(state):
        if stage == "vq":
            return state | {"pose_net.quantizer.vq._codebook.embed": np.ones((5, 16, 8), "f4")}
        return {name.replace("backbone_net", "mmm_net"): state[name] for name in state}

    source = copy(layout)
    rewrite(source, layout, stage, model, edit)
    assert "SOMA human model" in refusal(source, output)


def test_a_mix_of_layouts(copy, output):
    copy("safetensors")
    source = copy("gguf")
    assert "more than one release (gguf and safetensors" in refusal(source, output)
    for layout, stage in [("gguf", "pose"), ("safetensors", "root"), ("safetensors", "vq")]:
        path_of(source, layout, stage).unlink()
    assert "mixed set: root and vq as gguf; pose as safetensors" in refusal(source, output)


@every_layout
def test_a_decoder_that_the_pose_network_was_not_trained_with(layout, copy, output):
    source = copy(layout)
    path = rewrite(source, layout, "vq", Model.tiny(seed=1))
    assert f"mixed set: the pose network is the published one, but {path}" in refusal(
        source, output
    )


@pytest.mark.parametrize(
    ("layout", "run"),
    [("safetensors", "g1/out/motionbricks_pose"), ("checkpoint", "motionbricks_root")],
)
def test_statistics_of_another_training(layout, run, copy, output):
    source = copy(layout)
    np.save(source / run / "version_1/stats/motion/std.npy", np.ones(418))
    message = refusal(source, output)
    assert "mixed set" in message
    assert "std.npy" in message


@every_layout
def test_a_network_in_anothers_place(layout, copy, output):
    source = copy(layout)
    shutil.copy(path_of(source, layout, "root"), path_of(source, layout, "pose"))
    cause = "component 'root', not 'pose'" if layout == "gguf" else "the root network, not the pose"
    assert cause in refusal(source, output)


def test_gguf_of_two_revisions(copy, model, output):
    source = copy("gguf")
    releases.write_component(
        path_of(source, "gguf", "root"), model.weights["root"], revision="b" * 40
    )
    assert "mixed set" in refusal(source, output)


@pytest.mark.parametrize("layout", ["gguf", "checkpoint"])
def test_another_skeleton(layout, model, release, output, tmp_path):
    taller = model.constants | {"neutral_joints": model.constants["neutral_joints"] * 1.1}
    releases.write_release(tmp_path / "source", layout, Model(model.weights, taller, model.bank))
    assert "is not the G1's" in refusal(tmp_path / "source", output)


MANIFESTS = ["MANIFEST.json", "SHA256SUMS", "g1-f32/manifest.json", "styles/manifest.json"]


@pytest.mark.parametrize("manifest", MANIFESTS)
def test_each_manifest_finds_damage(manifest, copy, output):
    source = copy("gguf")
    for other in set(MANIFESTS) - {manifest}:
        (source / other).unlink()
    path = source / ("styles/walk.mbstyle" if "styles" in manifest else "g1-f32/pose.gguf")
    flip_a_bit(path)
    assert f"{path} does not match its SHA-256 in {source / manifest}" in refusal(source, output)

    (source / manifest).write_bytes((source / manifest).read_bytes()[:50])
    assert "Cannot read the manifest" in refusal(source, output)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_sums_as_windows_writes_them(encoding, copy, release, output):
    source, file = copy("safetensors"), release.safetensors.files["pose"]
    line = f"{file.sha256.upper()} *.\\{file.path}".replace("/", "\\")
    (source / "SHA256SUMS").write_text(f"# sums\r\n\r\n{line}\r\n", encoding)
    convert_release(source, source / "bundle")
    flip_a_bit(source / file.path)
    assert "does not match its SHA-256" in refusal(source, output)


def test_sums_that_are_not_text_are_named(copy, output):
    source = copy("safetensors")
    (source / "SHA256SUMS").write_bytes(b"a\0b\0c")
    assert f"Cannot read the manifest {source / 'SHA256SUMS'}" in refusal(source, output)


def test_a_damaged_checkpoint_is_not_taken_for_a_retrained_one(copy, output):
    source = copy("checkpoint")
    flip_a_bit(path_of(source, "checkpoint", "pose"))
    assert "is damaged (Bad CRC-32" in refusal(source, output)


@pytest.mark.parametrize("layout", ["safetensors", "gguf"])
@pytest.mark.parametrize("damage", [bytes(2**16), b"\x7e" * 8], ids=["hole", "stray bytes"])
def test_damage_is_not_taken_for_retraining_without_a_manifest(layout, damage, copy, model, output):
    source = copy(layout)
    for manifest in MANIFESTS:
        (source / manifest).unlink(missing_ok=True)
    path, largest = (
        path_of(source, layout, "pose"),
        max(model.weights["pose"].values(), key=np.size),
    )
    content = bytearray(path.read_bytes())
    start = content.index(largest.tobytes())
    content[start : start + len(damage)] = damage
    path.write_bytes(content)
    assert f"{path} is damaged" in refusal(source, output)

    path.with_name("SHA256SUMS").write_text(f"{sha256_of(path)}  {path.name}\n")
    assert not convert_release(source, output).bundle.manifest.origin.published_weights


def test_a_checkpoint_cannot_run_code(copy, model, output, tmp_path):
    class Settings:
        def __reduce__(self):
            return shutil.copy, (__file__, str(tmp_path / "ran"))

    source = copy("checkpoint")
    path = path_of(source, "checkpoint", "root")
    releases.write_checkpoint(path, model.state_dict("root"), hyper_parameters=Settings())
    assert "holds the Python object shutil.copy" in refusal(source, output)
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_that_was_zipped_again(copy, originals, output):
    source = copy("checkpoint")
    with (
        zipfile.ZipFile(originals["checkpoint"] / "G1-clip.ckpt") as plain,
        zipfile.ZipFile(source / "G1-clip.ckpt", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    assert "has been compressed" in refusal(source, output)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("global_headings", lambda _: None, "lacks the tensor global_headings"),
        ("global_headings", lambda headings: headings[:, :3], "has shape [15, 3]"),
        ("global_headings", lambda headings: headings / 0, "must be finite"),
        ("num_frames_per_clip", lambda lengths: lengths[:14], "has 14 clips"),
        ("num_frames_per_clip", lambda lengths: -lengths, "must be from 1"),
    ],
)
def test_damaged_clips(name, change, cause, copy, output):
    import torch

    source = copy("checkpoint")
    bank = torch.load(source / "G1-clip.ckpt", weights_only=True)
    torch.save(bank | {name: change(bank[name])}, source / "G1-clip.ckpt")
    assert cause in refusal(source, output)


@every_layout
def test_an_incomplete_release(layout, copy, release, output):
    source = copy(layout)
    small = path_of(source, layout, "support" if layout == "gguf" else "std")
    small.unlink()
    assert f"{small} is missing" in refusal(source, output)
    path_of(source, layout, "vq").unlink()
    assert f"no {layout} file of the vq network" in refusal(source, output)


def test_two_steps_of_one_training_are_not_chosen_between(copy, output):
    source = copy("checkpoint")
    path = path_of(source, "checkpoint", "root")
    shutil.copy(path, path.with_name("last.ckpt"))
    assert "2 files could be the root network" in refusal(source, output)


def test_sources_and_outputs_that_are_not_fit(originals, release, output, tmp_path):
    assert "does not exist" in refusal(tmp_path / "nowhere", output)
    assert "is a file" in refusal(originals["gguf"] / "g1-f32/pose.gguf", output)
    assert "holds no MotionBricks release" in refusal(tmp_path, output)
    bundle = convert_release(originals["gguf"], tmp_path / "bundle").bundle
    assert "is a bundle already" in refusal(bundle.folder, output)
    with pytest.raises(MotionServeError, match="already exists"):
        convert_release(originals["safetensors"], bundle.folder)
    assert Bundle(bundle.folder).manifest == bundle.manifest


@every_layout
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_damaged_header_is_refused_or_noted(layout, copy, release, output, data):
    source = copy(layout)
    part = data.draw(st.sampled_from(sorted(release.distribution(layout).files)))
    path = path_of(source, layout, part)
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, 600))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        origin = convert_release(source, output).bundle.manifest.origin
    except MotionServeError:
        assert not list(output.parent.iterdir())
    else:
        assert not (origin.published_styles if part == "clips" else origin.published_weights)
        shutil.rmtree(output)


@pytest.mark.parametrize("files", ["null", "[1]", "[{}]", '[{"bytes": Infinity}]'])
def test_a_manifest_of_the_wrong_form(files, copy, output):
    source = copy("gguf")
    text = f'{{"format": "motionbricks-gguf-distribution-v1", "files": {files}}}'
    (source / "MANIFEST.json").write_text(text)
    assert "Cannot read the manifest" in refusal(source, output)
