"""The figures of docs/performance.md: crowds on a plaza and in a doorway, and their cost.

python -m motionserve.benchmarks.scenes
"""

import time
from dataclasses import dataclass
from typing import cast

import numpy as np
import typer
from scipy.spatial import KDTree

from ..motion import metrics
from ..motion.features import FPS
from ..motion.geometry.ground import on_ground
from ..planner import Command, LocalPlanner, Planner, Step
from ..planner.scenes import Obstacle, Props, Scene, SceneAgent, play_scene

_SPACING = 1.0  # m between neighbours' marks


@dataclass(frozen=True)
class CrowdFigures:
    """In seconds, metres and m/s, over all agents and frames."""

    seconds: float
    cpu_seconds: float
    worst_miss: float
    nearest_pair: float
    nearest_obstacle: float
    slide: float
    """The worst agent's mean."""


def plaza(agents: int, seed: int = 0) -> Scene:
    """Agents on a circle, each of whom crosses to the far side among six pillars."""
    rng, radius = np.random.default_rng(seed), max(agents * _SPACING / (2 * np.pi), 5.0)
    starts = radius * np.exp(2j * np.pi * np.arange(agents) / agents)
    places, radii = rng.uniform(-radius, radius, (6, 2)) / 2, rng.uniform(0.3, 0.6, 6)
    pillars = [Obstacle.circle(x, z, size) for (x, z), size in zip(places, radii, strict=True)]
    return _crossing(starts, -starts, pillars)


def doorway(agents: int, width: float) -> Scene:
    """Two blocks of agents who change places through a door that is `width` metres wide."""
    rows, columns = np.divmod(np.arange(agents // 2), 4)
    block = 3 + _SPACING * (rows + 1j * (columns - 1.5))
    starts = np.r_[block, -block]
    walls = [Obstacle.box(side * (width / 2 + 15), 0, 30, 0.2, height=2) for side in (1, -1)]
    return _crossing(starts, -starts.conj(), walls)


def streets(agents: int, seconds: float) -> Scene:
    """Plazas of 50 side by side, so that any number of agents are equally crowded."""
    one = plaza(50)
    places = np.array([complex(*each.start[1::-1]) for each in one.agents])
    centres = (20 * np.arange(agents // 50)).repeat(50)
    starts = np.tile(places, agents // 50)
    return _crossing(centres + starts, centres - starts, [], seconds)


def _crossing(
    starts: np.ndarray, goals: np.ndarray, obstacles: list[Obstacle], seconds: float | None = None
) -> Scene:
    agents = [
        SceneAgent(
            f"a{number}",
            [Step(seconds, Command(go_to=(goal.imag, goal.real)))],
            (start.imag, start.real, float(np.angle(goal - start))),
        )
        for number, (start, goal) in enumerate(zip(starts.tolist(), goals.tolist(), strict=True))
    ]
    return Scene(agents, Props(tuple(obstacles)))


def measure(planner: LocalPlanner, scene: Scene) -> CrowdFigures:
    """Play a scene in which each agent has one `go_to`."""
    began = time.process_time()
    clips = play_scene(planner, scene)
    cpu, paths, slides, misses = time.process_time() - began, [], [], []
    for agent, clip in zip(scene.agents, clips.values(), strict=True):
        (x, z), *_ = cast(Step, agent.script[0]).command.waypoints
        paths.append(on_ground(clip.root_translation))
        slides.append(metrics.slide(clip.positions(), FPS).mean())
        misses.append(abs(paths[-1][-1] - complex(z, x)))
    frames = np.stack([np.real(paths).T, np.imag(paths).T], -1)
    pair = min(np.asarray(KDTree(each).query(each, 2)[0])[:, 1].min() for each in frames)
    obstacle = scene.props.floor.distances(np.ravel(paths))[0].min(initial=np.inf)
    return CrowdFigures(clips.frames / FPS, cpu, max(misses), pair, obstacle, max(slides))


def main(model: str = "starter", seeds: int = 3, most: int = 2000) -> None:
    """Print the crowds' figures, and the CPU time for a second of 200 to `most` agents."""
    planner = Planner.load(model, threads=1)
    measure(planner, plaza(4))  # loads the compiled code
    scenes = {f"plaza of 50, seed {seed}": plaza(50, seed) for seed in range(seeds)}
    for name, scene in (scenes | {f"{w} m door": doorway(50, w) for w in (1.0, 2.0)}).items():
        print(name, {key: round(float(x), 3) for key, x in vars(measure(planner, scene)).items()})
    for agents in (200, most):
        began = time.process_time()
        play_scene(planner, streets(agents, 12))
        print(f"{agents:,} agents: {(time.process_time() - began) / 12:.2f} s of CPU a second")


if __name__ == "__main__":
    typer.run(main)
