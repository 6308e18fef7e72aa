"""The training loop: from a recipe to a bundle, resumable after any interruption."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import clip_grad_norm_

from ..core import InputError, StrPath
from ..inference import Bundle, ModelError, check_new_or_empty, write_bundle
from .checkpoint import Checkpoint, checkpoint_path, damaged, read_checkpoint, write_checkpoint
from .data.corpus import Corpus
from .data.sampler import WindowSampler
from .data.windows import Batch, feature_statistics
from .model.losses import FINE_TUNING_WEIGHTS, WEIGHTS, Targets, losses, weights_at
from .model.networks import to_tensors
from .model.optimizer import Optimizer
from .model.training_model import TrainingModel
from .recipe import Recipe

CHECKPOINT_SECONDS = 15.0
"""The most that an interruption loses. A run that has just begun is saved more often."""

_FINE_TUNING_RATE = 0.4  # of the recipe's, for networks that walk already
_LOSS_SCALE = 1024.0  # keeps gradients within float16's range; neither optimiser sees their scale


@dataclass(frozen=True)
class Progress:
    """What `train` reports after each step."""

    step: int
    """How many steps are done."""
    fraction: float
    seconds: float
    """Spent in training, before an interruption too."""
    losses: dict[str, float]
    """The last step's terms, weighted."""


@dataclass(frozen=True)
class TrainingResult:
    """The written bundle and the run's loss history."""

    bundle: Bundle
    losses: dict[str, np.ndarray]
    """Each weighted term, at every step."""
    walks_as_captured: bool
    """False if the clips had too few strides, so that the gait is the procedural one."""


def train(
    output: StrPath,
    recipe: Recipe,
    *,
    corpus: Corpus | None = None,
    start: Bundle | None = None,
    device: str = "auto",
    licence: str | None = None,
    on_step: Callable[[Progress], None] = lambda progress: None,
) -> TrainingResult:
    """Train a model and write it to the folder `output`, which must be new or empty.

    It learns the gait and poses of `corpus`, or else a procedural gait. With `start`, it fine-tunes
    that model. An interrupted run for the same folder resumes from its checkpoint.

    Raises `InputError` if that checkpoint is of other settings or data, `FormatError` if it is
    damaged, and `ModelError` if `output` is in use or training diverges.
    """
    check_new_or_empty(output)
    folder, saved = Path(output).resolve(), checkpoint_path(output)
    sampler = WindowSampler([take.qpos for take in corpus.training] if corpus else ())
    inputs = (corpus.fingerprint if corpus else "") + (start.identity if start else "")
    run = _Run(recipe, sampler, select_device(device), inputs, start)
    if saved.exists():
        run.restore(saved)
    folder.parent.mkdir(parents=True, exist_ok=True)
    run.save(saved)  # a folder that cannot be written shows now, not after half an hour

    last_save = clock = time.monotonic()
    while run.fraction < 1:
        for batch in run.batches():
            terms = run.train_step(batch)
            now = time.monotonic()
            run.seconds, clock = run.seconds + now - clock, now
            if now - last_save >= min(CHECKPOINT_SECONDS, run.seconds / 2):
                run.save(saved)
                last_save = now
            on_step(Progress(run.step, run.fraction, run.seconds, terms))
            if run.fraction >= 1:
                break

    data = f"{corpus.minutes:.1f} minutes of captures" if corpus else "a procedural gait"
    history = f"motionserve train: {run.step} steps on {data}, seed {recipe.seed}"
    terms = "that of the captures" if corpus else "Apache-2.0"
    if start:
        history += f", from the weights of {start.manifest.name}"
        terms += f", and {start.manifest.name}'s"
    bundle = write_bundle(
        folder,
        name=folder.name,
        source=history,
        licence=licence or terms,
        architecture=(start or recipe).architecture,
        weights=run.model.cpu().export().weights(),
        statistics=run.statistics,
        styles=sampler.styles,
    )
    saved.unlink(missing_ok=True)
    return TrainingResult(
        bundle,
        dict(zip(WEIGHTS, np.transpose(run.losses), strict=True)),
        sampler.gait.walking is not None,
    )


