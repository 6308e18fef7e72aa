"""MotionBricks' general request: four frames of context, and one to four frames to end on.

What comes back is the networks' own motion, which ends near the keys; `warping` makes it hit them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ...core import InputError
from ...inference import Arrays
from ...motion import features, g1
from ...motion.features import FPS
from ...styles import DURATIONS, KEY_FRAMES
from ..command import MAX_COORDINATE, checked_vector, is_number
from ..engine import Steps
from ..layout import QPOS, checked_poses
from ..playback import Segment
from . import decoding
from .controller import RequestFrames

_COAST = 0.25  # s for which a body carries on while it stops


@dataclass(frozen=True, eq=False)
class Key:
    """What one frame must be: at least one of the three. A bad field raises `InputError`."""

    position: tuple[float, float] | None = None
    """The root's x and z in the world."""
    heading: float | None = None
    pose: np.ndarray | None = None
    """qpos [36], of which the height, the tilt and the hinges count, but not where it stands."""

    def __post_init__(self) -> None:
        if self.position is None and self.heading is None and self.pose is None:
            raise InputError("A key needs a position, a heading or a pose.")
        if self.position is not None:
            position = checked_vector("position", self.position, "x, z", MAX_COORDINATE)
            object.__setattr__(self, "position", position)
        if self.heading is not None and not (is_number(self.heading) and abs(self.heading) < 1e6):
            raise InputError(f"heading must be a number of radians, not {self.heading!r:.80}.")
        if self.pose is not None:
            object.__setattr__(self, "pose", checked_poses([self.pose], "A key")[0])

    @classmethod
    def at(cls, qpos: ArrayLike) -> Self:
        """The pose `qpos` [36], where it stands and as it faces."""
        pose = checked_poses([cast(Any, qpos)], "A key")[0]
        x, z = pose[g1.ROOT_GROUND].tolist()
        return cls((x, z), float(g1.heading(pose)), pose)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        if unknown := [n for n in values if n not in ("position", "heading", "pose", "qpos")]:
            raise InputError(
                f"A key has no {unknown[0]!r:.80}. It takes: position, heading and pose, or qpos."
            )
        if "qpos" not in values:
            return cls(**values)
        if len(values) > 1:
            raise InputError("qpos says the position, the heading and the pose. Give it alone.")
        return cls.at(values["qpos"])

    def to_json(self) -> dict[str, Any]:
        given = ((name, value) for name, value in vars(self).items() if value is not None)
        return {name: np.asarray(value).tolist() for name, value in given}


@dataclass(frozen=True, eq=False)
class Gap:
    """A sparse request. A bad field raises `InputError`."""

    context: np.ndarray
    """qpos [4, 36]: the first four frames."""
    keys: Sequence[Key]
    """The last one to four frames."""
    tokens: int = 0
    """The length of it all, 6 to 16 tokens of four frames. With 0 the networks choose."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "context", QPOS.checked_context(self.context))
        if not (1 <= len(self.keys) <= KEY_FRAMES and all(isinstance(k, Key) for k in self.keys)):
            raise InputError(f"A gap ends on 1 to {KEY_FRAMES} keys, each a Key.")
        if self.tokens not in (0, *DURATIONS):
            raise InputError(f"tokens must be 0, or from 6 to 16, not {self.tokens!r:.80}.")

    def in_world(self, qpos: np.ndarray) -> np.ndarray:
        """The networks' `qpos` [F, 36], from the request's axes to the world's.

        It is not turned to the context's heading, as steered motion is: that would swing its far
        end off the keys.
        """
        return g1.turned(qpos, self.context[0, g1.ROOT_GROUND], g1.heading(self.context[0]))

    def ends(self) -> np.ndarray:
        """The keys as qpos [K, 36]. What they leave out is as in the key before, and for the first
        as it follows from the context: where it would stop, facing the way, in the same pose."""
        pose, heading = self.context[-1], float(g1.heading(self.context[-1]))
        here = pose[g1.ROOT_GROUND]
        position = here + _COAST * FPS * (here - self.context[-2, g1.ROOT_GROUND])
        way = np.subtract(self.keys[-1].position or here, here)
        heading = math.atan2(*way) if math.hypot(*way) > 0.5 else heading
        rows = []
        for key in self.keys:
            pose = pose if key.pose is None else key.pose
            position = position if key.position is None else key.position
            heading = heading if key.heading is None else key.heading
            rows.append(g1.placed(pose[None], position, heading)[0])
        return np.array(rows)


def build_request(gaps: Sequence[Gap]) -> Arrays:
    """One request for all the gaps."""
    windows, given, posed = [], np.ones((len(gaps), 8), bool), np.ones((len(gaps), 8), bool)
    for row, gap in enumerate(gaps):
        ends, absent = gap.ends(), KEY_FRAMES - len(gap.keys)
        windows.append(np.concatenate([gap.context, ends[[0] * absent], ends]))
        given[row, KEY_FRAMES : KEY_FRAMES + absent] = False
        posed[row, KEY_FRAMES + absent :] = [key.pose is not None for key in gap.keys]
    frames = frames_of(g1.placed(np.array(windows), (0.0, 0.0), 0.0))
    moving = given.copy()
    moving[:, KEY_FRAMES:] &= given[:, -2:-1]  # one key says nothing of speed
    return frames.request(
        has_global_root=given,
        has_local_root=moving,
        has_poses=given & posed,
        fixed_tokens=[gap.tokens for gap in gaps],
    )


def fill_gaps(gaps: Sequence[Gap], *, corrected: bool = False) -> Steps[list[Segment]]:
    """The networks' motion for each gap, in the world, from its context on. `corrected` is as in
    `decoding.decode`."""
    response = yield build_request(gaps)
    qpos, contacts = decoding.decode(response, corrected)
    lengths = (KEY_FRAMES * response["tokens"]).tolist()
    return [
        (gap.in_world(qpos[row, :length]), contacts[row, :length])
        for row, (gap, length) in enumerate(zip(gaps, lengths, strict=True))
    ]


def frames_of(qpos: np.ndarray) -> RequestFrames:
    """A request's eight frames, from qpos [B, 8, 36] that start above the origin with heading 0."""
    headings = g1.heading(qpos)
    path = np.concatenate([qpos[..., g1.ROOT_GROUND], headings[..., None]], -1)
    return RequestFrames(
        path, qpos[..., 2], features.pose_features(*g1.forward_kinematics(qpos)), [], []
    )
