"""Whether a model works: a short walk for any model, and the published outputs for the release."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ...inference import REQUEST_FRAMES, Arrays, ModelError, infer, make_request
from ...inference.release import published
from ...inference.release.published import ReferenceOutput
from ...inference.request import global_motion
from ...inference.stages import Stage
from ...motion import features, g1
from ...motion.geometry import rotations
from ...styles import IDLE, Style
from ..command import Command
from ..planner import Planner
from .legs import measure, play_legs

WALK_LIMITS = {
    "speed_error": (0.5, "of the speed asked"),
    "direction_error_degrees": (30.0, "degrees"),
    "facing_error_degrees": (30.0, "degrees"),
    "slide_mean": (0.3, "m/s"),
    "deepest_toe": (0.1, "m"),
    "stop_drift": (0.1, "m"),
}
"""For figures of an `Evaluation`. They tell a model that walks from a broken one, and no more."""


@dataclass(frozen=True)
class Measurement:
    """A measured value and its upper limit."""

    name: str
    value: float
    limit: float
    unit: str = ""

    @property
    def passed(self) -> bool:
        """Whether the value is within the limit. NaN is not."""
        return self.value <= self.limit


@dataclass(frozen=True)
class SelfCheck:
    """The results of `check_model`."""

    walk: list[Measurement]
    numeric: list[Measurement]
    numeric_skipped: str | None
    """Why `numeric` is empty."""

    @property
    def passed(self) -> bool:
        """Whether every measurement is within its limit."""
        return all(figure.passed for figure in (*self.walk, *self.numeric))

    def to_json(self) -> dict[str, Any]:
        """Return the results as `model check --json` prints them."""

        def table(figures: list[Measurement]) -> list[dict[str, Any]]:
            return [asdict(figure) | {"passed": figure.passed} for figure in figures]

        return {
            "passed": self.passed,
            "walk": table(self.walk),
            "numeric": table(self.numeric),
            "numeric_skipped": self.numeric_skipped,
        }


def check_model(planner: Planner, *, float32: bool = True) -> SelfCheck:
    """Walk with `planner`. If it runs the published weights in `float32`, compare outputs too."""
    origin, walk = planner.bundle.manifest.origin, check_walk(planner)
    if origin is None or not origin.published_weights:
        return SelfCheck(walk, [], "these are not the published weights")
    if not float32:
        return SelfCheck(walk, [], "the published outputs are those of float32")
    return SelfCheck(walk, compare(reference_output(planner.stages), published.G1.answer), None)


def check_walk(planner: Planner) -> list[Measurement]:
    """Five seconds each of walking ahead, walking on after a left turn, and stopping.

    The user's styles and foot locking are left out, so that the model is what is judged.
    """
    style = walking_style(planner)
    commands = [
        Command(style.name, move=(0, 1), speed=style.speed),
        Command(style.name, move=(1, 0), speed=style.speed),
        Command(IDLE, face=(1, 0)),
    ]
    agent = planner.with_styles(planner.bundle.styles).agent(foot_lock=False)
    clip = play_legs(agent, commands)
    measured = asdict(measure(clip, commands))
    return [Measurement(name, measured[name], *limit) for name, limit in WALK_LIMITS.items()]


def walking_style(planner: Planner) -> Style:
    """Return the model's `walk`, or its first moving style. Raises `ModelError` if it has none."""
    moving = [style for style in planner.bundle.styles if style.speed > 0 and style.name != IDLE]
    if not moving:
        raise ModelError(f"The model in {planner.bundle.folder} has no style to walk in.")
    return next((style for style in moving if style.name == "walk"), moving[0])


def reference_request() -> Arrays:
    """Build the synthetic request whose output is published. It is no real pose."""
    n = np.arange(REQUEST_FRAMES)
    position = np.stack([0.01 * n, 0.78 + 0.001 * n, 0.02 * n], axis=-1)
    local_root = np.stack(np.broadcast_arrays(0.05 * n, 0.1, 0.02, 0.78), axis=-1)
    joints = (REQUEST_FRAMES, len(g1.SKELETON))
    poses = features.pose_features(np.zeros((*joints, 3)), np.tile(np.eye(3), (*joints, 1, 1)))
    return make_request(
        features.global_root(position, 0.01 * n)[None],
        local_root[None],
        poses[None],
        has_local_root=n != 3,
        temperature=1,
        noise_seed=1,
    )


def reference_output(stages: Sequence[Stage]) -> ReferenceOutput:
    """Run `reference_request` through `stages`, and extract the values that are published."""
    arrays = infer(stages, reference_request())
    motion = global_motion(arrays)
    local = features.to_local_rotations(motion[0], features.GLOBAL)
    return ReferenceOutput(
        duration_logits=arrays["duration_logits"][0].tolist(),
        codes=["".join(map(str, token)) for token in arrays["codes"]],
        root_positions=features.GLOBAL.view(motion[:2], "root_position").tolist(),
        rotations_xyzw=rotations.matrix_to_xyzw(local[:2]).tolist(),
    )


def compare(actual: ReferenceOutput, expected: ReferenceOutput) -> list[Measurement]:
    """Measure the largest differences, against the published tolerances."""
    ours, theirs = "".join(actual.codes), "".join(expected.codes)
    wrong_codes = len(theirs) - sum(a == b for a, b in zip(ours, theirs, strict=False))
    xyzw = np.array(actual.rotations_xyzw)
    xyzw[(xyzw * expected.rotations_xyzw).sum(-1) < 0] *= -1  # q and -q are one rotation

    def largest(a: Any, b: Any) -> float:
        return float(np.abs(np.subtract(a, b)).max())

    return [
        Measurement(
            "duration_logits", largest(actual.duration_logits, expected.duration_logits), 2e-3
        ),
        Measurement("duration", abs(len(actual.codes) - len(expected.codes)), 0, "tokens"),
        Measurement("codes", wrong_codes, 0, f"of {len(theirs)}"),
        Measurement(
            "root_position", largest(actual.root_positions, expected.root_positions), 1e-3, "m"
        ),
        Measurement("rotations", largest(xyzw, expected.rotations_xyzw), 2e-3),
    ]
