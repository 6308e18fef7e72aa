"""The table and the picture of the starter model's card.

    python -m motionserve.benchmarks.model_card CAPTURES... --unseen CLIPS [--picture FILE]

CAPTURES are the folders that it was trained on; their held-out actions are found again.
"""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from matplotlib.figure import Figure

from ..motion import g1, metrics
from ..motion.features import FPS
from ..motion.geometry import qpos_curves
from ..motion.plots import save_plot
from ..planner import Command, Key, Keyframe, Planner
from ..planner.evaluation import legs
from ..planner.evaluation.naturalness import WalkingStatistics, is_walking
from ..planner.evaluation.scorecard import FIGURES, JOG_SPEED, LEGS, arm_error, score, steady_speed
from ..planner.graph import GraphPlanner
from ..training import load_corpus
from ..training.data.corpus import Segment
from ..training.gait.strides import foot_pitch
from .agility import measure_agility

STYLED = re.compile(
    "angry|elated|rushed|azuma|handwav|lean|samesame|soldier|sukiko|tongtong|low_walk|style|wide"
)
"""The actions whose names say that they are not everyday walks."""

_PICTURED_SPEED = 0.8  # m/s


def everyday_walks(takes: Sequence[Segment]) -> list[np.ndarray]:
    """The qpos [F, 36] of the takes whose action is not `STYLED`."""
    return [take.qpos for take in takes if not STYLED.search(take.action)]


def graph_figures(walking: WalkingStatistics) -> dict[str, Any]:
    """The table's column for the shipped motion graph."""

    agent = partial(GraphPlanner.load().agent, foot_lock=False)
    commands = legs.random_legs(LEGS)
    return vars(legs.measure(legs.play_legs(agent(), commands), commands)) | {
        "jog_speed": steady_speed(agent(), Command(move=(0, 1), speed=JOG_SPEED)),
        "frechet_distance": walking.distance(walking.follow_route(agent())),
    }


def capture_figures(held_out: list[np.ndarray], distance: float) -> dict[str, Any]:
    """The table's column for held-out captures, whose Fréchet distance is `distance`."""
    positions = [g1.forward_kinematics(qpos)[0] for qpos in held_out]
    walking = np.concatenate([is_walking(qpos) for qpos in held_out])
    slide = np.concatenate([metrics.slide(each, FPS) for each in positions])[walking]
    accelerations = np.concatenate(
        [np.pad(metrics.acceleration(p, FPS), ((1, 1), (0, 0))) for p in positions]
    )
    return {
        "slide_mean": slide.mean(),
        "slide_p95": np.percentile(slide, 95),
        "deepest_toe": metrics.penetration(
            np.concatenate(positions)[:, g1.FOOT_POINTS[1::2]]
        ).max(),
        "acceleration_p99": np.percentile(accelerations[walking], 99),
        "beyond_limits": metrics.limit_excess(np.concatenate(held_out)).any(-1).mean(),
        "frechet_distance": distance,
    }


def gap_figures(
    planner: Planner, takes: list[np.ndarray], foot_lock: bool, count: int = 200
) -> np.ndarray:
    """Joint error (m) and slide (m/s) [2, 2]: of in-betweening, then of interpolation.

    The gaps are one to two seconds of walking, with four frames given on each side.
    """
    rng, rows = np.random.default_rng(0), []
    starts = [(qpos, f) for qpos in takes for f in np.flatnonzero(is_walking(qpos)[:-68]).tolist()]
    for choice in rng.choice(len(starts), count):
        (qpos, start), gap = starts[choice], int(rng.integers(FPS, 2 * FPS + 1))
        truth, given = qpos[start : start + gap + 8], [*range(4), *range(gap + 4, gap + 8)]
        keys = [Keyframe(Key.at(truth[frame]), frame) for frame in given]
        made = planner.inbetween(keys, foot_lock=foot_lock).clip.qpos()[4:-4]
        shares = np.arange(1, gap + 1)[:, None] / (gap + 1)
        line = qpos_curves.normalized(
            truth[3] + shares * qpos_curves.difference(truth[-4], truth[3])
        )
        rows.append(
            [
                (
                    metrics.joint_error(each, truth[4:-4]).mean(),
                    metrics.slide(g1.forward_kinematics(each)[0], FPS).mean(),
                )
                for each in (made, line)
            ]
        )
    return np.mean(rows, axis=0)


