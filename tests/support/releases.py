"""Stand-ins for NVIDIA's release in its three layouts, written as the publishers' tools write."""

import json
import warnings
from collections import OrderedDict

import gguf
import numpy as np
import pytest
import safetensors.numpy

from motionserve.core.files import sha256_of
from motionserve.inference.architecture import STAGES
from motionserve.inference.release import convert_release, published
from motionserve.motion import MotionServeError, g1
from motionserve.styles import Style
from motionserve.styles.builtin import builtin_styles
from support import reference
from support.mbstyle import write_mbstyle

PUBLISHED = published.G1
LAYOUTS = ("safetensors", "gguf", "checkpoint")
REVISION = "a0732b642c0333077e127a2f56ab0014c196bca4"
SOURCE_SHA256 = {
    "pose": "01327768be7413111dc927947a95cfb3e9ee7c52acfa35a054e8c2f3b838b888",
    "root": "d1529a8c9da915cb7dd0499272baba61db480660c0aae92b67fbe69828e83c5a",
    "vq-decoder": "544782e605ed96d60bf999243ef8f44640ea021a5655ef20af2d2853c3e18b5b",
    "support": "229b764411652b2ab0f824481d6daf897f701a97223029759444fc5bc241ea22",
}
_CLIP_KEYS = (
    "global_joint_positions",
    "global_joint_rotations",
    "global_headings",
    "global_root_positions",
)
TINY = reference.SMALL.model_validate(
    json.loads(reference.SMALL.model_dump_json().replace("2048", "16"))
)
"""The small architecture with narrow feed-forward layers: 2.5 MB in all."""


class Model:
    """What a release holds. `bank` is as in G1-clip.ckpt, before the heading corrections."""

    def __init__(self, weights, constants, bank):
        self.weights, self.constants, self.bank = weights, constants, bank

    @classmethod
    def recipe(cls, weights):
        return cls(weights, reference.tensors("constants"), reference.tensors("style-bank"))

    @classmethod
    def tiny(cls, seed=0):
        """Random weights of the architecture `TINY`. They need nothing outside the repository."""
        rng = np.random.default_rng(seed)
        weights = {
            stage: {
                name: rng.uniform(-0.1, 0.1, shape).astype(np.float32)
                for name, shape in TINY.shapes(stage).items()
            }
            for stage in STAGES
        }
        constants = {
            "mean": rng.uniform(-1, 1, 418).astype(np.float32),
            "std": rng.uniform(0.1, 1, 418).astype(np.float32),
            "parents": g1.SKELETON.parents.astype(np.int32),
            "neutral_joints": g1.SKELETON.rest_positions().astype(np.float32),
        }
        idle, clips, frames = builtin_styles()[0], len(PUBLISHED.styles), 8
        bank = {
            "global_joint_positions": np.tile(idle.positions[0], (clips, frames, 1, 1)),
            "global_joint_rotations": np.tile(idle.rotations[0], (clips, frames, 1, 1, 1)),
            "global_headings": rng.uniform(0.1, 0.2, (clips, frames)).astype(np.float32),
            "global_root_positions": np.float32(rng.random((clips, frames, 3)) * [1, 0, 1]),
            "num_frames_per_clip": rng.integers(4, frames + 1, clips, np.int32),
        }
        return cls(weights, constants, bank)

    def state_dict(self, stage):
        """With the prefixes, and the tensors of training that a converter must drop."""
        prefix = "pose_net." if stage == "vq" else "backbone_net."
        tensors = dict(self.weights[stage])
        if stage == "pose":
            tensors["initted"] = np.ones(1, bool)
        if stage == "vq":
            codebook = tensors["quantizer.vq._codebook.embed"]
            tensors |= {
                "encoder.model.0.weight": np.ones((8, 304, 3), np.float32),
                "quantizer.vq._codebook.initted": np.ones(1, np.float32),
                "quantizer.vq._codebook.cluster_size": np.ones(codebook.shape[:2], np.float32),
                "quantizer.vq._codebook.embed_avg": 2 * codebook,
            }
        return {prefix + name: tensor for name, tensor in tensors.items()}


