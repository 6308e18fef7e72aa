"""All that an agent remembers. Whoever holds this value can continue its motion."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from ..core import FormatError, InputError, envelope
from .command import checked_seed
from .plan import Plan, Playhead, Push

VERSION = 2

Sampling = Literal["argmax", "gumbel"]

_FIELDS = ("seed", "sampling", "foot_lock", "plans", "take", "engine", "memory")


@dataclass(frozen=True, eq=False)
class AgentState:
    """An immutable value: each method returns the next state."""

    playhead: Playhead
    seed: int = 0
    sampling: Sampling = "argmax"
    foot_lock: bool = True
    """Whether plans are corrected after the networks. Without it they are MotionBricks' own."""
    plans: int = 0
    """How many plans were made since the last reset. With `seed`, it is the random state."""
    take: int = 0
    """Counts the breaks in the motion: resets, and contexts that were set."""
    engine: str | None = None
    """The name of the engine that made the current plan."""
    memory: Any = None
    """What that engine keeps for its next plan: any JSON value."""

    @classmethod
    def initial(
        cls, standing: Plan, *, seed: int = 0, sampling: Sampling = "argmax", foot_lock: bool = True
    ) -> Self:
        """A new agent, which plays an engine's `standing`. Raises `InputError` for a bad option."""
        if sampling not in get_args(Sampling):
            raise InputError(f"No sampling {sampling!r:.80}. Choose from: argmax, gumbel.")
        return cls(Playhead(standing), checked_seed(seed), sampling, bool(foot_lock))

    def reset(self, standing: Plan) -> Self:
        """A new agent with the same options."""
        return replace(self._cut_to(standing), plans=0)

    def with_context(self, qpos: np.ndarray) -> Self:
        """Break off, and go on from four frames that `PoseLayout.checked_context` returned."""
        return self._cut_to(Plan.unplanned(qpos, self.playhead.plan.layout))

    def relocated(self, qpos: np.ndarray, frame: int) -> Self:
        """Go on with the same command and path from four other frames, the first numbered `frame`.
        A plan is then due."""
        old = self.playhead.plan
        new = replace(Plan.unplanned(qpos, old.layout), command=old.command, progress=old.progress)
        return replace(self, playhead=Playhead(replace(new, start=frame, lasts=0)), engine=None)

    def advanced(self, frames: int) -> Self:
        """With `frames` of the plan counted as played."""
        return replace(self, playhead=self.playhead.advanced(frames))

    def pushed(self, push: Push) -> Self:
        """With the rest of the plan moved and turned."""
        return replace(self, playhead=self.playhead.pushed(push))

    def with_plan(self, plan: Plan, engine: str, memory: Any = None) -> Self:
        """At the start of a new plan that the named engine made."""
        playhead = Playhead(plan)
        return replace(self, playhead=playhead, plans=self.plans + 1, engine=engine, memory=memory)

    def to_bytes(self) -> bytes:
        """The state in a versioned form, without pickle."""
        header, arrays = self.playhead.to_parts()
        fields = {name: getattr(self, name) for name in _FIELDS}
        return envelope.pack({"type": "agent", "version": VERSION} | fields | header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """What `to_bytes` of this or an earlier release stored. Raises `FormatError` otherwise."""
        header, arrays = envelope.unpack(data)
        if header.get("type") != "agent" or header.get("version") not in (1, VERSION):
            raise FormatError(f"This is not an agent's state of format 1 to {VERSION}.")
        try:
            header = _from_version_1(header) if header["version"] == 1 else header
            fields = {name: header[name] for name in _FIELDS}
        except (AttributeError, KeyError, TypeError) as error:
            raise FormatError(f"The agent's state is damaged: {error!r:.80}.") from None
        return cls(Playhead.from_parts(header, arrays), **fields)

    def _cut_to(self, plan: Plan) -> Self:
        return replace(self, playhead=Playhead(plan), take=self.take + 1, engine=None, memory=None)


def _from_version_1(header: dict[str, Any]) -> dict[str, Any]:
    """In version 1 a speed of 0 is the style's pace, and only the graph engine has a memory."""
    command, cursor = header["command"], header["bookmark"]
    if command and command.get("speed") == 0:
        command = command | {"speed": None}
    memory = cursor and [*cursor, header["start"]]
    return header | {"command": command, "engine": cursor and "graph", "memory": memory}
