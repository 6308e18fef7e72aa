"""Planning for agents who are among obstacles and each other, on any engine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...core import InputError
from ...motion import g1
from ...motion.features import FPS
from ...styles import KEY_FRAMES, Style, StyleLibrary
from ..command import Command
from ..engine import Engine, Steps, StyleInfo
from ..neural.acting import steerable_part
from ..path_following import RootMotion
from ..state import AgentState
from ..surroundings import Surroundings
from .floor_plan import CLEARANCE, FloorPlan
from .orca import BRAKING, LAG
from .steering import Steering, Walker, steer

_UNSTEERED = Steering(None, 0j, 0.0, 0.0, 0.0)
_STANDING, _RUNNING = 0.15, 1.1  # m/s
_SWERVE_FRAMES = 8
_ON_THE_MARK = 0.6  # m from a goal, within which one who stands keeps a walker from it
_NEAR_ENOUGH = 1.2  # m from such a goal, where the walker stops
_SPEED_MARGIN = 1.3  # times its pace, for a walker who is blended or hurried


def plan_among(
    engine: Engine,
    floor: FloorPlan,
    states: Sequence[AgentState],
    commands: Sequence[Command],
    surroundings: Sequence[Surroundings | None],
) -> Steps[list[AgentState]]:
    """`engine.plan`, with each agent steered round the obstacles and its own neighbours.

    The agents know nothing of each other. One without `surroundings` is planned as it is told, and
    so is one who stops. One whose goal a neighbour stands on stops short of it.

    Raises `InputError` also for a goal that cannot be reached, and says why.
    """
    steerings, styles = [_UNSTEERED] * len(states), library_of(engine) or engine.styles
    concerned = {
        row: around
        for row, around in enumerate(surroundings)
        if around and _may_meet_something(floor, states[row], commands[row], around, styles)
    }
    if concerned:
        asked = [states[row] for row in concerned], [commands[row] for row in concerned]
        found = _steer_each(floor, walkers_of(engine, *asked), [*concerned.values()])
        for row, steering in zip(concerned, found, strict=True):
            if commands[row].at and steering.command and steering.command.go_to:
                raise InputError("Someone stands in the way of that place.")
            steerings[row] = steering
    planned = yield from plan_steered(engine, states, commands, steerings)
    return [*map(_due_sooner_if_running, planned)]


def warm_up(floor: FloorPlan) -> None:
    """Compile the solver and build the floor's visibility graph, so that no plan waits for them."""
    floor.prepare()
    steer(floor, [Walker(RootMotion(0j, 0j, 0.0), Command(move=(0, 1)))])


def _due_sooner_if_running(state: AgentState) -> AgentState:
    """A runner who swerves would cut the corner before an ordinary plan is replaced."""
    plan = state.playhead.plan
    if not (plan.avoids and plan.lasts and plan.lasts > _SWERVE_FRAMES):
        return state
    metres = np.linalg.norm(plan.qpos[_SWERVE_FRAMES, :2] - plan.qpos[0, :2])
    if metres * FPS / _SWERVE_FRAMES < _RUNNING:
        return state
    return replace(
        state, playhead=replace(state.playhead, plan=replace(plan, lasts=_SWERVE_FRAMES))
    )


def _may_meet_something(
    floor: FloorPlan,
    state: AgentState,
    command: Command,
    around: Surroundings,
    styles: Mapping[str, Style | StyleInfo],
) -> bool:
    """False for most agents, and much cheaper than steering them."""
    if command.waypoints or command.at or command.target:
        return bool(around.neighbours) or len(floor) > 0
    if command.is_idle or not any(command.move) or command.style not in styles:
        return False
    qpos, rows = state.playhead.plan.qpos, state.playhead.upcoming(KEY_FRAMES)
    first, last = complex(*qpos[rows[0], :2]), complex(*qpos[rows[-1], :2])
    ahead = last + LAG * (last - first) * FPS / (KEY_FRAMES - 1) + complex(*around.origin[::-1])
    speed = _SPEED_MARGIN * command.speed_or(styles[command.style].speed)
    return bool(around.neighbours) or floor.may_be_within(ahead, CLEARANCE + BRAKING * speed)


def _steer_each(
    floor: FloorPlan, walkers: list[Walker], surroundings: list[Surroundings]
) -> list[Steering]:
    """The walkers' steerings in their own coordinates, from one solve in the floor's."""
    placed, others, groups, stopping = [], [], [*range(len(walkers))], []
    for group, (walker, ((x, z), neighbours)) in enumerate(zip(walkers, surroundings, strict=True)):
        root = walker.root._replace(place=walker.root.place + complex(z, x))
        command = walker.command and walker.command.shifted(x, z)
        placed.append(replace(walker, root=root, command=command))
        goal = complex(*command.waypoints[-1][1::-1]) if command and command.waypoints else np.inf
        for each in neighbours:
            place, velocity = complex(each.z, each.x), complex(each.z_speed, each.x_speed)
            others.append(Walker(RootMotion(place, velocity, 0.0), None))
            groups.append(group)
            is_in_the_way = abs(velocity) < _STANDING and abs(place - goal) < _ON_THE_MARK
            stopping += [group] * (is_in_the_way and abs(root.place - goal) < _NEAR_ENOUGH)
    steerings = steer(floor, placed + others, groups=groups)[: len(walkers)]
    for row, (walker, steering) in enumerate(zip(walkers, steerings, strict=True)):
        if walker.command and row in stopping and steering.seconds_left < 2 * _NEAR_ENOUGH:
            rest = walker.root.rest_point
            steerings[row] = steering._replace(
                command=walker.command.going_to((rest.imag, rest.real))
            )
        elif walker.command and walker.command.at and steering.command:
            steerings[row] = steering._replace(
                command=replace(steering.command, at=walker.command.at)
            )
    return steerings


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
    library, walkers = library_of(engine), []
    styles = library or engine.styles  # a neural engine makes its `styles` anew each time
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
            plan = replace(playhead.plan, command=own, avoids=True, **marks)
            planned[row] = replace(planned[row], playhead=replace(playhead, plan=plan))
    return planned


def library_of(engine: Engine) -> StyleLibrary:
    """The clips that the engine plays as actions, if it has any."""
    return getattr(engine, "library", None) or StyleLibrary([])
