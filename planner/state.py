"""All that an agent remembers. Whoever holds this value can continue its motion."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..inference import sampling
from ..inference.architecture import FRAMES_PER_TOKEN, MAX_TOKENS
from ..motion import Clip, FormatError, InputError, dynamics, g1
from ..motion.features import FPS
from ..styles import Style
from ..styles.style import KEY_FRAMES
from . import envelope
from .bookmark import Bookmark
from .command import MAX_COORDINATE, checked_seed
from .plan import Plan, Playhead, Push

VERSION = 1
MAX_CONTEXT_HEIGHT = 10.0  # m from the floor
MAX_CONTEXT_SPEED = 30.0  # m/s

Sampling = Literal["argmax", "gumbel"]
Engine = Literal["neural", "graph"]

_SCALARS = ("seed", "sampling", "foot_lock", "plans", "take")


@dataclass(frozen=True, eq=False)
class AgentState:
    playhead: Playhead
    seed: int = 0
    sampling: Sampling = "argmax"
    foot_lock: bool = True
    plans: int = 0
    """How many plans were made since the last reset. With `seed`, it is the random state."""
    take: int = 0
    """Counts the breaks in the motion: resets, and contexts that were set."""
    bookmark: Bookmark | None = None
    """Where the current plan came from a motion graph."""

    @classmethod
    def standing(
        cls, idle: Style, *, seed: int = 0, sampling: Sampling = "argmax", foot_lock: bool = True
    ) -> Self:
        """A new agent: it plays the idle style's frames and then holds the last."""
        if sampling not in get_args(Sampling):
            raise InputError(f"No sampling {sampling!r:.80}. Choose from: argmax, gumbel.")
        return cls(_standing(idle), checked_seed(seed), sampling, bool(foot_lock))

    def reset(self, idle: Style) -> Self:
        return replace(self, playhead=_standing(idle), plans=0, take=self.take + 1, bookmark=None)

    def with_context(self, qpos: np.ndarray) -> Self:
        """Go on from four frames that `checked_context` passed."""
        return replace(self, playhead=_unplanned(qpos), take=self.take + 1, bookmark=None)

    def advanced(self, frames: int) -> Self:
        return replace(self, playhead=self.playhead.advanced(frames))

    def displaced(self, push: Push) -> Self:
        return replace(self, playhead=self.playhead.displaced(push), bookmark=None)

    def with_plan(self, plan: Plan) -> Self:
        return replace(self, playhead=Playhead(plan), plans=self.plans + 1, bookmark=None)

    def to_bytes(self) -> bytes:
        header, arrays = self.playhead.to_parts()
        scalars = {name: getattr(self, name) for name in (*_SCALARS, "bookmark")}
        return envelope.seal({"type": "agent", "version": VERSION} | scalars | header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, arrays = envelope.unseal(data)
        if header.get("type") != "agent" or header.get("version") != VERSION:
            raise FormatError(
                f"This is not an agent's state of format {VERSION}, which this motionserve reads."
            )
        if missing := [name for name in _SCALARS if name not in header]:
            raise FormatError(f"The agent's state is damaged: it has no {missing[0]}.")
        try:
            bookmark = Bookmark.from_json(mark) if (mark := header.get("bookmark")) else None
        except (TypeError, ValueError):
            raise FormatError("The agent's state has a damaged bookmark.") from None
        scalars = {name: header[name] for name in _SCALARS}
        return cls(Playhead.from_parts(header, arrays), **scalars, bookmark=bookmark)


def next_seeds(states: list[AgentState]) -> np.ndarray:
    """Each agent's two draws [B, 2] for its next plan: for the key frames, and for the codes."""
    seeds = np.array([[state.seed] for state in states], np.uint64)
    return sampling.splitmix64(seeds, np.array([[2 * s.plans, 2 * s.plans + 1] for s in states]))


def checked_context(context: Clip | ArrayLike) -> np.ndarray:
    """The qpos [4, 36] of a clip or an array that a plan can continue."""
    if isinstance(context, Clip):
        if abs(context.fps - FPS) > 0.05:
            raise InputError(f"A context is at {FPS} FPS, not {context.fps:g}. Resample it.")
        context = context.qpos()
    qpos = checked_poses(context, "A context")
    if len(qpos) != KEY_FRAMES:
        raise InputError(
            f"A context is {KEY_FRAMES} frames, not {len(qpos)}. "
            f"To go on from the end of a clip, pass clip[-{KEY_FRAMES}:]."
        )
    if np.abs(np.diff(qpos[:, :3], axis=0)).max() * FPS > MAX_CONTEXT_SPEED:
        raise InputError(f"A context's root must move at under {MAX_CONTEXT_SPEED:g} m/s.")
    return qpos


def checked_poses(poses: ArrayLike, owner: str) -> np.ndarray:
    """qpos [F, 36] that is of a size to be a robot's. `owner` begins the message if it is not."""
    qpos = g1.checked_qpos(poses)
    if (np.abs(qpos[:, :3]) > [MAX_COORDINATE, MAX_COORDINATE, MAX_CONTEXT_HEIGHT]).any():
        raise InputError(
            f"{owner}'s root must be within {MAX_CONTEXT_HEIGHT:g} m of the floor and "
            f"{MAX_COORDINATE / 1000:g} km of the origin. Is it in metres?"
        )
    if np.abs(qpos[:, 7:]).max() > 2 * np.pi:
        raise InputError(f"{owner}'s hinge angles must be within ±2π. Are they in radians?")
    return qpos


def _standing(idle: Style) -> Playhead:
    frames = np.minimum(np.arange(MAX_TOKENS * FRAMES_PER_TOKEN), len(idle) - 1)
    return _unplanned(idle.qpos[frames])


def _unplanned(qpos: np.ndarray) -> Playhead:
    return Playhead(Plan(qpos, contacts_of(qpos), qpos[-KEY_FRAMES:]))


def contacts_of(qpos: np.ndarray) -> np.ndarray:
    """[F, 4] for frames that the networks did not make."""
    feet = g1.forward_kinematics(qpos)[0][:, g1.FOOT_POINTS]
    return dynamics.foot_contacts(feet, dynamics.velocity(feet, FPS, axis=0))
