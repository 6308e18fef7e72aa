"""Loading any humanoid's clips as clean G1 motion, split by action. It needs no PyTorch."""

import hashlib
import json
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter
from scipy.ndimage import binary_opening

from ...core import (
    AssumptionWarning,
    InputError,
    MotionServeError,
    StrPath,
    atomic_path,
    cache_folder,
)
from ...inference import FRAMES_PER_TOKEN, MIN_TOKENS
from ...motion import Clip, g1, metrics, read_clip
from ...motion.edit import resampled, resampled_length
from ...motion.features import FPS
from ...motion.formats import clip_files
from ...motion.formats.options import rate_in_name
from ...motion.physics import clear_qpos
from ...motion.retarget import as_g1
from ...motion.retarget.g1_pose import within_motor_limits
from ...styles.authoring import source_hash

MAX_HOURS = 20
MIN_FRAMES = FRAMES_PER_TOKEN * MIN_TOKENS
"""The frames of the shortest plan. A shorter stretch teaches nothing."""
HELD_OUT_SHARE = 0.15
FINGERPRINT_LENGTH = 16

_CACHE_VERSION = 2  # raised when retargeting changes; takes of version 1 pass through the body
_NOTES = TypeAdapter(list[str])
_MAX_ACCELERATION = 250.0  # m/s² of any joint; a sprinter's foot reaches about 150
_FLOOR_RANGE = -0.05, 0.3  # m: the range of the lowest joint, outside a jump
_JUMP_FRAMES = FPS * 2 // 3  # above that range; longer is a ladder or a platform


@dataclass(frozen=True, eq=False)
class Segment:
    """A continuous, clean part of one clip."""

    action: str
    qpos: np.ndarray
    """[F, 36] at 30 FPS, within the joint limits."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training and held-out motion from `clips` usable clips."""

    training: list[Segment]
    held_out: list[Segment]
    """Of actions that training does not see. Empty if there are too few actions."""
    clips: int
    skipped: list[str]
    """For each clip that could not be used, a line that names it and says why."""

    @property
    def minutes(self) -> float:
        """The length of all the motion, held out or not."""
        return sum(len(take.qpos) for take in self.training + self.held_out) / FPS / 60

    @cached_property
    def fingerprint(self) -> str:
        """A short hash of the training motion, which a checkpoint must match."""
        digest = hashlib.sha256()
        for take in self.training:
            digest.update(take.qpos.tobytes())
        return digest.hexdigest()[:FINGERPRINT_LENGTH]


def load_corpus(
    sources: Sequence[StrPath],
    *,
    read: Callable[[Path], Clip] = read_clip,
    read_settings: str = "",
    progress: Callable[[str, float], None] = lambda task, done: None,
) -> Corpus:
    """Read, retarget, clean and split the clips in `sources`, which are files or folders.

    A retargeted clip is cached by its content and `read_settings`, which must identify the options
    that `read` uses. What was assumed about a clip or cut from it is an `AssumptionWarning` on
    every call, cached or not.

    Raises `InputError` if a source is missing, no clip is usable, or they last over `MAX_HOURS`.
    """
    for source in map(Path, sources):
        if not source.exists():
            raise InputError(f"There is no folder of clips at {source}.")
    paths = list(dict.fromkeys(path for source in sources for path in clip_files(Path(source))))
    takes, skipped, frames = [], [], 0
    for number, path in enumerate(paths):
        progress("Retargeting clips", number / len(paths))
        try:
            qpos, notes = _load_take(path, read, read_settings)
            segments = clean_segments(g1.checked_qpos(qpos))
        except (MotionServeError, OSError) as error:
            skipped.append(str(error) if str(path) in str(error) else f"{path}: {error}")
            continue
        kept = sum(map(len, segments))
        if kept < len(qpos):
            notes.append(
                f"{(len(qpos) - kept) / FPS:.2f} s of {len(qpos) / FPS:.2f} s are left out, around "
                "jumps in tracking or departures from the floor"
            )
        for note in notes:
            warnings.warn(f"{path}: {note}", AssumptionWarning, stacklevel=2)
        takes += [Segment(action_name(path), segment) for segment in segments]
        frames += kept
        if frames > MAX_HOURS * 3600 * FPS:
            raise InputError(f"Training takes up to {MAX_HOURS} hours of clips; these are more.")
    if not takes:
        raise InputError(f"None of the {len(paths):,} clips can be used. {skipped[0]}")
    held = _held_out_actions(takes)
    training = [take for take in takes if take.action not in held]
    held_out = [take for take in takes if take.action in held]
    return Corpus(training, held_out, len(paths) - len(skipped), skipped)


def action_name(path: Path) -> str:
    """Name a clip's action: its file name less the take number, as in `walk_slow_03.bvh`.

    Where the name is only numbers, as CMU's `35_01.bvh`, the first is the action, or else the
    folder.
    """
    name = path.name.lower().partition(".")[0]
    return re.sub(r"[\W_]*(take)?[\W_]*\d+\)?$", "", name) or f"{path.parent.name}/{name}"


