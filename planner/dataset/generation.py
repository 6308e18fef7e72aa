"""A worker's part: planning a batch of candidates, encoding them, and judging the files.

Candidate n depends on the recipe and n alone. Batches are fixed ranges of n, so that not even
rounding depends on how the work is shared out.
"""

import functools
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core import AssumptionWarning, FormatError
from ...inference import ModelError, open_model
from ...motion import Clip, g1, read_clip, write_clip
from ...motion.formats import Dialect
from ...motion.physics import WbcPolicy, simulate
from ...motion.quality import judge
from ...styles import Style
from ..planner import Planner
from .scripts import RandomScript, play_together
from .settings import DatasetSettings

BATCH = 16


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that decides a data set's bytes."""

    seed: int
    settings: DatasetSettings
    weights: dict[str, float]
    """Of the styles that steps draw."""
    styles: list[Style]
    model: str
    identity: str
    """The model's, which a node of a cluster checks its own against."""
    suffix: str
    dialect: Dialect | None
    policy: Path | None


@dataclass(frozen=True, eq=False)
class Candidate:
    """A clip that was planned and judged."""

    number: int
    failures: list[str]
    """The names of the tests that it failed."""
    files: dict[str, bytes]
    """If it passed: its bytes under the name "", or a SONIC folder's by file name."""
    figures: dict[str, Any]
    """Its script and measures, for the manifest."""


def make_batch(recipe: Recipe, job: tuple[int, int]) -> list[Candidate]:
    """The candidates of a batch, given its number and after how many that pass to stop."""
    batch, wanted = job
    planner = _load_planner(recipe.model, recipe.identity).with_styles(recipe.styles)
    numbers = range(batch * BATCH, (batch + 1) * BATCH)
    scripts = [
        RandomScript(recipe.settings, recipe.weights, planner, (recipe.seed, number))
        for number in numbers
    ]
    policy, candidates = recipe.policy and WbcPolicy(recipe.policy), []
    for number, script, clip in zip(numbers, scripts, play_together(planner, scripts), strict=True):
        try:
            files, written = _encoded(clip, recipe)
        except _UnreadableError:
            candidates.append(Candidate(number, ["unreadable"], {}, {}))
            continue
        verdict = judge(written, worst=0)
        failures = list(verdict.failures)
        figures = {"seed": script.seed, "script": script.steps, "steps": script.kinds}
        figures |= _travel(written)
        figures["check"] = {
            name: round(float(measure.values.max()), 5)
            for name, measure in verdict.measures.items()
        }
        if policy and not failures:
            report = simulate(written, policy).report
            failures = [] if report.followed else ["fall" if report.fell else "tracking"]
            figures["simulate"] = report.to_json()
        candidates.append(Candidate(number, failures, {} if failures else files, figures))
        if not (wanted := wanted - (not failures)):
            break
    return candidates


@functools.lru_cache(maxsize=1)
def _load_planner(model: str, identity: str) -> Planner:
    if (bundle := open_model(model)).identity != identity:
        raise ModelError(f"A worker has another model under the name {model}.")
    return Planner.load(bundle, threads=1, styles=bundle.folder / "styles")


class _UnreadableError(Exception):
    """A table's layout cannot be told from this motion, so `check` would refuse the file."""


def _encoded(clip: Clip, recipe: Recipe) -> tuple[dict[str, bytes], Clip]:
    """The clip's files, and the clip as `check` will read it from them."""
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=AssumptionWarning),
    ):
        path = Path(folder, f"clip{recipe.suffix}")
        write_clip(clip, path, dialect=recipe.dialect)
        try:
            return clip_bytes(path), read_clip(path)
        except FormatError:
            raise _UnreadableError from None


def clip_bytes(path: Path) -> dict[str, bytes]:
    """A clip's content as `Candidate.files` has it."""
    if path.is_dir():
        return {file.name: file.read_bytes() for file in sorted(path.glob("[!.]*.*"))}
    return {"": path.read_bytes()}


def _travel(clip: Clip) -> dict[str, Any]:
    qpos = clip.qpos()
    tenths = qpos[:: max(round(clip.fps / 10), 1)]
    steps = np.linalg.norm(np.diff(tenths[:, :2], axis=0), axis=1)
    return {
        "frames": len(clip),
        "fps": clip.fps,
        "distance": round(float(steps.sum()), 3),
        "mean_speed": round(float(steps.sum()) / clip.seconds, 3),
        "end": np.round([*qpos[-1, g1.ROOT_GROUND], g1.heading(qpos[-1])], 3).tolist(),
    }
