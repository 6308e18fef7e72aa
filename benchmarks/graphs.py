"""Evaluate a G1 motion graph as an engine: `python -m motionserve.benchmarks.graphs [GRAPH]`."""

import sys
import time

import numpy as np

from ..motion import metrics
from ..motion.edit import concatenate
from ..motion.features import FPS
from ..motion.geometry import heading_to_xz, rotations
from ..planner import Agent, Command
from ..planner.graph import GraphPlanner, follow_path

SPEED, TURNS, LEG_FRAMES = 0.8, 100, 135
"""A leg is measured over its last second, whose middle is four seconds after the turn."""


def print_steering(planner: GraphPlanner, foot_lock: bool) -> None:
    """Print the slide, the worst steering errors over random turns, and a plan's time."""
    agent, clips, errors = planner.agent(foot_lock=foot_lock), [], []
    for heading in np.radians(np.random.default_rng(0).uniform(-115, 115, TURNS)).cumsum():
        command = Command(move=heading_to_xz(heading), speed=SPEED)
        clips.append(agent.play(command, LEG_FRAMES))
        x, _, z = clips[-1].root_translation[-1] - clips[-1].root_translation[-1 - FPS]
        errors.append(
            [rotations.wrap_angle(np.arctan2(x, z) - heading), np.hypot(x, z) / SPEED - 1]
        )
    seconds = _plan_seconds(agent)
    positions, (direction, speed) = concatenate(clips).positions(), np.abs(errors).max(axis=0)
    acceleration = metrics.acceleration(positions, FPS).max()
    print(
        f"foot lock {foot_lock!s:5}: slide {metrics.slide(positions, FPS).mean():.4f} m/s; "
        f"at worst {np.degrees(direction):.1f}°, {speed:.0%} and {acceleration:.0f} m/s²; "
        f"{1000 * seconds:.1f} ms a plan"
    )


def _plan_seconds(agent: Agent) -> float:
    """The median CPU time of a plan, with a turn at every eighth."""
    times = []
    for heading in (plan // 8 for plan in range(400)):
        command = Command(move=heading_to_xz(heading), speed=SPEED)
        start = time.process_time()
        agent.plan(command)
        times.append(time.process_time() - start)
        agent.advance(16)
    return float(np.median(times))


def print_figure_of_eight(planner: GraphPlanner) -> None:
    """Print how far a walk strays from a path."""
    angles = np.linspace(0, 2 * np.pi, 2000)
    path = np.stack([3 * np.sin(angles), 1.5 * np.sin(2 * angles)], axis=1)
    ground = follow_path(planner.graph, path).root_translation[:, ::2]
    gaps = 100 * np.linalg.norm(ground[:, None] - path, axis=-1).min(axis=1)
    print(f"a figure of eight, 6 by 3 m: {gaps.mean():.1f} cm off, at worst {gaps.max():.1f}")


if __name__ == "__main__":
    loaded = GraphPlanner.load(*sys.argv[1:2])
    for locked in (True, False):
        print_steering(loaded, locked)
    print_figure_of_eight(loaded)