def path_of(folder, layout, part):
    path = folder / PUBLISHED.distribution(layout).files[part].path
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_release(folder, layout, model):
    {"safetensors": _official, "gguf": _distribution, "checkpoint": _preview}[layout](folder, model)
    return folder


def _official(folder, model):
    # The published root and pose files are both 136 bytes longer than their tensors account for.
    # What their metadata says is not known; this takes as much room.
    metadata = {"source": "x" * 107}
    for stage in STAGES:
        path = path_of(folder, "safetensors", stage)
        safetensors.numpy.save_file(model.state_dict(stage), path, metadata)
    for name in ("mean", "std"):
        np.save(path_of(folder, "safetensors", name), model.constants[name].astype(np.float64))


def _preview(folder, model):
    import torch

    for stage in STAGES:
        path = path_of(folder, "checkpoint", stage)
        write_checkpoint(path, model.state_dict(stage))
        statistics, skeleton = path.parents[1] / "stats/motion", path.parents[1] / "skeleton"
        statistics.mkdir(parents=True, exist_ok=True)
        skeleton.mkdir(exist_ok=True)
        for name in ("mean", "std"):
            np.save(statistics / f"{name}.npy", model.constants[name].astype(np.float64))
        torch.save(torch.tensor(model.constants["neutral_joints"]).double(), skeleton / "joints.p")
        torch.save(torch.tensor(model.constants["parents"]).long(), skeleton / "parents.p")
    torch.save({k: torch.tensor(v) for k, v in model.bank.items()}, folder / "G1-clip.ckpt")


def write_checkpoint(path, state_dict, **more):
    """As Lightning saves one, but with the optimiser's state for a single tensor."""
    import torch

    with warnings.catch_warnings(action="ignore"):  # of read-only arrays, which are only saved
        state = OrderedDict((name, torch.from_numpy(array)) for name, array in state_dict.items())
    moments = {"step": torch.tensor(2e6), "exp_avg": torch.zeros(4), "exp_avg_sq": torch.zeros(4)}
    usual = {
        "epoch": 0,
        "global_step": 2_000_000,
        "pytorch-lightning_version": "2.5.0",
        "state_dict": state,
        "optimizer_states": [{"state": {0: moments}, "param_groups": [{"lr": 1e-4}]}],
    }
    torch.save(usual | more, path)


def _distribution(folder, model):
    for stage in STAGES:
        write_component(path_of(folder, "gguf", stage), model.weights[stage])
    write_component(path_of(folder, "gguf", "support"), support_tensors(model))
    write_styles(folder / "styles", model.bank)
    write_manifests(folder)


def write_styles(folder, bank):
    folder.mkdir(exist_ok=True)
    for index, style in enumerate(reference_styles(bank)):
        write_mbstyle(folder / f"{style.name}.mbstyle", style, style_index=index)


def support_tensors(model):
    return {
        "joint_parents": model.constants["parents"],
        "motion_mean": model.constants["mean"],
        "motion_std": model.constants["std"],
        "neutral_joints": model.constants["neutral_joints"],
    }


def reference_styles(bank):
    """The styles of a bank, corrected as in an .mbstyle, without the converter's help."""
    for row, (name, facts) in enumerate(PUBLISHED.styles.items()):
        clip = {key: bank[key][row, : bank["num_frames_per_clip"][row]] for key in _CLIP_KEYS}
        positions, rotations, headings, root = (values.copy() for values in clip.values())
        if row == 3:
            headings[0] = 0
        if row == 5:
            headings -= 0.95
        durations = tuple(range(6, facts.longest + 1))
        yield Style(name, facts.speed, positions, rotations, headings, root[:, ::2], durations)