def clean_segments(qpos: np.ndarray) -> list[np.ndarray]:
    """Split `qpos` [F, 36] at tracking glitches and departures from the floor, other than jumps.

    Raises `InputError` if no part has `MIN_FRAMES` frames.
    """
    if len(qpos) < MIN_FRAMES:
        raise InputError(f"it lasts {len(qpos) / FPS:.2f} s, under {MIN_FRAMES / FPS:g} s.")
    positions = g1.forward_kinematics(qpos)[0]
    jolts = metrics.acceleration(positions, FPS).max(-1)
    lowest = positions[..., 1].min(-1)
    aloft = binary_opening(lowest > _FLOOR_RANGE[1], np.ones(_JUMP_FRAMES + 1))
    bad = (np.pad(jolts, 1) > _MAX_ACCELERATION) | (lowest < _FLOOR_RANGE[0]) | aloft
    good = np.convolve(bad, np.ones(5), "same") == 0
    edges = np.flatnonzero(np.diff(np.pad(good, 1))).reshape(-1, 2)
    segments = [qpos[start:end] for start, end in edges if end - start >= MIN_FRAMES]
    if not segments:
        raise InputError(
            f"it has no {MIN_FRAMES / FPS:g} s on the floor without a jump in tracking."
        )
    return segments


def _load_take(
    path: Path, read: Callable[[Path], Clip], read_settings: str
) -> tuple[np.ndarray, list[str]]:
    """Return a clip's qpos [F, 36] on the G1, and what had to be assumed to get it.

    The cache has `KEY.npy` and, for the notes, `KEY.json`. A take of version 1 is made again
    from its clip, or cleared of the body where that is now refused.
    """
    if rate := rate_in_name(path):
        read_settings += f" named {rate}"
    key = hashlib.sha256(f"{source_hash(path)} {read_settings}".encode()).hexdigest()
    take = cache_folder() / f"takes-v{_CACHE_VERSION}" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):  # not there yet, or damaged
        g1.checked_qpos(qpos := np.load(take, allow_pickle=False))
        return qpos, _NOTES.validate_json(take.with_suffix(".json").read_bytes())

    with warnings.catch_warnings(record=True, action="always", category=AssumptionWarning) as seen:
        try:
            qpos = _to_g1_qpos(read(path)).astype(np.float32)
        except MotionServeError as error:
            if not (older := cache_folder() / "takes-v1" / take.name).exists():
                raise
            qpos = clear_qpos(np.load(older, allow_pickle=False), fps=FPS).astype(np.float32)
            reason = str(error).removeprefix(f"Cannot read {path}: ")
            warnings.warn(f"{reason} Its cached take is used.", AssumptionWarning, stacklevel=1)
    # Without the file's name, since a copy of the file has the same key.
    assumed = (each.message for each in seen if issubclass(each.category, AssumptionWarning))
    notes = [str(message).removeprefix(f"{path}: ") for message in assumed]
    with suppress(OSError, MotionServeError):  # a cache that cannot be written only costs time
        take.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(take) as array, atomic_path(take.with_suffix(".json")) as text:
            np.save(array, qpos)
            text.write_text(json.dumps(notes), "ascii")
    return qpos, notes


def _to_g1_qpos(clip: Clip) -> np.ndarray:
    if resampled_length(clip, FPS) > MAX_HOURS * 3600 * FPS:
        raise InputError(f"at {clip.fps:g} FPS it would last over {MAX_HOURS} hours.")
    return within_motor_limits(resampled(as_g1(clip), FPS)).qpos()


def _held_out_actions(takes: list[Segment]) -> set[str]:
    """Pick actions, in the order of their names' hashes, while they fit `HELD_OUT_SHARE` of every
    kind of travel. So the only backward walk is never held out.
    """
    sizes: dict[str, np.ndarray] = {}
    for take in takes:
        sizes[take.action] = sizes.get(take.action, 0) + _count_travel_kinds(take.qpos)
    held, room = set(), HELD_OUT_SHARE * np.sum(list(sizes.values()), axis=0)
    for action in sorted(sizes, key=lambda name: hashlib.sha256(ascii(name).encode()).digest()):
        if (sizes[action] <= room).all():
            held.add(action)
            room -= sizes[action]
    return held


def _count_travel_kinds(qpos: np.ndarray) -> np.ndarray:
    """Count the frames that stand, run, go backward, go sideways, and walk ahead."""
    left, forward = metrics.travel(qpos, FPS).T
    speed = np.hypot(left, forward)
    kinds = [speed < 0.15, speed > 1.8, -forward > np.abs(left), np.abs(left) > forward]
    return np.bincount(np.select(kinds, range(4), 4), minlength=5)
