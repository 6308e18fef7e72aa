"""Planning for agents who are among obstacles and each other, on any engine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...motion import g1
from ...motion.features import FPS
from ...styles import KEY_FRAMES, StyleLibrary
from ..command import Command
from ..engine import Engine, Steps
from ..neural.acting import steerable_part
from ..path_following import RootMotion
from ..state import AgentState
from .floor_plan import FloorPlan
from .steering import Steering, Walker, steer


class Neighbour(NamedTuple):
    """Someone to walk round: a place in metres and a velocity in m/s, along x and z."""

    x: float
    z: float
    x_speed: float = 0.0
    z_speed: float = 0.0


def plan_among(
    engine: Engine,
    floor: FloorPlan,
    states: Sequence[AgentState],
    commands: Sequence[Command],
    neighbours: Sequence[Sequence[Neighbour]],
) -> Steps[list[AgentState]]:
    """`engine.plan`, with each agent steered round the obstacles and its own `neighbours`.

    Raises `InputError` also for a goal that cannot be reached, and says why.
    """
    steerings = []
    for walker, near in zip(walkers_of(engine, states, commands), neighbours, strict=True):
        roots = (
            RootMotion(complex(z, x), complex(along, across), 0.0) for x, z, across, along in near
        )
        steerings.append(steer(floor, [walker, *(Walker(root, None) for root in roots)])[0])
    return (yield from plan_steered(engine, states, commands, steerings))


def walkers_of(
    engine: Engine,
    states: Sequence[AgentState],
    commands: Sequence[Command | None],
    sizes: Sequence[float] | None = None,
) -> list[Walker]:
    """The agents as avoidance sees them, in a world that is `sizes` times as large as each one's.

    One without a command cannot be steered.
    """
    contexts = np.array([state.playhead.context()[:, :7] for state in states])
    ground = (contexts[..., 0] + 1j * contexts[..., 1]) * np.array(sizes or [1.0])[:, None]
    velocities = (ground[:, -1] - ground[:, 0]) * FPS / (KEY_FRAMES - 1)
    roots = zip(
        ground[:, -1].tolist(),
        velocities.tolist(),
        g1.heading(contexts[:, -1]).tolist(),
        strict=True,
    )
    library, styles, walkers = library_of(engine), engine.styles, []
    for row, (state, command, root) in enumerate(zip(states, commands, roots, strict=True)):
        size, part = (
            sizes[row] if sizes else 1.0,
            command and steerable_part(state, command, library),
        )
        pace = styles[part.style].speed if part and part.style in styles else 1.0
        plan = state.playhead.plan  # one that has arrived keeps its progress, should it make way
        progress = plan.progress if part and part.path and part.has_path_of(plan.command) else 0.0
        part = part.scaled(size) if part and size != 1 else part
        walkers.append(Walker(RootMotion(*root), part, size * pace, size * progress, size))
    return walkers


def plan_steered(
    engine: Engine,
    states: Sequence[AgentState],
    commands: Sequence[Command],
    steerings: Sequence[Steering],
) -> Steps[list[AgentState]]:
    """Plan for the `steerings`. Each plan is marked with the agent's own command and progress."""
    given = [steering.command or own for steering, own in zip(steerings, commands, strict=True)]
    planned = yield from engine.plan(states, given)
    for row, (own, steering) in enumerate(zip(commands, steerings, strict=True)):
        if steering.command is not None and not own.is_idle:  # an idle plan would never be renewed
            playhead = planned[row].playhead
            marks = {"progress": steering.progress, "seconds_left": steering.seconds_left}
            plan = replace(playhead.plan, command=own, **marks)
            planned[row] = replace(planned[row], playhead=replace(playhead, plan=plan))
    return planned


def library_of(engine: Engine) -> StyleLibrary:
    """The clips that the engine plays as actions, if it has any."""
    return getattr(engine, "library", None) or StyleLibrary([])
