"""Playing a scene: all agents in step, steered together every few frames and planned in batches."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core import InputError
from ...motion import Clip
from ...motion.features import FPS
from ...styles import UnknownStyleError
from ..actions import find_action, is_file_name, read_action
from ..agent import MAX_BATCH, LocalPlanner
from ..command import Command
from ..engine import Engine, Steps
from ..keyframes import parse_keyframes
from ..neural.approach import action_frames
from ..playback import MAX_FRAMES
from ..script import Step
from .actor import Actor, Motion
from .floor_plan import FloorPlan
from .output import SceneClips, open_characters
from .planning import library_of, plan_steered, walkers_of
from .priority import RightOfWay
from .scene import KeysStep, Scene, located
from .steering import RouteError, Steering, steer

MAX_AGENT_FRAMES = 40 * 3600 * FPS
"""Of all agents together: 1.2 GB of poses."""

_TICK = 8  # frames between two rounds of avoidance
_NEAR = 3.0  # m within which others count for one who plans between two ticks
_OVERTIME = 20 * FPS  # after the last step, for those who made way to get back to their marks

Progress = Callable[[str, float], None]


def play_scene(
    planner: LocalPlanner, scene: Scene, *, seed: int = 0, progress: Progress = lambda *_: None
) -> SceneClips:
    """Each agent's motion, by its name. All last until the last agent has done its steps.

    Raises `InputError`, which names the step by its place in the file, for an unknown style or
    action, a goal that cannot be reached, and a scene that lasts too long.
    """
    if not scene.agents:
        raise InputError("The scene has no agents.")
    characters = open_characters(scene, planner.engine.standing.clip)
    sizes = [each.size if each else 1.0 for each in characters]
    engine, action_clips = with_checked_steps(planner.engine, scene, sizes)
    motions = planner.run(perform(engine, scene, sizes, seed, progress))
    return SceneClips(scene, engine.standing.layout, motions, action_clips, characters)


def perform(
    engine: Engine,
    scene: Scene,
    sizes: Sequence[float],
    seed: int = 0,
    progress: Progress = lambda *_: None,
    max_agent_frames: int = MAX_AGENT_FRAMES,
) -> Steps[list[Motion]]:
    """Each agent's motion, in a world `sizes` times smaller."""
    count = len(scene.agents)
    limit = min(MAX_FRAMES, max_agent_frames // count)
    timed = (
        sum(s.frames or 0 for s in each.script if isinstance(s, Step)) for each in scene.agents
    )
    _check_length(max(timed), limit, count)
    actors = [
        Actor(n, each, engine, sizes[n], seed, count - 1) for n, each in enumerate(scene.agents)
    ]
    crowd, now, end = _Crowd(engine, scene.props.floor, actors, seed), 0, limit + 1
    while True:
        due = yield from crowd.play_until(now)
        if (done := sum(actor.is_done for actor in actors)) == count:
            end = min(end, now + _OVERTIME)
            if now >= end or all(actor.is_settled for actor in actors):
                break
        _check_length(now, limit, count)
        progress(f"{now / FPS:.0f} s played", done / count)
        yield from _plan(engine, crowd.steer(now, due))
        now = crowd.next_event(now, due)
    for actor in actors:
        actor.play_until(max(now, 1))
    return [actor.motion() for actor in actors]


class _Crowd:
    """All actors are attended to at every tick. Between ticks, only those are whose step ends or
    whose plan is due."""

    def __init__(self, engine: Engine, floor: FloorPlan, actors: list[Actor], seed: int) -> None:
        self._engine, self._floor, self._actors = engine, floor, actors
        self._events, self._places = np.zeros(len(actors)), np.zeros(len(actors), complex)
        self._right_of_way = RightOfWay(len(actors), seed)

    def play_until(self, now: int) -> Steps[np.ndarray]:
        """Bring those who are due up to `now` and into their next steps. Returns their rows."""
        due = np.flatnonzero((self._events <= now) | (now % _TICK == 0))
        for actor in (self._actors[row] for row in due):
            actor.play_until(now)
            while actor.step_end is not None and actor.step_end <= now:
                try:
                    yield from actor.begin_next_step(self._engine)
                except InputError as error:
                    raise InputError(f"{actor.place}: {error}") from error
        return due

    def steer(self, now: int, due: np.ndarray) -> list[tuple[Actor, Steering]]:
        """Those of `due` who need a plan, each with its steering in its own world."""
        is_tick, places = now % _TICK == 0, self._places
        rows = (
            due if is_tick else np.flatnonzero((abs(places[:, None] - places[due]) < _NEAR).any(1))
        )
        actors = [self._actors[row] for row in rows]
        for actor in actors:
            actor.play_until(now)
        states, commands = [each.state for each in actors], [each.command for each in actors]
        walkers = walkers_of(self._engine, states, commands, [each.size for each in actors])
        places[rows] = [walker.root.place for walker in walkers]
        try:
            steerings = steer(self._floor, walkers, self._right_of_way.gives[rows].tolist())
        except RouteError as error:
            raise InputError(f"{actors[error.walker].place}: {error}") from None
        if is_tick:
            self._right_of_way.update(np.array([each.hindrance for each in steerings]), _TICK / FPS)
        return [
            (actor, steering.scaled(1 / actor.size))
            for actor, steering, is_due in zip(actors, steerings, np.isin(rows, due), strict=True)
            if is_due and actor.needs_plan(steering, early=is_tick * (_TICK - 1))
        ]

    def next_event(self, now: int, due: np.ndarray) -> int:
        """The next frame at which anyone is due."""
        self._events[due] = [self._actors[row].next_event for row in due]
        return int(min(self._events.min(), now + _TICK - now % _TICK))


def _plan(engine: Engine, wanted: list[tuple[Actor, Steering]]) -> Steps[None]:
    for start in range(0, len(wanted), MAX_BATCH):
        actors, steerings = zip(*wanted[start : start + MAX_BATCH], strict=True)
        states, commands = [each.state for each in actors], [each.command for each in actors]
        planned = yield from plan_steered(engine, states, commands, steerings)
        for actor, state, steering in zip(actors, planned, steerings, strict=True):
            with located(actor.place):
                actor.accept(state, steering)


def _check_length(frames: int, limit: int, agents: int) -> None:
    if frames > limit:
        raise InputError(f"A scene of {agents:,} agents lasts at most {limit // FPS:,} s.")


def with_checked_steps(
    engine: Engine, scene: Scene, sizes: list[float]
) -> tuple[Engine, dict[str, Clip]]:
    """The engine with the scene's action files, and their clips, if every step's names are good."""
    styles, clips = engine.styles, {}
    for number, agent in enumerate(scene.agents):
        for index, step in enumerate(agent.script):
            with located(f"agents[{number}].script[{index}]"):
                if isinstance(step, KeysStep):
                    parse_keyframes(step.keys, library_of(engine.with_clips([])))
                    names = [step.style]
                else:
                    names = [step.command.style, step.command.blend or step.command.style]
                    engine = _with_action(
                        engine, step.command.scaled(1 / sizes[number]), scene, clips
                    )
                for name in names:
                    if not isinstance(name, str) or name not in styles:
                        raise UnknownStyleError(str(name), [*styles])
    return engine, clips


def _with_action(engine: Engine, command: Command, scene: Scene, clips: dict[str, Clip]) -> Engine:
    """The engine, able to play the command's action. One that is read is added to `clips`."""
    if (name := command.action) is None:
        return engine
    if not engine.uses_networks or (is_file_name(name) and name not in clips):
        engine = engine.with_clips([])  # a copy, or a refusal
        clips[name], library_of(engine)[name] = read_action(scene.folder / name)
    action_frames(find_action(name, library_of(engine)), command)
    return engine
