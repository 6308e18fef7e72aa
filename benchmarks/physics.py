"""Measure clearance and simulation: `python -m motionserve.benchmarks.physics PLANT.xml [POLICY]`.

Overlaps are found by MuJoCo in the robot description that is given, with none of our own code.
"""

import importlib
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any
from unittest import mock

import numpy as np
import typer

from ..motion import Clip
from ..motion.features import FPS
from ..motion.physics import Policy, SimulationReport, WbcPolicy, clear_plan, simulate
from ..motion.quality import judge
from ..planner import Command, Planner, Step, corrections, play_script
from ..planner.dataset import DatasetSettings
from ..planner.dataset.scripts import RandomScript, play_together

BATCH = 8


def mujoco_collisions(
    model: Any, qpos: np.ndarray
) -> tuple[np.ndarray, list[set[str]], np.ndarray]:
    """For poses [F, 36] of an `MjModel` with a geom `floor`: the deepest self-overlap [F], its
    links' names, and the depth in the floor [F]. Depths are metres, and 0 where nothing touches."""
    mujoco = importlib.import_module("mujoco")
    data, floor = mujoco.MjData(model), model.geom("floor").id
    overlaps, sunk, names = np.zeros(len(qpos)), np.zeros(len(qpos)), [set() for _ in qpos]
    for frame, pose in enumerate(qpos):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        for distance, geoms in zip(data.contact.dist, data.contact.geom, strict=True):
            if floor in geoms:
                sunk[frame] = max(sunk[frame], -distance)
            elif -distance > overlaps[frame]:
                overlaps[frame] = -distance
                names[frame] = {model.body(body).name for body in model.geom_bodyid[geoms]}
    return overlaps, names, sunk


def abrupt_command(style: str, random: np.random.Generator) -> Command:
    """Any direction, or a stop; often with a facing or a speed of its own."""
    move, face = random.normal(size=(2, 2)).tolist()
    fields = {"move": move, "face": face, "speed": random.uniform(0.2, 2.5)}
    kept = random.random(3) < (0.85, 0.3, 0.3)
    return Command.from_json(
        {"style": style}
        | {name: fields[name] for name, keep in zip(fields, kept, strict=True) if keep}
    )


def abrupt_steps(styles: Sequence[str], seconds: float, random: np.random.Generator) -> list[Step]:
    """A new command every 0.2 to 1.5 s, which goes through the styles in random order."""
    steps, waiting = [], []
    while seconds > 0:
        waiting = waiting or random.permutation(styles).tolist()
        style = waiting.pop()
        for lasting in random.uniform(0.2, 1.5, random.integers(1, 5)).tolist():
            steps.append(Step(lasting, abrupt_command(style, random)))
            seconds -= lasting
    return steps


def print_overlaps(planner: Planner, plant: Path, seconds: float, seed: int) -> None:
    """Print the deepest overlaps in abrupt steering, with and without corrections."""
    model = importlib.import_module("mujoco").MjModel.from_xml_path(str(plant))
    steps = abrupt_steps([*planner.styles], seconds, np.random.default_rng(seed))
    for foot_lock in (True, False):
        clip = play_script(planner.agent(seed, foot_lock=foot_lock), steps)
        overlaps, names, sunk = mujoco_collisions(model, clip.qpos())
        print(
            f"{clip.seconds:.0f} s of abrupt steering, foot lock {foot_lock}: deepest overlap "
            f"{100 * overlaps.max():.2f} cm ({' and '.join(sorted(names[overlaps.argmax()]))}), "
            f"{(overlaps > 0.01).mean():.2%} of frames over 1 cm, {100 * sunk.max():.2f} cm in the "
            f"floor; check: {'; '.join(judge(clip).reasons) or 'passed'}"
        )


