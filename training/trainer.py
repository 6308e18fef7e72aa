"""The training loop: from a recipe to a bundle, resumable after any interruption."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import clip_grad_norm_

from ..inference.bundle import Bundle, ModelError, check_vacant, write_bundle
from ..motion import InputError
from ..motion.files import StrPath
from .checkpoint import Checkpoint, checkpoint_path, damaged, read_checkpoint, write_checkpoint
from .corpus import Corpus
from .losses import WEIGHTS, Truth, losses, weights_at
from .networks import to_tensors
from .optimizer import Optimizer
from .recipe import Recipe
from .student import Student
from .teacher import Teacher
from .windows import Batch, Source, statistics_of

CHECKPOINT_SECONDS = 15.0
"""The most that an interruption loses. A run that has just begun is saved more often."""

_REFINING_RATE = 0.4  # of the recipe's, for networks that walk already
_LOSS_SCALE = 1024.0  # keeps gradients within float16's range; neither optimiser sees their scale


@dataclass(frozen=True)
class Progress:
    step: int
    """How many steps are done."""
    fraction: float
    seconds: float
    """Spent in training, before an interruption too."""
    losses: dict[str, float]
    """The last step's terms, weighted."""


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    losses: dict[str, np.ndarray]
    """Each weighted term, at every step."""
    walks_as_captured: bool


def train(
    output: StrPath,
    recipe: Recipe,
    *,
    corpus: Corpus | None = None,
    source: Source | None = None,
    start: Bundle | None = None,
    device: str = "auto",
    licence: str | None = None,
    on_step: Callable[[Progress], None] = lambda progress: None,
) -> Trained:
    """Train a model and write it to the folder `output`, which must be new or empty.

    It learns the gait and the poses of `corpus`, or else a plain gait. `source` makes other
    windows in place of those. With `start`, it begins with that model's networks, not random ones.
    If a run for the same folder was interrupted, this goes on from its checkpoint.
    """
    check_vacant(output)
    folder, saved = Path(output).resolve(), checkpoint_path(output)
    teacher = Teacher([take.qpos for take in corpus.training] if corpus else ())
    inputs = (corpus.fingerprint if corpus else "") + (start.identity if start else "")
    run = _Run(recipe, source or teacher, chosen_device(device), inputs, start)
    if saved.exists():
        run.restore(saved)
    folder.parent.mkdir(parents=True, exist_ok=True)
    run.save(saved)  # a folder that cannot be written shows now, not after half an hour

    last_save = clock = time.monotonic()
    while run.fraction < 1:
        for batch in run.batches():
            terms = run.learn(batch)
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
        weights=run.student.cpu().export().weights(),
        statistics=run.statistics,
        styles=teacher.styles,
    )
    saved.unlink(missing_ok=True)
    return Trained(
        bundle,
        dict(zip(WEIGHTS, np.transpose(run.losses), strict=True)),
        teacher.gait.walking is not None,
    )


def chosen_device(name: str) -> torch.device:
    """`cpu`, `cuda`, or `auto` for a GPU if PyTorch sees one."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"No device {name!r:.80}. Choose from: auto, cpu, cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch sees no CUDA GPU here. Train with --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def _fastest_precision(device: torch.device) -> torch.dtype:
    """Half precision, where a CPU has instructions for it. A GPU is not held up by arithmetic."""
    capabilities = getattr(torch.cpu, "get_capabilities", dict)()  # older PyTorch cannot tell
    if device.type != "cpu":
        return torch.float32
    if capabilities.get("amx_fp16"):
        return torch.float16
    return torch.bfloat16 if capabilities.get("avx512_bf16") else torch.float32


class _Run:
    """All that is random follows from the seed and the step, so resuming changes nothing."""

    def __init__(
        self, recipe: Recipe, source: Source, device: torch.device, data: str, start: Bundle | None
    ) -> None:
        self.recipe, self.source, self._device, self._data = recipe, source, device, data
        self.losses: list[list[float]] = []
        self.step, self.seconds = 0, 0.0
        first = source(np.random.default_rng(recipe.seed), recipe.batch_size)
        self.statistics = start.statistics if start else statistics_of(first)
        self._round, self._refines = len(first), start is not None
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            new = (
                Student.from_bundle(start)
                if start
                else Student(recipe.architecture, self.statistics)
            )
        self.student = new.to(device)
        self._precision = _fastest_precision(device)
        self.optimizer = Optimizer(self.student, recipe.weight_decay, self._precision)

    @property
    def fraction(self) -> float:
        return self.recipe.progress(self.step, self.seconds)

    def batches(self) -> list[Batch]:
        """What is left of the current round of the source."""
        number, done = divmod(self.step, self._round)
        rng = np.random.default_rng([self.recipe.seed, 1 + number])
        return list(self.source(rng, self.recipe.batch_size))[done:]

    def learn(self, batch: Batch) -> dict[str, float]:
        mixed = torch.autocast("cpu", self._precision, enabled=self._precision != torch.float32)
        # Over so few tokens, plain attention is several times faster than the fused kernel.
        with mixed, sdpa_kernel(SDPBackend.MATH):
            prediction = self.student(to_tensors(batch.request, self._device), batch.tokens)
        errors = losses(prediction, Truth(batch, self._device))
        weights = weights_at(1.0 if self._refines else self.fraction)
        terms = torch.stack([weight * errors[name] for name, weight in weights.items()])
        loss = terms.sum()
        if not loss.isfinite():
            raise ModelError(f"Training diverged at step {self.step}. Try another seed.")
        self.student.zero_grad()
        (_LOSS_SCALE * loss).backward()
        norm = clip_grad_norm_(self.student.parameters(), _LOSS_SCALE, foreach=True)
        if norm.isfinite():  # else float16 overflowed, and the batch is passed over
            rate = self.recipe.rate(self.step, self.fraction)
            self.optimizer.step(rate * _REFINING_RATE if self._refines else rate)
        self.step += 1
        self.losses.append(terms.tolist())
        return dict(zip(WEIGHTS, self.losses[-1], strict=True))

    def save(self, path: Path) -> None:
        states = self.student.state_dict(), self.optimizer.state_dict()
        state = Checkpoint(self.step, self.seconds, *states, torch.tensor(self.losses), self._data)
        write_checkpoint(path, self.recipe, state)

    def restore(self, path: Path) -> None:
        checkpoint = read_checkpoint(path, self.recipe)
        if checkpoint.data != self._data:
            raise InputError(
                f"{path} is from a run on other clips or from other weights. Give the same --data "
                "and --from to resume it, or remove it to start again."
            )
        try:
            self.losses = checkpoint.losses.reshape(checkpoint.step, len(WEIGHTS)).tolist()
            self.student.load_state_dict(checkpoint.student)
            self.optimizer.load_state_dict(checkpoint.optimizer)
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise damaged(path) from error
        self.step, self.seconds = checkpoint.step, checkpoint.seconds
