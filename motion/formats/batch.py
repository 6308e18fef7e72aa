"""Converting many clips into a folder: naming the outputs, sharing out the work, and resuming.

A worker writes into a staging folder. The output is then recorded in a journal and moved into
place, so a run that is killed at any point leaves only whole files, each of them known to be ours.
"""

import os
import re
import shutil
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from ...core import (
    AssumptionWarning,
    FormatError,
    InputError,
    MotionServeError,
    Workers,
    append_to_journal,
    locked_folder,
    read_journal,
)
from .animations import AnimationChoiceError
from .folder import clip_files, holds_clips
from .options import WriteOptions
from .reading import list_animations
from .writing import check_writable

VERSION = 1
JOURNAL, STAGING = ".motionserve-converted.jsonl", ".motionserve-partial"

Convert = Callable[[Path, str | None, Path], object]
"""Converts a source, or the named animation of it, to an output. It is sent to workers."""

_CSV_DIALECTS = ("mujoco", "unitree", "bones-seed")


def batch_suffix(format: str | None, **options: Unpack[WriteOptions]) -> str:
    """The suffix of a batch's outputs: that of `format`, such as "bvh", or else the dialect's.

    Raises `InputError` or `FormatError` if the format and the options do not go together.
    """
    dialect = options.get("dialect")
    usual = "" if dialect == "sonic" else ".csv" if dialect in _CSV_DIALECTS else ".npz"
    suffix = usual if format is None else f".{format.lower().removeprefix('.')}"
    if not re.fullmatch(r"(\.\w{1,8}){0,2}", suffix):
        raise InputError(f"The format is an extension such as npz or bvh, not {format!r:.40}.")
    with tempfile.TemporaryDirectory() as empty:
        path = Path(empty, f"clip{suffix}")
        try:
            check_writable(path, **options)
        except FormatError as error:
            raise FormatError(str(error).replace(str(path), f"{suffix} files".strip())) from None
    return suffix


@dataclass(frozen=True)
class Outcome:
    """What became of one clip."""

    source: Path
    animation: str | None
    output: Path
    error: str | None = None
    skipped: bool = False
    """Whether an earlier run had converted it."""
    notes: list[str] = field(default_factory=list)
    choices: tuple[str, ...] = ()
    """The source's animations, if it has several and none was named."""


