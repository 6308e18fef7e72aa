"""A crowd as a scene that ends as it begins, so that a viewer can play it for ever.

A scene without agents gets strollers. They are planned in one quadrant, among the props of all
four, so that four turned copies of them keep clear of each other and of every prop.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...motion.features import FPS
from ...motion.geometry.qpos_curves import difference, normalized
from ..command import Command
from ..engine import Engine, Steps
from ..script import Step
from .floor_plan import FloorPlan
from .obstacles import Obstacle
from .playing import perform, with_checked_steps
from .props import Props
from .scene import Scene, SceneAgent

MAX_AGENT_FRAMES = 200_000
"""Of all agents together: 29 MB as the service sends them."""

_STROLLERS, _QUADRANTS = 25, 4
_INNER, _OUTER = 1.5, 14.0  # m from the origin, between which they walk
_SECONDS = 8.0  # of a lap with no one in the way
_SHORTEST_LAP = 6.5  # m
_PACES = (0.6, 1.3)  # m/s, of the styles that stroll
_ELBOW_ROOM = 1.8  # m between two starts
_MARK_CLEARANCE = 0.7  # m from props
_TRIES = 3000


class Crowd(NamedTuple):
    """Walks of one length, to be played in step."""

    walks: list[np.ndarray]
    """Each agent's qpos [F, 36], in the scene's coordinates."""
    copies: int
    """How many times they are shown, turned about the origin by equal angles."""


def plan_crowd(engine: Engine, scene: Scene) -> Steps[Crowd]:
    """The scene's agents as G1s, who then walk back to their starts; or else strollers.

    Raises `InputError` as `play_scene` does.
    """
    copies = 1 if scene.agents else _QUADRANTS
    scene = scene if scene.agents else _strollers(engine, scene.props)
    if not scene.agents:
        return Crowd([], 1)
    scene, sizes = (
        replace(scene, agents=[*map(_returning, scene.agents)]),
        [1.0] * len(scene.agents),
    )
    engine, _ = with_checked_steps(engine, scene, sizes)
    motions = yield from perform(engine, scene, sizes, max_agent_frames=MAX_AGENT_FRAMES)
    return Crowd([_looped(motion.qpos) for motion in motions], copies)


def _returning(agent: SceneAgent) -> SceneAgent:
    last = agent.script[-1] if agent.script else None
    if isinstance(last, Step) and last.command.go_to == agent.start:
        return agent
    return replace(agent, script=[*agent.script, Step(None, Command(go_to=agent.start))])


def _looped(qpos: np.ndarray) -> np.ndarray:
    """The walk with a pause at its end, in which it settles into its first frame."""
    settling = np.linspace(0, 1, FPS // 2)[:, None] * difference(qpos[0], qpos[-1])
    return np.concatenate([qpos, normalized(qpos[-1] + settling)])


def _strollers(engine: Engine, props: Props) -> Scene:
    """As many as find room, each on a lap of its own. Every second one has another style."""
    quadrant, random = _quadrant(props), np.random.default_rng(0)
    styles = [s for s in engine.styles.values() if _PACES[0] <= s.speed <= _PACES[1]]
    agents: list[SceneAgent] = []
    for _ in range(_TRIES * bool(styles)):
        if (number := len(agents)) == _STROLLERS:
            break
        style = styles[number // 2 % len(styles) if number % 2 else 0]
        lap = _lap(random, max(style.speed * _SECONDS, _SHORTEST_LAP))
        starts = (complex(agent.start[1], agent.start[0]) for agent in agents)
        if all(abs(lap[0] - each) > _ELBOW_ROOM for each in starts) and _fits(quadrant.floor, lap):
            start = lap[0].imag, lap[0].real, float(np.angle(lap[1] - lap[-1]))
            path = tuple((point.imag, point.real) for point in lap[1:])
            script = [Step(None, Command(style.name, path=path, go_to=start))]
            agents.append(SceneAgent(str(number), script, start))
    return Scene(agents, quadrant)


def _quadrant(props: Props) -> Props:
    """Walls along both axes, and each prop wherever a turn by right angles puts it between them."""
    shapes = [Obstacle.box(0, 0, 0.02, 4 * _OUTER), Obstacle.box(0, 0, 4 * _OUTER, 0.02)]
    for shape in props.shapes.values():
        for turns in range(_QUADRANTS):
            centre = complex(shape.z, shape.x) * 1j**turns
            heading = shape.heading + turns * np.pi / 2
            turned = replace(shape, x=centre.imag, z=centre.real, heading=heading)
            outline = turned.outline()
            shapes += [turned] * bool(min(np.real(outline).max(), np.imag(outline).max()) > 0)
    return Props(tuple(shapes))


def _lap(random: np.random.Generator, metres: float) -> list[complex]:
    """Ground points of a circle of that length, to the left or the right."""
    angles = random.uniform(0, 2 * np.pi) + random.choice([-1, 1]) * np.arange(8) * np.pi / 4
    centre = complex(*random.uniform(0, _OUTER, 2))
    return (centre + metres / (2 * np.pi) * np.exp(1j * angles)).tolist()


def _fits(floor: FloorPlan, lap: list[complex]) -> bool:
    points = np.array(lap)
    inside = (np.real(points) > 0) & (np.imag(points) > 0)
    inside &= (np.abs(points) > _INNER) & (np.abs(points) < _OUTER)
    is_clear = inside.all() and floor.distances(points)[0].min() > _MARK_CLEARANCE
    return bool(is_clear) and all(len(way) == 1 for way in floor.routes(lap, lap[1:] + lap[:1]))
