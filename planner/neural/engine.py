"""Planning on the networks, for any number of agents at once, as two pure halves:

pending = build_request(states, commands, styles)
states = apply_response(pending, the networks' response to pending.request)
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from ...inference import FRAMES_PER_TOKEN, MAX_TOKENS, Arrays
from ...inference.sampling import splitmix64
from ...styles import DURATIONS, IDLE, Style, StyleLibrary
from ..actions import MAX_ACTION_SECONDS, checked_action
from ..command import Command
from ..corrections import cleared, locked
from ..engine import EngineAssets, Steps, StyleInfo
from ..plan import Plan
from ..state import AgentState
from . import controller, decoding, gaps
from .subgoals import Subgoal, next_subgoal


class NeuralEngine:
    """The `Engine` of MotionBricks' networks. It makes one request for a whole batch."""

    name: ClassVar = "neural"
    uses_networks: ClassVar = True

    def __init__(
        self, library: StyleLibrary, max_action_seconds: float = MAX_ACTION_SECONDS
    ) -> None:
        self.library, self._max_action_seconds = library, max_action_seconds

    @classmethod
    def load(cls, assets: EngineAssets) -> Self:
        return cls(assets.styles, assets.max_action_seconds)

    @property
    def standing(self) -> Plan:
        idle = self.library[IDLE].qpos
        frames = np.minimum(np.arange(MAX_TOKENS * FRAMES_PER_TOKEN), len(idle) - 1)
        return Plan.unplanned(idle[frames])

    @property
    def styles(self) -> dict[str, StyleInfo]:
        return {
            name: StyleInfo(*(getattr(style, field.name) for field in fields(StyleInfo)))
            for name, style in self.library.items()
        }

    def plan(
        self, states: Sequence[AgentState], commands: Sequence[Command]
    ) -> Steps[list[AgentState]]:
        for action in {command.action for command in commands if command.action is not None}:
            checked_action(self.library[action], self._max_action_seconds)
        pending = build_request(states, commands, self.library)
        return apply_response(pending, (yield pending.request))

    def with_clips(self, clips: Iterable[Style]) -> Self:
        return type(self)(StyleLibrary([*self.library.values(), *clips]), self._max_action_seconds)


@dataclass(frozen=True)
class PendingPlans:
    """A request to the networks, and what it takes to turn their response into plans."""

    states: Sequence[AgentState]
    commands: Sequence[Command]
    context: np.ndarray
    """qpos [B, 4, 36]."""
    frames: controller.RequestFrames
    request: Arrays
    subgoals: list[Subgoal]


def build_request(
    states: Sequence[AgentState], commands: Sequence[Command], styles: StyleLibrary
) -> PendingPlans:
    """The request for each state's next plan. Raises `InputError` for an unknown style."""
    context = np.array([state.playhead.context() for state in states])
    drawn = _next_seeds(states)
    seeds = [
        seed if command.seed is None else command.seed
        for command, seed in zip(commands, drawn[:, 0].tolist(), strict=True)
    ]
    subgoals = [next_subgoal(*each, styles) for each in zip(states, commands, strict=True)]
    frames = controller.place_frames(context, [s.steering.command for s in subgoals], seeds, styles)
    durations = (command.durations or styles[command.style].durations for command in commands)
    request = frames.request(
        allowed_tokens=[[n in allowed for n in DURATIONS] for allowed in durations],
        temperature=[float(state.sampling == "gumbel") for state in states],
        noise_seed=drawn[:, 1],
    )
    if sparse := {row: each.gap for row, each in enumerate(subgoals) if each.gap}:
        for name, array in gaps.build_request(list(sparse.values())).items():
            request[name][list(sparse)] = array
    return PendingPlans(states, commands, context, frames, request, subgoals)


def apply_response(pending: PendingPlans, response: Arrays) -> list[AgentState]:
    """Each agent's state with its new plan, from the response's `tokens` and `motion`.

    Raises `ModelError` if that holds NaN.
    """
    context = pending.context
    decoded, contacts = decoding.decode(response)
    qpos = decoding.blend(decoding.in_world(decoded, context), context)
    corrected = [state.foot_lock for state in pending.states]
    if any(corrected):
        rows = slice(None) if all(corrected) else corrected
        qpos[rows] = locked(qpos[rows], contacts[rows], context[rows])
    targets = controller.target_qpos(pending.frames, context)

    states = []
    for row, tokens in enumerate(response["tokens"].tolist()):
        state, frames = pending.states[row], slice(FRAMES_PER_TOKEN * tokens)
        subgoal, planted = pending.subgoals[row], contacts[row, frames].copy()
        if subgoal.gap:
            plan = subgoal.plan(decoded[row, frames], planted, foot_lock=state.foot_lock)
        else:
            plan = Plan(qpos[row, frames].copy(), planted, targets[row].copy())
        plan = replace(
            cleared(plan) if state.foot_lock else plan,
            command=pending.commands[row],
            start=state.playhead.frame,
            progress=subgoal.steering.progress,
            seconds_left=subgoal.steering.seconds_left,
        )
        states.append(state.with_plan(plan, NeuralEngine.name))
    return states


def _next_seeds(states: Sequence[AgentState]) -> np.ndarray:
    """Each agent's two draws [B, 2] for its next plan: for the key frames, and for the codes."""
    seeds = np.array([[state.seed] for state in states], np.uint64)
    return splitmix64(seeds, np.array([[2 * s.plans, 2 * s.plans + 1] for s in states]))
