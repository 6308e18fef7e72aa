"""A data set's folder: its clips, `manifest.jsonl` and `dataset.json`, and resuming it."""

import hashlib
import json
import math
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ...core import (
    FormatError,
    InputError,
    MotionServeError,
    StrPath,
    Workers,
    append_to_journal,
    atomic_path,
    local_workers,
    locked_folder,
    read_journal,
    read_json,
    sha256_of,
)
from ...inference import available_cpus, open_model
from ...motion.formats import Dialect, batch_suffix
from ...motion.physics import WbcPolicy, pulled_policy_path
from ...styles import StyleLibrary, user_styles
from ..command import checked_seed
from .generation import BATCH, Candidate, Recipe, clip_bytes, make_batch
from .settings import DatasetSettings

VERSION = 1
HEADER, MANIFEST = "dataset.json", "manifest.jsonl"
MAX_COUNT = 1_000_000
MAX_REJECTED_IN_A_ROW = 160

_PARTIAL = re.compile(rf"\.[0-9a-f]{{8}}\.(clip_\d+.*|{HEADER})")  # as `atomic_path` names them


@dataclass(frozen=True)
class DatasetReport:
    """What one call of `make_dataset` did."""

    count: int
    """The clips in the folder."""
    written: int
    """Those of them that were not there before."""
    rejected: int
    failures: dict[str, int]
    """How many of the rejected failed each test, the most frequent first."""


def make_dataset(
    folder: StrPath,
    count: int,
    *,
    seed: int = 0,
    dialect: Dialect | None = None,
    format: str | None = None,
    settings: DatasetSettings | None = None,
    simulate: bool = False,
    policy: StrPath | None = None,
    model: StrPath = "starter",
    styles: StrPath | None = None,
    workers: int | Workers | None = None,
    progress: Callable[[int], None] = lambda clips: None,
) -> DatasetReport:
    """Fill `folder` with `count` random clips that pass `check`, going on from those it has.

    `format` is an extension, by default the dialect's. With `simulate` or a `policy` file, the
    pulled policy or that one must also follow each clip. `settings` can name the styles in the
    folder `styles`, by default the user's own. `workers` is a number of processes, by default one
    for each core, or a cluster's; the bytes do not depend on it. `progress` gets the count so far.

    Raises `InputError` for a bad argument, or a folder that holds anything else than this data
    set, and `MotionServeError` if hardly any clip passes.
    """
    if not (isinstance(count, int) and 1 <= count <= MAX_COUNT):
        raise InputError(f"count must be from 1 to {MAX_COUNT:,}, not {count!r:.40}.")
    suffix, settings = batch_suffix(format, dialect=dialect), settings or DatasetSettings()
    bundle, folder = open_model(model), Path(folder)
    library = StyleLibrary([*bundle.styles, *(user_styles(styles) if settings.styles else [])])
    weights = dict(settings.style_weights(bundle.styles, library))
    used = [library[name] for name in sorted({*weights, *(each.name for each in bundle.styles)})]
    name = str(bundle.folder if Path(model).exists() else model)
    if simulate or policy is not None:
        WbcPolicy(policy)  # a bad file shows now, and not in a worker
        policy = Path(policy or pulled_policy_path()).absolute()
    recipe = Recipe(
        checked_seed(seed), settings, weights, used, name, bundle.identity, suffix, dialect, policy
    )
    if workers is None:
        workers = min(available_cpus(), math.ceil(count / BATCH))
    pool = nullcontext(workers) if isinstance(workers, Workers) else local_workers(workers)
    with pool as running:
        _check_not_foreign(folder)
        with locked_folder(folder):
            _claim(folder, _header(recipe, bundle.manifest.name))
            return _Dataset(folder, recipe, running).fill(count, progress)


def _header(recipe: Recipe, model: str) -> dict[str, Any]:
    poses = hashlib.sha256()
    for style in recipe.styles:
        poses.update(f"{style.name} {style.speed} {style.durations}".encode())
        poses.update(style.positions.tobytes())
    return {
        "version": VERSION,
        "motionserve": version("motionserve"),
        "seed": recipe.seed,
        "dialect": recipe.dialect,
        "format": recipe.suffix.removeprefix("."),
        "model": {"name": model, "identity": recipe.identity},
        "styles_sha256": poses.hexdigest(),
        "policy_sha256": recipe.policy and sha256_of(recipe.policy),
        "settings": recipe.settings.model_dump(mode="json") | {"styles": recipe.weights},
    }


def _check_not_foreign(folder: Path) -> None:
    if folder.is_dir() and not (folder / HEADER).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Give a new or an empty folder.")