def write_component(path, tensors, *, component=None, revision=REVISION):
    component = component or path.stem
    writer = gguf.GGUFWriter(path, "motionbricks")
    writer.add_name("NVIDIA MotionBricks G1")
    writer.add_custom_alignment(32)
    writer.add_file_type(0)
    writer.add_uint32("motionbricks.format_version", 1)
    writer.add_string("motionbricks.component", component)
    writer.add_string("motionbricks.skeleton", "g1skel34")
    writer.add_string("motionbricks.upstream_revision", revision)
    writer.add_string("motionbricks.source_sha256", SOURCE_SHA256[component])
    writer.add_uint64("motionbricks.parameter_count", sum(t.size for t in tensors.values()))
    if component == "support":
        writer.add_string("motionbricks.joint_names", ",".join(g1.SKELETON.joint_names))
    for name, tensor in sorted(tensors.items()):
        writer.add_tensor(name.replace("self_attn.", "attn.") if len(name) >= 64 else name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_manifests(folder):
    """The GGUF distribution's four."""
    paths = sorted([*folder.glob("g1-f32/*.gguf"), *folder.glob("styles/*.mbstyle")])
    hashes = {path: sha256_of(path) for path in paths}

    def records(suffix):
        return {p.stem: {"path": p.name, "sha256": hashes[p]} for p in paths if p.suffix == suffix}

    files = [
        {"path": p.relative_to(folder).as_posix(), "bytes": p.stat().st_size, "sha256": hashes[p]}
        for p in paths
    ]
    for name, kind, key, listed in [
        ("g1-f32/manifest.json", "gguf-bundle", "components", records(".gguf")),
        ("styles/manifest.json", "style-bundle", "styles", records(".mbstyle")),
        ("MANIFEST.json", "gguf-distribution", "files", files),
    ]:
        fields = {"format": f"motionbricks-{kind}-v1", key: listed}
        (folder / name).write_text(json.dumps(fields, indent=2))
    (folder / "SHA256SUMS").write_text("".join(f"{f['sha256']}  {f['path']}\n" for f in files))


def as_published(folders, architecture=TINY):
    """The release's facts, but with the sizes and hashes of the stand-ins in `folders`."""
    facts = PUBLISHED.model_dump() | {"architecture": architecture}
    for layout, folder in folders.items():
        files = list(facts[layout]["files"].values())
        if layout == "gguf":
            files += [style["file"] for style in facts["styles"].values()]
        for file in files:
            path = folder / file["path"]
            file.update(size=path.stat().st_size, sha256=sha256_of(path))
    return published.Release.model_validate(facts)


def assert_holds(bundle, model):
    """The bundle has exactly the model's weights and statistics."""
    for stage in STAGES:
        weights = bundle.weights(stage)
        assert weights.keys() == model.weights[stage].keys()
        assert all(np.array_equal(weights[name], model.weights[stage][name]) for name in weights)
    np.testing.assert_array_equal(bundle.statistics.mean, model.constants["mean"])
    np.testing.assert_array_equal(bundle.statistics.std, model.constants["std"])


def refusal(source, output):
    """The one-line message of a conversion that fails and leaves nothing beside `output`."""
    with pytest.raises(MotionServeError) as raised:
        convert_release(source, output)
    assert not list(output.parent.iterdir())
    assert "\n" not in str(raised.value)
    return str(raised.value)


def rewrite(source, layout, stage, model, edit=lambda state: state):
    """Replace one network's file by `model`'s, edited, as a retraining would."""
    path = path_of(source, layout, stage)
    if layout == "gguf":
        write_component(path, edit(dict(model.weights[stage])))
        write_manifests(source)
    elif layout == "safetensors":
        safetensors.numpy.save_file(edit(model.state_dict(stage)), path)
    else:
        write_checkpoint(path, edit(model.state_dict(stage)))
    return path
