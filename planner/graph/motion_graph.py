"""A motion graph: clips laid end to end, and the transitions between their frames.

A transition from frame i to frame j blends the `window` frames from i on with those from j on, and
arrives at j + window. Each clip starts and ends with `window` frames that only blends use. The rest
are *live*: from each of them the motion can go on for ever.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...motion import Clip, Skeleton, g1
from ...motion.edit import BodyLayout
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...styles import IDLE, UnknownStyleError

ROTATION_STEPS = 2**14
"""A quaternion's parts are stored in this many steps from 0 to 1."""
METRE_STEPS = 20_000
MAX_LABELS = 64
WINDOWS = range(3, 31)
WALK = "walk"
"""The label of clips that were given none. As a style, it means any label if there is none such."""


@dataclass(frozen=True, eq=False)
class Frames:
    """The poses of a graph at 30 FPS, quantised to a quarter of a clip's memory."""

    skeleton: Skeleton
    rotations: np.ndarray
    """[N, J, 4] int16."""
    movers: np.ndarray
    """The joints [M] whose translations are stored: the root, and any that leave their offsets."""
    translations: np.ndarray
    """[N, M, 3] int32."""
    contacts: np.ndarray | None
    bone_ends: np.ndarray | None

    def __len__(self) -> int:
        return len(self.rotations)

    def clip(self, frames: np.ndarray | slice) -> Clip:
        """A clip of these frames, each at its place in its source clip."""
        local = rotations.normalize(self.rotations[frames].astype(np.float64))
        places, bones = self.translations[frames] / METRE_STEPS, None
        if len(self.movers) > 1:
            bones = np.tile(self.skeleton.offsets, (len(local), 1, 1))
            bones[:, self.movers] = places
        contacts = None if self.contacts is None else self.contacts[frames]
        return Clip(self.skeleton, places[:, 0], local, FPS, contacts, bones, self.bone_ends)


@dataclass(frozen=True, eq=False)
class Transitions:
    """Arrays [T], in the order of `source`."""

    source: np.ndarray
    target: np.ndarray
    distance: np.ndarray
    """float16 metres."""
    fit: np.ndarray
    """[T, 3] float16: where the target frame is laid, as seen from the source frame. Metres
    ahead, metres to the left, and radians to the left."""

    def __len__(self) -> int:
        return len(self.source)


@dataclass(frozen=True, eq=False, repr=False)
class MotionGraph:
    """Clips of one skeleton, and the transitions between them."""

    frames: Frames
    body: BodyLayout
    clip_names: tuple[str, ...]
    clip_starts: np.ndarray
    """[C + 1]: each clip's first frame, and the number of frames."""
    clip_labels: np.ndarray
    """[C] indices into `labels`."""
    labels: tuple[str, ...]
    transitions: Transitions
    window: int
    """The frames of a blend."""
    threshold: float
    """Metres: no transition's distance is greater."""

    def __repr__(self) -> str:
        return (
            f"MotionGraph({self.skeleton.name!r}, {len(self.frames)} frames, "
            f"{len(self.transitions)} transitions, labels {', '.join(self.labels)})"
        )

    @property
    def skeleton(self) -> Skeleton:
        return self.frames.skeleton

    @cached_property
    def is_g1(self) -> bool:
        return self.skeleton.matches(g1.SKELETON)

    @cached_property
    def identity(self) -> int:
        """A checksum by which a stored route is matched to its graph."""
        arrays = self.frames.translations, self.transitions.source, self.transitions.target
        return zlib.crc32(b"".join(array.astype("<i4").tobytes() for array in arrays), self.window)

    @cached_property
    def label(self) -> np.ndarray:
        """[N] each frame's index into `labels`."""
        return self.clip_labels.repeat(np.diff(self.clip_starts))

    @cached_property
    def last_live(self) -> np.ndarray:
        """[N] the last live frame of each frame's clip. A transition leaves from there."""
        return (self.clip_starts[1:] - 1 - self.window).repeat(np.diff(self.clip_starts))

    @cached_property
    def live(self) -> np.ndarray:
        """[N] bool: the frames from which the motion can go on for ever."""
        frames = np.arange(len(self.frames))
        first = (self.clip_starts[:-1] + self.window).repeat(np.diff(self.clip_starts))
        return (first <= frames) & (frames <= self.last_live)

    @cached_property
    def exits(self) -> np.ndarray:
        """[N + 1]: transitions `exits[a]` up to `exits[b]` leave from frames a up to b."""
        return np.searchsorted(self.transitions.source, np.arange(len(self.frames) + 1))

    def exits_from(self, frame: int) -> np.ndarray:
        """The transitions that leave its clip from this frame on."""
        return np.arange(int(self.exits[frame]), int(self.exits[self.last_live[frame] + 1]))

    @property
    def styles(self) -> list[str]:
        """What a command may name."""
        return list(dict.fromkeys([IDLE, WALK, *self.labels]))

    def frames_of(self, style: str) -> np.ndarray:
        """[N] bool: the frames of a label, or all for a style without one. Raises
        `UnknownStyleError`."""
        if style in self.labels:
            return self.label == self.labels.index(style)
        if style not in self.styles:
            raise UnknownStyleError(style, self.styles)
        return np.ones(len(self.frames), bool)