def convert_folder(
    source: Path,
    folder: Path,
    suffix: str,
    convert: Convert,
    *,
    settings: str,
    workers: Workers,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Iterator[Outcome]:
    """Convert each clip beneath `source`, or each animation of that file, into `folder`.

    A clip is skipped if its output is there, and its source and `settings` are as they were. One
    that fails has an `error`. Raises `InputError` or `FormatError` if a folder cannot be used.
    """
    if folder.exists() and source.exists() and folder.samefile(source):
        raise InputError(f"{folder} is the input. Give another folder for the output.")
    if holds_clips(source):
        is_inside = folder.resolve().is_relative_to(source.resolve())
        stems = _stems(clip_files(source, without=folder if is_inside else None), source)
        jobs = [Outcome(path, None, folder / stem) for path, stem in stems.items()]
    elif len(names := [each.name for each in list_animations(source) if each.moves]) > 1:
        jobs = _animations(Outcome(source, None, folder, choices=tuple(names)))
    else:
        jobs = [Outcome(source, None, folder / _stem(source))]

    with locked_folder(folder):
        outputs, done, total = _Outputs(folder, suffix, settings), 0, len(jobs)
        try:
            while jobs:
                stems = {(job.source, job.animation): job.output for job in jobs}
                outcomes, jobs = outputs.convert(jobs, convert, workers), []
                for outcome in outcomes:
                    if outcome.choices:
                        jobs += _animations(replace(outcome, output=stems[outcome.source, None]))
                        total += len(outcome.choices) - 1
                    else:
                        progress(done := done + 1, total)
                        yield outcome
        finally:
            shutil.rmtree(folder / STAGING, ignore_errors=True)


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def _stems(paths: list[Path], root: Path) -> dict[Path, Path]:
    """Each clip's path below `root` without its extension, which stays where it tells two apart."""
    plain = {path: path.relative_to(root).with_name(_stem(path)) for path in paths}
    folders = {parent for stem in plain.values() for parent in stem.parents}
    uses = Counter(str(each).casefold() for each in (*plain.values(), *folders))
    return {
        path: stem.with_name(path.name.replace(".", "_"))
        if uses[str(stem).casefold()] > 1
        else stem
        for path, stem in plain.items()
    }


def _animations(job: Outcome) -> list[Outcome]:
    """A job for each of the choices, in the folder `job.output`. Any name gives a safe path."""
    stems = (re.sub(r"[^\w-]+", "_", name).strip("_")[:50] or "animation" for name in job.choices)
    return [
        Outcome(job.source, name, job.output / stem)
        for name, stem in zip(job.choices, stems, strict=True)
    ]


class _Outputs:
    """The files that conversions have made in a folder, and from what."""

    def __init__(self, folder: Path, suffix: str, settings: str) -> None:
        self._folder, self._suffix, self._settings = folder, suffix, settings
        self._rows: dict[str, dict[str, Any]] = {}
        for row in read_journal(folder / JOURNAL, "version", "key", "output", "state"):
            output = Path(str(row["output"]))
            if (
                row["version"] != VERSION
                or output.anchor
                or ".." in output.parts
                or not output.name
            ):
                raise FormatError(f"{folder / JOURNAL} is damaged, or of a later motionserve.")
            self._rows[str(row["key"])] = row
        self._taken = {str(row["output"]).casefold() for row in self._rows.values()}

    def convert(self, jobs: list[Outcome], convert: Convert, workers: Workers) -> Iterator[Outcome]:
        """The outcome of each job, whose `output` is a path without a suffix."""
        staging, pending = (self._folder / STAGING).absolute(), []
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        for job in jobs:
            row, state = self._rows.get(self._key(job)), self._state(job.source)
            job = replace(job, output=self._folder / (row["output"] if row else self._name(job)))
            is_free = not job.output.exists() or holds_clips(job.output)  # as of its animations
            if is_free or (row and row["state"] != state):
                place = Path(tempfile.mkdtemp(dir=staging), job.output.name)
                pending.append((job, job.source.absolute(), place, state))
            elif row:
                yield replace(job, skipped=True)
            else:
                yield replace(job, error=f"{job.output} exists already, and is left as it is.")
        results = workers.map(partial(_attempt, convert), [each[:3] for each in pending])
        for (*_, place, state), outcome in zip(pending, results, strict=True):
            try:
                if not (outcome.error or outcome.choices):
                    self._keep(outcome, place, state)
            except OSError as error:
                outcome = replace(
                    outcome, error=f"Cannot write {outcome.output}: {error.strerror}."
                )
            yield outcome

    def _key(self, job: Outcome) -> str:
        source = Path(os.path.relpath(job.source.absolute(), self._folder.absolute())).as_posix()
        return f"{source}|{job.animation or ''}|{self._suffix}"

    def _state(self, source: Path) -> str:
        files = sorted(source.iterdir()) if source.is_dir() else [source]
        stats = [file.stat() for file in files if file.exists()]
        return " ".join([*(f"{each.st_size}:{each.st_mtime_ns}" for each in stats), self._settings])

    def _name(self, job: Outcome) -> str:
        """A name that no other output has, even where case does not count."""
        stem, number = job.output.relative_to(self._folder).as_posix(), 1
        name = stem + self._suffix
        while name.casefold() in self._taken:
            name = f"{stem}_{(number := number + 1)}{self._suffix}"
        self._taken.add(name.casefold())
        return name

    def _keep(self, job: Outcome, place: Path, state: str) -> None:
        job.output.parent.mkdir(parents=True, exist_ok=True)
        if job.output.exists() and self._key(job) in self._rows:  # it goes with the staging folder
            job.output.replace(place.with_name(f"old {place.name}"[:100]))
        name = job.output.relative_to(self._folder).as_posix()
        row = {"version": VERSION, "key": self._key(job), "output": name, "state": state}
        append_to_journal(self._folder / JOURNAL, row)
        place.replace(job.output)


def _attempt(convert: Convert, task: tuple[Outcome, Path, Path]) -> Outcome:
    job, source, place = task

    def renamed(message: object) -> str:
        text = str(message).replace(str(place), str(job.output))
        return text.replace(str(source), str(job.source))

    with warnings.catch_warnings(record=True, action="always", category=AssumptionWarning) as said:
        try:
            convert(source, job.animation, place)
        except AnimationChoiceError as error:
            return replace(job, choices=tuple(each.name for each in error.animations))
        except MotionServeError as error:
            return replace(job, error=renamed(error))
        except Exception as error:  # whatever one file does, the rest go on
            return replace(job, error=f"{type(error).__name__}: {renamed(error)}")
    notes = [renamed(each.message) for each in said if each.category is AssumptionWarning]
    return replace(job, notes=notes)
