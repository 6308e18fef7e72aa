"""Planning for any number of agents at once.

Each agent's command is reduced to a `Subgoal`. Gaits' strides are played in one batch. All other
subgoals share one request to the networks, between two pure halves:

pending = build_request(states, commands, styles)
plans = apply_response(pending, the networks' response to pending.request)
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from ...inference import FRAMES_PER_TOKEN, MAX_TOKENS, Arrays
from ...inference.sampling import splitmix64
from ...styles import DURATIONS, IDLE, KEY_FRAMES, Style, StyleLibrary
from ..actions import MAX_ACTION_SECONDS, checked_action
from ..command import Command
from ..corrections import cleared, locked, slowed_to_motors, within_speeds
from ..engine import EngineAssets, Steps, StyleInfo
from ..plan import Plan
from ..state import AgentState
from . import controller, decoding, gaps
from .acting import Act, next_act
from .subgoals import Subgoal, next_subgoal, with_strides_played
from .warping import blend_from_context

_ARMS_AFTER_ACTION = 6.0  # rad/s: the networks would snap raised arms back to a style's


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
        for action in self.library.keys() & {command.action or "" for command in commands}:
            checked_action(self.library[action], self._max_action_seconds)
        acts = [next_act(*each, self.library) for each in zip(states, commands, strict=True)]
        subgoals = with_strides_played([act.subgoal for act in acts])
        acts = [replace(act, subgoal=each) for act, each in zip(acts, subgoals, strict=True)]
        answers: Iterator[Plan] = iter(())
        if rows := [row for row, subgoal in enumerate(subgoals) if subgoal.ready is None]:
            asked = [states[row] for row in rows], [commands[row] for row in rows]
            pending = build_request(*asked, self.library, [subgoals[row] for row in rows])
            answers = iter(apply_response(pending, (yield pending.request)))
        return [
            _with_plan(state, command, act, act.subgoal.ready or next(answers))
            for state, command, act in zip(states, commands, acts, strict=True)
        ]

    def with_clips(self, clips: Iterable[Style]) -> Self:
        return type(self)(StyleLibrary([*self.library.values(), *clips]), self._max_action_seconds)


@dataclass(frozen=True)
class PendingPlans:
    """A request to the networks, and what it takes to turn their response into plans."""

    states: Sequence[AgentState]
    subgoals: Sequence[Subgoal]
    context: np.ndarray
    """qpos [B, 4, 36]."""
    frames: controller.RequestFrames
    request: Arrays


def build_request(
    states: Sequence[AgentState],
    commands: Sequence[Command],
    styles: StyleLibrary,
    subgoals: Sequence[Subgoal] = (),
) -> PendingPlans:
    """The request for each state's next plan, given the commands' `subgoals` if they are known.

    Raises `InputError` for an unknown style.
    """
    subgoals = subgoals or [
        next_subgoal(*each, styles) for each in zip(states, commands, strict=True)
    ]
    context = np.array([state.playhead.context() for state in states])
    seen = [
        goal.manner.taken_out(rows) if goal.manner else rows
        for goal, rows in zip(subgoals, context, strict=True)
    ]
    drawn = _next_seeds(states)
    seeds = [
        seed if command.seed is None else command.seed
        for command, seed in zip(commands, drawn[:, 0].tolist(), strict=True)
    ]
    frames = controller.place_frames(
        np.array(seen), [s.steering.command for s in subgoals], seeds, styles
    )
    durations = (command.durations or styles[command.style].durations for command in commands)
    request = frames.request(
        allowed_tokens=[[n in allowed for n in DURATIONS] for allowed in durations],
        temperature=[float(state.sampling == "gumbel") for state in states],
        noise_seed=drawn[:, 1],
    )
    if sparse := {row: each.gap for row, each in enumerate(subgoals) if each.gap}:
        for name, array in gaps.build_request(list(sparse.values())).items():
            request[name][list(sparse)] = array
    return PendingPlans(states, subgoals, context, frames, request)


def apply_response(pending: PendingPlans, response: Arrays) -> list[Plan]:
    """Each agent's new frames, from the response's `tokens` and `motion`, with their feet locked.

    Raises `ModelError` if that holds NaN.
    """
    context, corrected = pending.context, [state.foot_lock for state in pending.states]
    decoded, contacts = decoding.decode(response, corrected)
    qpos, lengths = decoding.in_world(decoded, context), FRAMES_PER_TOKEN * response["tokens"]
    for row, (state, subgoal) in enumerate(zip(pending.states, pending.subgoals, strict=True)):
        if subgoal.manner:
            moved, planted = subgoal.manner.put_into(qpos[row, : lengths[row]], contacts[row])
            lengths[row] = frames = len(moved)
            qpos[row, :frames], contacts[row, :frames] = moved, planted
        if state.playhead.plan.source in ("stride", "transition", "action"):  # new to them, maybe
            qpos[row] = blend_from_context(qpos[row], context[row])
            qpos[row, :KEY_FRAMES] = context[row]
        if state.playhead.plan.source == "action":
            going_on = qpos[row, KEY_FRAMES - 1 :]
            going_on[:] = within_speeds(going_on, arms=_ARMS_AFTER_ACTION)
    qpos = decoding.blend(qpos, context)
    if any(corrected):
        rows = slice(None) if all(corrected) else corrected
        qpos[rows] = locked(qpos[rows], contacts[rows], context[rows])
    targets = controller.target_qpos(pending.frames, context)

    plans = []
    for row, (subgoal, frames) in enumerate(zip(pending.subgoals, lengths.tolist(), strict=True)):
        planted = contacts[row, :frames].copy()
        if subgoal.gap:
            plans.append(subgoal.plan(decoded[row, :frames], planted, foot_lock=corrected[row]))
        else:
            steered = qpos[row, :frames].copy(), planted, targets[row].copy()
            plans.append(Plan(*steered, source="networks"))
    return plans


def _with_plan(state: AgentState, command: Command, act: Act, plan: Plan) -> AgentState:
    """The state at the start of `plan`, which is cleared, and told what it is for."""
    steering, plan = act.subgoal.steering, act.complete(plan, command, state.playhead.frame)
    plan = cleared(plan) if state.foot_lock else plan
    if act.subgoal.ready:
        plan = slowed_to_motors(plan, clear=state.foot_lock)
    plan = replace(
        plan,
        command=command,
        start=state.playhead.frame,
        progress=steering.progress,
        seconds_left=steering.seconds_left,
    )
    return state.with_plan(plan, NeuralEngine.name, act.subgoal.memory)


def _next_seeds(states: Sequence[AgentState]) -> np.ndarray:
    """Each agent's two draws [B, 2] for its next plan: for the key frames, and for the codes."""
    seeds = np.array([[state.seed] for state in states], np.uint64)
    return splitmix64(seeds, np.array([[2 * s.plans, 2 * s.plans + 1] for s in states]))