def _claim(folder: Path, header: dict[str, Any]) -> None:
    """Begin the data set, or check that the folder holds the same one."""
    for path in folder.glob(".*"):
        if _PARTIAL.fullmatch(path.name):
            _remove(path)
    if not (folder / HEADER).exists():
        with atomic_path(folder / HEADER) as partial_file:
            partial_file.write_text(json.dumps(header, indent=2) + "\n")
        return
    stored = read_json(folder / HEADER, 2**20)
    if not isinstance(stored, dict) or stored.get("version") != VERSION:
        raise FormatError(f"{folder / HEADER} is not of a data set of format {VERSION}.")
    if difference := next(_differences(stored, header), None):
        raise InputError(
            f"{folder} holds a data set with {difference}. Give the same, or another folder."
        )


def _differences(stored: dict[str, Any], wanted: dict[str, Any]) -> Iterator[str]:
    for key, value in wanted.items():
        if key == "settings" and isinstance(stored.get(key), dict):
            yield from _differences(stored[key], value)
        elif stored.get(key) != value:
            yield f"{key} {json.dumps(stored.get(key)):.100}, not {json.dumps(value):.100}"


class _Dataset:
    """A clip is in the data set once its row is in the manifest, which follows its file."""

    def __init__(self, folder: Path, recipe: Recipe, workers: Workers) -> None:
        self._folder, self._suffix = folder, recipe.suffix
        self._make = partial(workers.map, partial(make_batch, recipe))
        self._count = self._next_candidate = 0

    def fill(self, count: int, progress: Callable[[int], None]) -> DatasetReport:
        lost = self._read_manifest()
        if self._count > count:
            raise InputError(f"{self._folder} holds {self._count:,} clips already, not {count:,}.")
        self._restore(lost)
        before, rejected, in_a_row, failures = self._count, 0, 0, Counter[str]()
        progress(self._count)
        for candidate in self._candidates(count):
            if not candidate.failures:
                self._add(candidate)
                progress(self._count)
            in_a_row = in_a_row + 1 if candidate.failures else 0
            rejected += bool(candidate.failures)
            failures.update(candidate.failures)
            if in_a_row == MAX_REJECTED_IN_A_ROW:
                raise MotionServeError(
                    f"{in_a_row} clips in a row were rejected, most for "
                    f"{failures.most_common(1)[0][0]}. Try lower speeds or other styles."
                )
        written = count - before + len(lost)
        return DatasetReport(count, written, rejected, dict(failures.most_common()))

    def _candidates(self, count: int) -> Iterator[Candidate]:
        """Those not yet judged, in order, until `count` clips have been added."""
        while (missing := count - self._count) > 0:
            first, seen = divmod(self._next_candidate, BATCH)
            batches = range(first, first + math.ceil((seen + missing) / BATCH))
            for candidates in self._make((batch, seen + missing) for batch in batches):
                for candidate in candidates:
                    if candidate.number >= self._next_candidate and self._count < count:
                        self._next_candidate = candidate.number + 1
                        yield candidate

    def _read_manifest(self) -> dict[int, tuple[Path, str]]:
        """Count the clips. Returns the path and hash of each that is missing or damaged, by its
        candidate's number."""
        lost = {}
        for row in read_journal(self._folder / MANIFEST, "file", "candidate", "sha256"):
            path, number = self._path(self._count), row["candidate"]
            if row["file"] != path.name or type(number) is not int or number < self._next_candidate:
                raise FormatError(
                    f"Line {self._count + 1:,} of {self._folder / MANIFEST} is not that of "
                    f"{path.name}. Remove it and the rest."
                )
            if not path.exists() or _digest(clip_bytes(path)) != row["sha256"]:
                lost[number] = path, row["sha256"]
            self._count, self._next_candidate = self._count + 1, number + 1
        return lost

    def _restore(self, lost: dict[int, tuple[Path, str]]) -> None:
        batches = sorted({number // BATCH for number in lost})
        for candidates in self._make((batch, BATCH) for batch in batches):
            for candidate in (each for each in candidates if each.number in lost):
                path, digest = lost[candidate.number]
                if _digest(candidate.files) != digest:
                    raise MotionServeError(
                        f"{path} is missing or changed, and this machine does not make the same "
                        f"bytes. Remove its line and the rest from {MANIFEST}."
                    )
                _write(path, candidate.files)

    def _add(self, candidate: Candidate) -> None:
        _write(path := self._path(self._count), candidate.files)
        row = {"file": path.name, "candidate": candidate.number, **candidate.figures}
        append_to_journal(self._folder / MANIFEST, row | {"sha256": _digest(candidate.files)})
        self._count += 1

    def _path(self, index: int) -> Path:
        return self._folder / f"clip_{index:06d}{self._suffix}"


def _digest(files: dict[str, bytes]) -> str:
    return hashlib.sha256(b"".join(files.values())).hexdigest()


def _write(path: Path, files: dict[str, bytes]) -> None:
    with atomic_path(path) as partial_path:
        if "" not in files:
            partial_path.mkdir()
            _remove(path)
        for name, data in files.items():
            (partial_path / name).write_bytes(data)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
