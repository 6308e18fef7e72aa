"""The state of an unfinished run, in one file that holds only tensors and plain values."""

import math
import operator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from safetensors.numpy import load_file

from ..core import FormatError, InputError, StrPath, atomic_path
from ..inference.models import FIRST_STARTER, open_model
from ..motion.statistics import Statistics
from .data.corpus import FINGERPRINT_LENGTH
from .recipe import Recipe

VERSION = 2

_FORMAT = "motionserve-checkpoint"
_FIRST_STARTER_STATISTICS = Path(__file__).with_name("first_starter_statistics.safetensors")


@dataclass(frozen=True)
class Checkpoint:
    """A run after `step` steps and `seconds` of training."""

    step: int
    seconds: float
    student: dict[str, Any]
    """The `TrainingModel`'s state, under the name that the file has for it."""
    optimizer: dict[str, Any]
    losses: torch.Tensor
    """[steps, terms] of every step so far."""
    data: str
    """The fingerprints of the captures and of the model that it started from, if any."""
    statistics: torch.Tensor | None
    """[2, features] the mean and deviation that the networks normalise by. Version 1 lacks them."""

    def is_of(self, data: str) -> bool:
        """Whether `data` has this run's fingerprints. Retargeting and the starter have changed
        since version 1, so such a run may go on with any captures, and from today's starter."""
        if self.statistics is not None:
            return data == self.data
        renewed = self.data.replace(FIRST_STARTER, open_model("starter").identity)
        starts = self.data[FINGERPRINT_LENGTH:], renewed[FINGERPRINT_LENGTH:]
        return len(data) == len(self.data) and data[FINGERPRINT_LENGTH:] in starts

    def feature_statistics(self) -> Statistics | None:
        """What the networks normalise by, unless the run's start tells that again."""
        if self.statistics is not None:
            return Statistics(*self.statistics.numpy())
        if self.data.endswith(FIRST_STARTER):
            return Statistics(**load_file(_FIRST_STARTER_STATISTICS))
        return None


def checkpoint_path(output: StrPath) -> Path:
    """Return the checkpoint's path, beside the folder of the bundle `output`."""
    folder = Path(output).resolve()
    return folder.with_name(f"{folder.name}.checkpoint")


def write_checkpoint(path: Path, recipe: Recipe, checkpoint: Checkpoint) -> None:
    """Save a run of `recipe` atomically. Raises `FormatError` if it cannot be written."""
    header = {"format": _FORMAT, "version": VERSION, "recipe": recipe.model_dump()}
    with atomic_path(path) as partial, partial.open("wb") as file:
        torch.save(header | vars(checkpoint), file)


def read_checkpoint(path: Path, recipe: Recipe) -> Checkpoint:
    """Load a checkpoint with `weights_only`.

    Raises `FormatError` if it is damaged or newer, and `InputError` if it is of another recipe.
    """
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] == _FORMAT and saved["version"] not in (1, VERSION):
            raise FormatError(
                f"{path} has checkpoint format {saved['version']!r:.20}, and this motionserve "
                f"reads 1 to {VERSION}. Upgrade motionserve, or remove the file to start again."
            )
        if saved["version"] == 1:
            saved["statistics"] = None
        earlier = Recipe.model_validate(saved["recipe"])
        checkpoint = Checkpoint(*(saved[field.name] for field in fields(Checkpoint)))
        if operator.index(checkpoint.step) < 0 or not 0 <= checkpoint.seconds < math.inf:
            raise damaged(path)
    except FormatError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise damaged(path) from error
    for (name, theirs), (_, ours) in zip(earlier, recipe, strict=True):
        if theirs != ours:
            raise InputError(
                f"{path} is from a run with {name} {theirs!s:.40}, not {ours!s:.40}. "
                "Give the same settings to resume it, or remove it to start again."
            )
    return checkpoint


def damaged(path: Path) -> FormatError:
    """Build the error for a checkpoint that cannot be used."""
    return FormatError(f"{path} is damaged or is not a checkpoint. Remove it to start again.")
