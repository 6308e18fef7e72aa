import signal
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from motionserve.benchmarks.random_model import write_random_model
from motionserve.inference import Bundle, ModelError, open_model
from motionserve.inference.architecture import STAGES
from motionserve.motion import FormatError, InputError
from motionserve.planner import Command, Planner
from motionserve.training.checkpoint import checkpoint_path, read_checkpoint
from motionserve.training.data.corpus import Corpus, Segment
from motionserve.training.data.sampler import WindowSampler
from motionserve.training.data.windows import feature_statistics
from motionserve.training.model.losses import RAMPS, WEIGHTS, Targets, losses
from motionserve.training.model.networks import to_tensors
from motionserve.training.model.training_model import TrainingModel
from motionserve.training.recipe import Recipe
from motionserve.training.trainer import train
from support import cli

SMALL = {"width": 16, "heads": 2, "feed_forward": 16}
TINY = Recipe.model_validate(
    {
        "steps": 20,
        "batch_size": 4,
        "learning_rate": 0.03,
        "architecture": {
            "root": {
                "transformer": SMALL,
                "duration_layers": 1,
                "path_layers": 1,
                "pose_width": 16,
                "decoder": {"width": 16, "depth": 1},
            },
            "pose": {"transformer": SMALL, "layers": 1, "code_width": 2, "frame_width": 8},
            "vq": {"code_width": 2, "decoder": {"width": 32, "depth": 1}},
        },
    }
)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def interrupt(folder, recipe, step):
    def stop(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(folder, recipe, on_step=stop)


def test_an_interrupted_run_ends_with_the_same_model(tmp_path):
    whole = train(tmp_path / "whole", TINY)
    interrupt(tmp_path / "pieces", TINY, step=14)
    assert not (tmp_path / "pieces").exists()

    steps = []
    pieces = train(tmp_path / "pieces", TINY, on_step=lambda progress: steps.append(progress.step))
    assert 1 < steps[0] <= 15
    assert pieces.bundle.identity == whole.bundle.identity
    np.testing.assert_array_equal(pieces.losses["feet"], whole.losses["feet"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pieces", "whole"]


def test_it_fits_one_batch_and_the_bundle_plans(tmp_path, monkeypatch):
    batch, seen = WindowSampler()(np.random.default_rng(0), 4)[0], []
    recipe = TINY.model_copy(update={"steps": 40})
    monkeypatch.setattr(WindowSampler, "__call__", lambda *_: [batch])
    train(tmp_path / "runs/a", recipe, on_step=seen.append)
    steady = WEIGHTS.keys() - RAMPS.keys()
    first, *_, last = (sum(progress.losses[name] for name in steady) for progress in seen)
    assert last < 0.75 * first
    assert seen[-1].fraction == 1
    planner = Planner.load(tmp_path / "runs/a", threads=1)
    assert len(planner.agent().play(Command(move=(0, 1)), 40)) == 40


def test_it_goes_on_from_a_models_weights(tmp_path):
    starter, gentle = open_model("starter"), TINY.model_copy(update={"learning_rate": 1e-9})
    trained = train(tmp_path / "a", gentle.model_copy(update={"steps": 2}), start=starter)
    assert trained.losses["slide"].all(), "networks that walk are held to every term at once"
    assert trained.bundle.architecture == starter.architecture
    assert trained.bundle.manifest.source.endswith("from the weights of starter")
    for stage in STAGES:
        theirs = starter.weights(stage)
        for name, ours in trained.bundle.weights(stage).items():
            np.testing.assert_allclose(ours, theirs[name], rtol=1e-4, atol=1e-4, err_msg=name)

    interrupt(tmp_path / "b", TINY, step=1)
    with pytest.raises(InputError, match="from other weights"):
        train(tmp_path / "b", TINY, start=starter)


def test_it_does_not_go_on_from_a_model_with_a_learned_codebook(tmp_path):
    other = write_random_model(tmp_path / "other", TINY.architecture)
    with pytest.raises(ModelError, match="only from a model that `motionserve train` made"):
        train(tmp_path / "a", TINY, start=other)


def test_a_budget_of_time_takes_the_place_of_steps(tmp_path):
    seen = []
    train(tmp_path / "a", TINY.model_copy(update={"minutes": 1e-6}), on_step=seen.append)
    assert [(progress.step, progress.fraction) for progress in seen] == [(1, 1)]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(tmp_path):
    interrupt(tmp_path / "a", TINY, step=1)
    path = checkpoint_path(tmp_path / "a")
    content, saved = path.read_bytes(), torch.load(path, weights_only=True)
    with pytest.raises(InputError, match="seed 0, not 5"):
        train(tmp_path / "a", TINY.model_copy(update={"seed": 5}))
    assert path.read_bytes() == content

    for damaged in (b"", b"notes", content[: len(content) // 2]):
        path.write_bytes(damaged)
        with pytest.raises(FormatError, match="damaged"):
            read_checkpoint(path, TINY)
    for change, message in [
        ({"version": 3}, "format 3"),
        ({"student": {}}, "damaged"),
        ({"step": -3}, "damaged"),
        ({"step": Trap(tmp_path / "ran")}, "damaged"),
    ]:
        torch.save(saved | change, path)
        with pytest.raises(FormatError, match=message):
            train(tmp_path / "a", TINY)
    assert not (tmp_path / "ran").exists()


def test_a_folder_in_use_is_refused_before_training(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match="already exists"):
        train(tmp_path, TINY)


@pytest.mark.slow
def test_the_command_resumes_after_a_kill(tmp_path):
    arguments = ["train", "-o", str(tmp_path / "model"), "--steps", "3", "--threads", "1"]
    arguments += ["--no-evaluate"]
    with subprocess.Popen([*cli.COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        assert "step 1, loss" in process.stderr.readline()
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "model").exists()
    assert "Resuming after step" in cli.succeeds(*arguments).stderr
    assert "3 steps" in Bundle(tmp_path / "model").manifest.source


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", "0"], "--steps"),
        (["--minutes", "nan"], "--minutes"),
        (["--steps", "5", "--minutes", "1"], "not both"),
        (["--threads", "0"], "--threads"),
        (["--from", "nowhere"], "No model 'nowhere'"),
    ],
)
def test_the_command_names_a_bad_option(tmp_path, options, message):
    assert message in cli.refuses("train", "-o", tmp_path / "model", *options)
    assert not any(tmp_path.iterdir())


def test_the_command_says_how_to_get_pytorch(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from motionserve.cli.main import main; main()"
    command = [sys.executable, "-c", code, "train", "-o", tmp_path / "model"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "error: Training needs PyTorch. Install it with: pip install 'motionserve[train]'"
    ]


def test_a_checkpoint_of_other_clips_is_refused(tmp_path):
    interrupt(tmp_path / "a", TINY, step=1)
    corpus = Corpus(
        [Segment("walk", WindowSampler()(np.random.default_rng(0), 4)[0].qpos[0])], [], 1, []
    )
    with pytest.raises(InputError, match="other clips"):
        train(tmp_path / "a", TINY, corpus=corpus)


def test_every_tensor_of_a_step_follows_the_device():
    """PyTorch's `meta` device refuses to be mixed with the CPU, as a GPU does."""
    batch = WindowSampler()(np.random.default_rng(0), 4)[0]
    student = TrainingModel(TINY.architecture, feature_statistics([batch])).to("meta")
    prediction = student(to_tensors(batch.request, "meta"), batch.tokens)
    terms = losses(prediction, Targets(batch, "meta"))
    assert terms.keys() == WEIGHTS.keys()
    torch.stack(list(terms.values())).sum().backward()
    assert {p.grad.device.type for p in student.parameters() if p.grad is not None} == {"meta"}


def test_a_gpu_that_is_not_there_is_refused(tmp_path):
    if torch.cuda.is_available():
        pytest.skip("this machine has a GPU")
    with pytest.raises(InputError, match="no CUDA GPU"):
        train(tmp_path / "a", TINY, device="cuda")
