"""The two pure halves of planning, for any number of agents at once.

    question = ask(states, commands, styles)
    states = conclude(question, the networks' answer to question.request)

An agent in this process and a session on a server differ only in how they reach the networks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..inference.architecture import FRAMES_PER_TOKEN
from ..inference.packing import Arrays
from ..styles import StyleLibrary
from ..styles.style import DURATIONS
from . import controller, decoding, sparse
from .command import Command, checked_command
from .directing import Errand, errand
from .foot_lock import lock_feet
from .plan import Plan
from .state import AgentState, next_seeds


@dataclass(frozen=True)
class Question:
    states: list[AgentState]
    commands: list[Command]
    context: np.ndarray
    """[B, 4, 36]."""
    frames: controller.Frames
    request: Arrays
    errands: list[Errand]


def ask(
    states: Sequence[AgentState], commands: Sequence[Command], styles: StyleLibrary
) -> Question:
    states, commands = list(states), [checked_command(command) for command in commands]
    context = np.array([state.playhead.context() for state in states])
    drawn = next_seeds(states)
    seeds = [
        seed if command.seed is None else command.seed
        for command, seed in zip(commands, drawn[:, 0].tolist(), strict=True)
    ]
    errands = [errand(*each, styles) for each in zip(states, commands, strict=True)]
    frames = controller.place_frames(context, [each.steer for each in errands], seeds, styles)
    durations = (command.durations or styles[command.style].durations for command in commands)
    request = frames.request(
        allowed_tokens=[[n in allowed for n in DURATIONS] for allowed in durations],
        temperature=[float(state.sampling == "gumbel") for state in states],
        noise_seed=drawn[:, 1],
    )
    if gaps := {row: each.gap for row, each in enumerate(errands) if each.gap}:
        for name, array in sparse.ask(list(gaps.values())).items():
            request[name][list(gaps)] = array
    return Question(states, commands, context, frames, request, errands)


def conclude(question: Question, answer: Arrays) -> list[AgentState]:
    """Each agent's state with its new plan, from the answer's `tokens` and `motion`."""
    context = question.context
    made, contacts = decoding.decoded(answer)
    qpos = decoding.blend(decoding.in_world(made, context), context)
    locked = [state.foot_lock for state in question.states]
    if any(locked):
        rows = slice(None) if all(locked) else locked
        qpos[rows] = lock_feet(qpos[rows], contacts[rows], context[rows, 0])
    targets = controller.target_qpos(question.frames, context)

    states = []
    for row, tokens in enumerate(answer["tokens"].tolist()):
        state, frames = question.states[row], slice(FRAMES_PER_TOKEN * tokens)
        command, task = question.commands[row], question.errands[row]
        if task.gap:
            plan = task.plan(state, command, made[row, frames], contacts[row, frames].copy())
        else:
            arrays = qpos[row, frames].copy(), contacts[row, frames].copy(), targets[row].copy()
            plan = Plan(*arrays, command, state.playhead.frame, progress=task.progress)
        states.append(state.with_plan(plan))
    return states