def select_device(name: str) -> torch.device:
    """Resolve `cpu`, `cuda` or `auto`. Raises `InputError` for another name or an absent GPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"No device {name!r:.80}. Choose from: auto, cpu, cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch sees no CUDA GPU here. Train with --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _fastest_precision(device: torch.device) -> torch.dtype:
    """Choose half precision where a CPU has instructions for it. A GPU keeps float32."""
    capabilities = getattr(torch.cpu, "get_capabilities", dict)()  # older PyTorch cannot tell
    if device.type != "cpu":
        return torch.float32
    if capabilities.get("amx_fp16"):
        return torch.float16
    return torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32


class _Run:
    """The state of a run. All randomness derives from the seed and step, so resuming is exact."""

    def __init__(
        self,
        recipe: Recipe,
        sampler: WindowSampler,
        device: torch.device,
        data: str,
        start: Bundle | None,
    ) -> None:
        self.recipe, self._sampler, self._device, self._data = recipe, sampler, device, data
        self.losses: list[list[float]] = []
        self.step, self.seconds = 0, 0.0
        first = sampler(np.random.default_rng(recipe.seed), recipe.batch_size)
        self.statistics = start.statistics if start else feature_statistics(first)
        self._round, self._fine_tuning = len(first), start is not None
        self._precision = _fastest_precision(device)
        self._architecture = (start or recipe).architecture
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self._build(
                TrainingModel.from_bundle(start)
                if start
                else TrainingModel(self._architecture, self.statistics)
            )

    def _build(self, model: TrainingModel) -> None:
        self.model = model.to(self._device)
        self.optimizer = Optimizer(self.model, self.recipe.weight_decay, self._precision)

    @property
    def fraction(self) -> float:
        return self.recipe.progress(self.step, self.seconds)

    def batches(self) -> list[Batch]:
        """What is left of the current round of the sampler."""
        number, done = divmod(self.step, self._round)
        rng = np.random.default_rng([self.recipe.seed, 1 + number])
        return self._sampler(rng, self.recipe.batch_size)[done:]

    def train_step(self, batch: Batch) -> dict[str, float]:
        mixed = torch.autocast("cpu", self._precision, enabled=self._precision != torch.float32)
        # Over so few tokens, plain attention is several times faster than the fused kernel.
        with mixed, sdpa_kernel(SDPBackend.MATH):
            prediction = self.model(to_tensors(batch.request, self._device), batch.tokens)
        errors = losses(prediction, Targets(batch, self._device))
        weights = FINE_TUNING_WEIGHTS if self._fine_tuning else weights_at(self.fraction)
        terms = torch.stack([weight * errors[name] for name, weight in weights.items()])
        loss = terms.sum()
        if not loss.isfinite():
            raise ModelError(f"Training diverged at step {self.step}. Try another seed.")
        self.model.zero_grad()
        (_LOSS_SCALE * loss).backward()
        norm = clip_grad_norm_(self.model.parameters(), _LOSS_SCALE, foreach=True)
        if norm.isfinite():  # else float16 overflowed, and the batch is passed over
            rate = self.recipe.rate(self.step, self.fraction)
            self.optimizer.step(rate * _FINE_TUNING_RATE if self._fine_tuning else rate)
        self.step += 1
        self.losses.append(terms.tolist())
        return dict(zip(WEIGHTS, self.losses[-1], strict=True))

    def save(self, path: Path) -> None:
        states = self.model.state_dict(), self.optimizer.state_dict()
        losses = torch.tensor(self.losses)
        statistics = torch.tensor(np.stack([self.statistics.mean, self.statistics.std]))
        state = Checkpoint(self.step, self.seconds, *states, losses, self._data, statistics)
        write_checkpoint(path, self.recipe, state)

    def restore(self, path: Path) -> None:
        checkpoint = read_checkpoint(path, self.recipe)
        if not checkpoint.is_of(self._data):
            raise InputError(
                f"{path} is from a run on other clips or from other weights. Give the same --data "
                "and --from to resume it, or remove it to start again."
            )
        try:
            self.losses = checkpoint.losses.reshape(checkpoint.step, len(WEIGHTS)).tolist()
            if statistics := checkpoint.feature_statistics():
                self.statistics = statistics
                self._build(TrainingModel(self._architecture, self.statistics))
            self.model.load_state_dict(checkpoint.student)
            self.optimizer.load_state_dict(checkpoint.optimizer)
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise damaged(path) from error
        self.step, self.seconds = checkpoint.step, checkpoint.seconds
