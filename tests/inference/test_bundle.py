import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from motionserve.core.files import sha256_of
from motionserve.inference import Bundle, ModelError, open_model, sampling
from motionserve.inference.architecture import STAGES
from motionserve.inference.bundle import write_bundle
from motionserve.inference.models import STARTER
from motionserve.planner import Planner


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STARTER, tmp_path / "model")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def rewritten(bundle, folder, **changes):
    contents = {
        **bundle.manifest.model_dump(include={"name", "source", "licence"}),
        "architecture": bundle.architecture,
        "weights": {stage: bundle.weights(stage) for stage in STAGES},
        "statistics": bundle.statistics,
        "styles": bundle.styles,
    }
    return write_bundle(folder, **contents | changes)


def test_a_bundle_is_written_back_to_the_same_model(tmp_path):
    starter = open_model("starter")
    assert rewritten(starter, tmp_path / "copy").identity == starter.identity


def test_a_file_from_another_model_is_refused(folder, tmp_path):
    starter = open_model("starter")
    weights = {s: {name: w + 1 for name, w in starter.weights(s).items()} for s in STAGES}
    other = rewritten(starter, tmp_path / "other", weights=weights)
    assert other.identity != starter.identity
    Planner.load(folder)  # whatever is cached now must not hide the swap
    shutil.copy(other.folder / "pose.safetensors", folder)
    with pytest.raises(ModelError, match=r"pose\.safetensors does not match.*another model"):
        Planner.load(folder)


@pytest.mark.parametrize("name", ["vq.safetensors", "statistics.safetensors", "styles/walk.style"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    with pytest.raises(ModelError, match=f"{name} does not match"):
        Planner.load(folder)
    (folder / name).unlink()
    with pytest.raises(ModelError, match=f"{name} is missing"):
        Planner.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop("decoder.model.4.bias"), "lacks the tensor decoder.model.4"),
        (lambda tensors: tensors.update(extra=np.zeros(1)), "has the tensor extra"),
        (
            lambda tensors: tensors.update({"decoder.model.6.bias": np.zeros(3)}),
            r"\[3\], not \[413",
        ),
        (lambda tensors: tensors["decoder.model.6.bias"].fill(np.nan), "finite"),
    ],
)
def test_wrong_tensors_are_refused_even_with_the_right_hash(folder, change, message):
    path = folder / "vq.safetensors"
    tensors = {name: tensor.copy() for name, tensor in load_file(path).items()}
    change(tensors)
    save_file(tensors, path)
    edit_manifest(folder, lambda manifest: manifest["files"].update({path.name: sha256_of(path)}))
    with pytest.raises(ModelError, match=message):
        Planner.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(version=2), "bundle format 2.*Upgrade"),
        (lambda manifest: manifest.update(format="other"), "not the manifest of a motionserve"),
        (lambda manifest: manifest.update(skeleton="somaskel30"), "skeleton"),
        (lambda manifest: manifest["files"].update({"../x.safetensors": "0"}), "files"),
        (lambda manifest: manifest["files"].pop("styles/idle.style"), "does not list styles/idle"),
        (lambda m: m["architecture"]["pose"]["transformer"].update(heads=7), "do not divide"),
    ],
)
def test_a_bad_manifest_is_refused(folder, change, message):
    edit_manifest(folder, change)
    with pytest.raises(ModelError, match=message):
        Bundle(folder)


def test_writing_leaves_nothing_on_failure_and_overwrites_nothing(folder, tmp_path):
    with pytest.raises(ModelError, match="idle"):
        rewritten(Bundle(folder), tmp_path / "new", styles=[])
    with pytest.raises(ModelError, match="already exists"):
        rewritten(Bundle(folder), folder)
    assert list(tmp_path.iterdir()) == [folder]


def test_an_unknown_model_lists_the_choices(tmp_path):
    with pytest.raises(ModelError, match="starter"):
        open_model("strater")
    with pytest.raises(ModelError, match=r"no manifest\.json"):
        open_model(tmp_path)


def test_splitmix64_gives_its_published_sequence():
    draws = sampling.splitmix64(np.array([1234567], np.uint64), np.arange(3))
    assert draws.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_gumbel_noise_draws_from_the_softmax():
    chances = np.array([0.6, 0.3, 0.1])
    uniforms = sampling.uniform(np.array([5], np.uint64), np.arange(60_000)).reshape(-1, 3)
    chosen = (np.log(chances) + sampling.gumbel(uniforms)).argmax(-1)
    np.testing.assert_allclose(np.bincount(chosen) / len(chosen), chances, atol=0.01)