def print_cost(planner: Planner, seed: int, rounds: int = 20) -> None:
    """Print the CPU time that clearance adds to a plan in a batch, for each style."""
    random, spent, costs = np.random.default_rng(seed), [], {}

    def timed(qpos: np.ndarray, contacts: np.ndarray) -> np.ndarray:
        start = time.process_time()
        cleared = clear_plan(qpos, contacts)
        spent.append(time.process_time() - start)
        return cleared

    for style in planner.styles:
        agents = [planner.agent(seed) for _ in range(BATCH)]
        with mock.patch.object(corrections, "clear_plan", timed):
            for _ in range(rounds):
                planner.plan_many(agents, [abrupt_command(style, random) for _ in agents])
                for agent in agents:
                    agent.advance(16)
        costs[style] = 1000 * np.mean(spent[-rounds * BATCH :])
    dearest = ", ".join(
        f"{name} {costs[name]:.2f}" for name in sorted(costs, key=costs.__getitem__)[-3:]
    )
    print(f"clearance at batch {BATCH}: {1000 * np.mean(spent):.2f} ms a plan; most: {dearest}")


def print_simulated(title: str, clips: Sequence[Clip], policy: Policy) -> list[Clip]:
    """Print how the clips are followed, and return what the robot did."""
    start = time.process_time()
    simulations = [simulate(clip, policy) for clip in clips]
    speed = sum(clip.seconds for clip in clips) / (time.process_time() - start)
    reports: list[SimulationReport] = [each.report for each in simulations]
    hinges = [report.hinge_error_degrees for report in reports]
    failures = Counter(name for clip in clips for name in judge(clip).failures)
    print(
        f"{title}: {len(clips)} runs, {sum(report.fell for report in reports)} falls, "
        f"{sum(report.followed for report in reports)} followed; "
        f"hinge error {np.mean(hinges):.1f}°, "
        f"at worst {max(hinges):.1f}°; {speed:.0f} times real time; "
        f"check fails: {dict(failures) or 'none'}"
    )
    return [each.clip for each in simulations]


def print_scripts(planner: Planner, policy: Policy, count: int, seed: int) -> None:
    """Print how the scripts that `motionserve dataset` draws are followed, with none left out."""
    settings = DatasetSettings()
    weights = settings.style_weights(planner.bundle.styles, planner.styles)
    scripts = [RandomScript(settings, weights, planner, (seed, n)) for n in range(count)]
    simulated = print_simulated("random scripts", play_together(planner, scripts), policy)
    start = time.process_time()
    depth = max(judge(clip).measures["penetration"].values.max() for clip in simulated)
    each = 1000 * (time.process_time() - start) / count
    print(f"  the robot sinks in by up to {100 * depth:.1f} cm; check takes {each:.0f} ms a clip")


def print_go_tos(planner: Planner, policy: Policy, count: int, seed: int) -> None:
    """Print how far from their goals simulated go-tos end."""
    goals = np.random.default_rng(seed).uniform(-1, 1, (count, 3)) * (4, 4, np.pi)
    clips = [planner.agent(seed).play(Command(go_to=tuple(goal))) for goal in goals.tolist()]
    ends = [clip.root_translation[-1, ::2] for clip in print_simulated("go-tos", clips, policy)]
    misses = 100 * np.linalg.norm(ends - goals[:, :2], axis=1)
    print(f"  they end {misses.mean():.0f} cm from the goal, at worst {misses.max():.0f} cm")


def print_styles(planner: Planner, policy: Policy, seed: int) -> None:
    """Print how each style is followed: straight on, and steered abruptly."""
    random = np.random.default_rng(seed)
    for style in planner.styles:
        clips = [planner.agent(seed).play(Command(style=style, move=(0, 1)), 8 * FPS)]
        clips += [play_script(planner.agent(seed), abrupt_steps([style], 8, random)) for _ in "ab"]
        print_simulated(style, clips, policy)


def main(
    plant: Annotated[Path, typer.Argument(help="The G1 as MJCF, with a geom named floor.")],
    policy: Annotated[Path | None, typer.Argument(help="Default: the one that was pulled.")] = None,
    model: str = "starter",
    seed: int = 0,
    share: Annotated[float, typer.Option(help="Of the full amount of motion.")] = 1.0,
) -> None:
    """Print the figures on physics of docs/performance.md."""
    planner, controller = Planner.load(model, threads=1), WbcPolicy(policy)
    print_overlaps(planner, plant, 600 * share, seed)
    print_cost(planner, seed)
    print_scripts(planner, controller, round(200 * share), seed)
    print_go_tos(planner, controller, round(40 * share), seed)
    print_styles(planner, controller, seed)


if __name__ == "__main__":
    typer.run(main)