def plot_strides(walks: dict[str, np.ndarray], path: Path) -> None:
    """Plot one stride of each walk [F, 36] from the side, and its gait curves."""
    figure = Figure(figsize=(11, 1.75 * len(walks) + 2.3), layout="constrained")
    grid = figure.add_gridspec(len(walks) + 1, 3, height_ratios=[1] * len(walks) + [1.15])
    titles = (
        "left foot's pitch, rad: heel strike below 0",
        "pelvis sway, cm",
        "left arm's swing, rad",
    )
    panels = [
        figure.add_subplot(grid[-1, n], title=title, xlabel="stride")
        for n, title in enumerate(titles)
    ]
    colours = {"left": "#2b6cb0", "right": "#c53030"}
    for row, (name, qpos) in enumerate(walks.items()):
        positions, world = g1.forward_kinematics(qpos := _one_stride(qpos))
        strip = figure.add_subplot(grid[row, :], aspect="equal", ylabel=name, xticks=[], yticks=[])
        strip.spines[["top", "right", "left"]].set_visible(False)
        strip.set(xlim=(-0.5, 7.7), ylim=(0, 1.12))
        for place, frame in enumerate(np.linspace(0, len(qpos) - 1, 13).round().astype(int)):
            z, y = (
                positions[frame, :, 2] - positions[frame, 0, 2] + 0.6 * place,
                positions[frame, :, 1],
            )
            for joint, parent in list(enumerate(g1.SKELETON.parents))[1:]:
                colour = colours.get(g1.SKELETON.joint_names[joint].split("_")[0], "#1b2330")
                strip.plot(z[[joint, parent]], y[[joint, parent]], color=colour, linewidth=1.3)
        arm = qpos[:, 7 + g1.HINGE_NAMES.index("left_shoulder_pitch")]
        curves = (
            foot_pitch(world)[0][:, 0],
            100 * (qpos[:, 1] - qpos[:, 1].mean()),
            arm - arm.mean(),
        )
        for panel, curve in zip(panels, curves, strict=True):
            panel.plot(np.linspace(0, 1, len(curve)), curve, label=name)
            panel.spines[["top", "right"]].set_visible(False)
    panels[0].legend(frameon=False)
    save_plot(figure, path)


def _one_stride(qpos: np.ndarray) -> np.ndarray:
    """A straight stride whose speed is near the pictured one, going along +Z."""
    left, right = np.moveaxis(g1.forward_kinematics(qpos)[0][:, g1.FOOT_POINTS[::2]], 1, 0)
    lead = np.einsum(
        "fi,fi->f", (left - right)[:, ::2], np.stack([np.sin(h := g1.heading(qpos)), np.cos(h)], -1)
    )
    peaks = np.flatnonzero((lead[1:-1] > np.maximum(lead[:-2], lead[2:])) & (lead[1:-1] > 0.2)) + 1
    ways = np.diff(qpos[peaks, :2], axis=0)
    misses = np.abs(np.hypot(*ways.T) * FPS / np.diff(peaks) - _PICTURED_SPEED)
    best = (misses + np.abs(np.diff(np.unwrap(h)[peaks]))).argmin()
    stride = qpos[peaks[best] : peaks[best + 1] + 1]
    return g1.turned(stride, (0, 0), -np.arctan2(*ways[best, ::-1]))


def main(
    captures: list[Path],
    unseen: Annotated[list[Path], typer.Option(help="G1 clips of another source, for key poses.")],
    model: str = "starter",
    baseline: Annotated[str | None, typer.Option(help="Another bundle, to compare.")] = None,
    picture: Path | None = None,
    reference: Annotated[Path | None, typer.Option(help="Write the walking's Gaussian.")] = None,
) -> None:
    """Print the model card's figures."""
    corpus, others = load_corpus(captures), load_corpus(unseen)
    clips, held_out = (
        [take.qpos for take in others.training + others.held_out],
        everyday_walks(corpus.held_out),
    )
    walking, planner = WalkingStatistics.of(held_out), Planner.load(model, threads=1)
    if reference:
        walking.write(reference)
    planners = {model: planner} | (
        {"baseline": Planner.load(baseline, threads=1)} if baseline else {}
    )
    columns = {
        name: score(each, clips=clips, walking=walking).to_json() for name, each in planners.items()
    }
    columns["motion graph"] = graph_figures(walking)
    columns["captures"] = capture_figures(
        held_out, walking.distance(WalkingStatistics.of(everyday_walks(corpus.training)))
    )
    print("| |", " | ".join(columns), "|")
    for figure, (label, form, factor) in FIGURES.items():
        cells = (
            form.format(factor * each[figure]) if figure in each else ""
            for each in columns.values()
        )
        print(f"| {label} |", " | ".join(cells), "|")

    print(measure_agility(planner))
    everything = WalkingStatistics.of(take.qpos for take in corpus.held_out)
    for name, each in planners.items():
        distance = everything.distance(everything.follow_route(each.agent(foot_lock=False)))
        print(f"{name}: Fréchet distance with the styled walks too, {distance:.2f}")
    arms = [arm_error(planner, take.qpos) for take in corpus.held_out if len(take.qpos) > FPS]
    print(f"Arms from held-out key poses: mean {np.mean(arms):.2f}, worst {max(arms):.2f} rad")
    for foot_lock in (True, False):
        ours, theirs = gap_figures(planner, held_out, foot_lock).round(3).tolist()
        print(f"Gaps, {foot_lock=}: joint error and slide {ours}; of interpolation {theirs}")
    if picture:
        ahead = Command(move=(0, 1), speed=_PICTURED_SPEED)
        walks = {
            name: each.agent(foot_lock=False).play(ahead, 240).qpos()[90:]
            for name, each in planners.items()
        }
        plot_strides(
            {"held-out capture": max(held_out, key=lambda qpos: is_walking(qpos).sum())} | walks,
            picture,
        )


if __name__ == "__main__":
    typer.run(main)
