"""From folders of any humanoid's clips to clean G1 takes, split by action. It needs no PyTorch."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..inference.architecture import FRAMES_PER_TOKEN, MIN_TOKENS
from ..motion import Clip, InputError, MotionServeError, g1, metrics, read_clip
from ..motion.editing import resampled, resampled_length
from ..motion.features import FPS
from ..motion.files import StrPath, atomic_path
from ..motion.folders import cache_folder
from ..motion.formats.folder import clip_files
from ..motion.formats.options import rate_in_name
from ..motion.retarget import retarget
from ..motion.retarget.robot import within_means
from ..styles.authoring import source_hash

MAX_HOURS = 20
SHORTEST = FRAMES_PER_TOKEN * MIN_TOKENS
"""The frames of the shortest plan. A shorter stretch teaches nothing."""
HELD_OUT_SHARE = 0.15

_CACHE_VERSION = 1
_GLITCH = 250.0  # m/s² of any joint; a sprinter's foot reaches about 150
_FLOOR = -0.05, 0.3  # m: the range of the lowest joint


@dataclass(frozen=True, eq=False)
class Take:
    """An unbroken stretch of one clip."""

    action: str
    qpos: np.ndarray
    """[F, 36] at 30 FPS, within the joint limits."""


@dataclass(frozen=True, eq=False)
class Corpus:
    training: list[Take]
    held_out: list[Take]
    """Of actions that training does not see. Empty if there are too few actions."""
    clips: int
    skipped: list[str]
    """For each clip that could not be used, a line that names it and says why."""

    @property
    def minutes(self) -> float:
        return _frames(self.training + self.held_out) / FPS / 60

    @cached_property
    def fingerprint(self) -> str:
        """Tells one set of training takes from another."""
        digest = hashlib.sha256()
        for take in self.training:
            digest.update(take.qpos.tobytes())
        return digest.hexdigest()[:16]


def load_corpus(
    sources: Sequence[StrPath],
    *,
    read: Callable[[Path], Clip] = read_clip,
    read_settings: str = "",
    progress: Callable[[str, float], None] = lambda task, done: None,
) -> Corpus:
    """The clips in `sources`, files or folders. Each is retargeted once, and then cached under
    its content and `read_settings`, which tells one way to `read` it from another."""
    for source in map(Path, sources):
        if not source.exists():
            raise InputError(f"There is no folder of clips at {source}.")
    paths = list(dict.fromkeys(path for source in sources for path in clip_files(Path(source))))
    takes, skipped, frames = [], [], 0
    for number, path in enumerate(paths):
        progress("Retargeting clips", number / len(paths))
        try:
            stretches = clean_stretches(_cached_qpos(path, read, read_settings))
        except (MotionServeError, OSError) as error:
            skipped.append(str(error) if str(path) in str(error) else f"{path}: {error}")
            continue
        takes += [Take(action_of(path), qpos) for qpos in stretches]
        frames += sum(map(len, stretches))
        if frames > MAX_HOURS * 3600 * FPS:
            raise InputError(f"Training takes up to {MAX_HOURS} hours of clips; these are more.")
    if not takes:
        raise InputError(f"None of the {len(paths):,} clips can be used. {skipped[0]}")
    held = _held_out_actions(takes)
    training, held_out = (
        [t for t in takes if (t.action in held) == side] for side in (False, True)
    )
    return Corpus(training, held_out, len(paths) - len(skipped), skipped)


def action_of(path: Path) -> str:
    """What a clip shows: its name without the number of the take, as in `walk_slow_03.bvh`.

    Where the name is only numbers, as CMU's `35_01.bvh`, the first is the action, or else the
    folder.
    """
    name = path.name.lower().partition(".")[0]
    return re.sub(r"[\W_]*(take)?[\W_]*\d+\)?$", "", name) or f"{path.parent.name}/{name}"


def clean_stretches(qpos: np.ndarray) -> list[np.ndarray]:
    """The parts of `qpos` [F, 36] between tracking glitches and departures from the floor."""
    if len(qpos) < SHORTEST:
        raise InputError(f"it lasts {len(qpos) / FPS:.2f} s, under {SHORTEST / FPS:g} s.")
    positions = g1.forward_kinematics(qpos)[0]
    jolts = metrics.acceleration(positions, FPS).max(-1)
    lowest = positions[..., 1].min(-1)
    bad = (np.pad(jolts, 1) > _GLITCH) | (lowest < _FLOOR[0]) | (lowest > _FLOOR[1])
    good = np.convolve(bad, np.ones(5), "same") == 0
    edges = np.flatnonzero(np.diff(np.pad(good, 1))).reshape(-1, 2)
    stretches = [qpos[start:end] for start, end in edges if end - start >= SHORTEST]
    if not stretches:
        raise InputError(f"it has no {SHORTEST / FPS:g} s on the floor without a jump in tracking.")
    return stretches


def _cached_qpos(path: Path, read: Callable[[Path], Clip], read_settings: str) -> np.ndarray:
    if rate := rate_in_name(path):
        read_settings += f" named {rate}"
    key = hashlib.sha256(f"{source_hash(path)} {read_settings}".encode()).hexdigest()
    cached = cache_folder() / f"takes-v{_CACHE_VERSION}" / f"{key}.npy"
    try:
        return g1.checked_qpos(np.load(cached, allow_pickle=False))
    except (OSError, ValueError, EOFError, InputError):
        pass  # not there yet, or damaged
    qpos = _on_g1(read(path)).astype(np.float32)
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(cached) as partial:
            np.save(partial, qpos)
    except (OSError, MotionServeError):
        pass  # a cache that cannot be written only costs time
    return g1.checked_qpos(qpos)


def _on_g1(clip: Clip) -> np.ndarray:
    if resampled_length(clip, FPS) > MAX_HOURS * 3600 * FPS:
        raise InputError(f"at {clip.fps:g} FPS it would last over {MAX_HOURS} hours.")
    robot = clip if clip.skeleton.matches(g1.SKELETON) else retarget(clip, "g1")
    return within_means(resampled(robot, FPS)).qpos()


def _held_out_actions(takes: list[Take]) -> set[str]:
    """Actions in an order that only their names decide, as far as they fit in the share of every
    kind of travel: the only backward walk is never the one that is held out."""
    sizes: dict[str, np.ndarray] = {}
    for take in takes:
        sizes[take.action] = sizes.get(take.action, 0) + _kinds_of_travel(take.qpos)
    held, room = set(), HELD_OUT_SHARE * np.sum(list(sizes.values()), axis=0)
    for action in sorted(sizes, key=lambda name: hashlib.sha256(ascii(name).encode()).digest()):
        if (sizes[action] <= room).all():
            held.add(action)
            room -= sizes[action]
    return held


def _kinds_of_travel(qpos: np.ndarray) -> np.ndarray:
    """How many frames stand, run, go backward, go sideways, and walk ahead."""
    left, forward = metrics.travel(qpos, FPS).T
    speed = np.hypot(left, forward)
    kinds = [speed < 0.15, speed > 1.8, -forward > np.abs(left), np.abs(left) > forward]
    return np.bincount(np.select(kinds, range(4), 4), minlength=5)


def _frames(takes: list[Take]) -> int:
    return sum(len(take.qpos) for take in takes)
