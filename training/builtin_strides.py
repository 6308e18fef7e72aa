"""Remaking the built-in styles' strides: `python -m motionserve.training.builtin_strides FOLDER`.

FOLDER holds the clips that `builtin_strides.toml` names. The result replaces the package's file.
"""

import sys
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from ..core import InputError
from ..motion import g1, read_clip
from ..motion.edit import centred_qpos, resampled
from ..motion.features import FPS
from ..motion.geometry import rotations, smoothstep
from ..motion.geometry.curves import gaussian_smooth, upper_envelope
from ..motion.geometry.qpos_curves import continuous, difference, normalized
from ..motion.physics import clear_qpos
from ..motion.retarget import as_g1
from ..planner.gaits import Cycle, cycle_of
from ..planner.gaits.cycle import PHASES, interpolated
from ..planner.gaits.limbs import FEET, HEIGHT, PITCH, ROLL, YAW
from ..styles import IDLE, Stride, Style, find_stride
from ..styles.builtin import LYING_DOWN, STRIDES, builtin_poses

_HOP = 0.36, 0.66  # the part of a stance that a hop takes
_DIP, _LIST = 0.06, 0.2  # m and rad by which a full limp dips and leans over the bad leg
_SWING_WIDTH = 0.1  # m from the middle at which a foot passes the other
_SETTLING = 12  # frames in which the way down leaves the idle pose


@dataclass(frozen=True)
class StrideRecipe:
    """One table of `builtin_strides.toml`, which explains the fields."""

    clips: list[str]
    frames: tuple[int | None, int | None] = (None, None)
    symmetric: bool = True
    seconds: float | None = None
    lift: tuple[float, float] = (1.0, 1.0)
    bounce: float = 1.0
    sink: float = 0.0
    width: float | None = None
    limp: float = 0.0
    hop: float = 0.0
    swing: float | None = None
    wave: dict[str, tuple[float, int]] = field(default_factory=dict)

    def read(self, folder: Path) -> list[np.ndarray]:
        """The clips as G1 qpos at 30 FPS."""
        clips = [read_clip(folder / name)[slice(*self.frames)] for name in self.clips]
        return [centred_qpos(resampled(as_g1(clip), FPS)) for clip in clips]


def read_recipes() -> dict[str, StrideRecipe]:
    """Each built-in motion's recipe, by name."""
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: StrideRecipe(**table) for name, table in tables.items()}


def make_motion(name: str, recipe: StrideRecipe, clips: list[np.ndarray]) -> np.ndarray:
    """The qpos of a built-in motion. Raises `InputError` if the `clips` have no stride."""
    poses = {style.name: style for style in builtin_poses()}
    if name == LYING_DOWN:
        return _lying_down(clips[0], recipe, poses[IDLE].qpos[0])
    stride = find_stride([*clips, *map(g1.mirrored, clips if recipe.symmetric else [])])
    if stride is None:
        raise InputError(f"There is no stride in {', '.join(recipe.clips)}.")
    frames = len(stride) if recipe.seconds is None else round(recipe.seconds * FPS)
    qpos = _played(
        _edited(cycle_of(stride), recipe, poses[name]), recipe, frames, poses[name].speed
    )

    # Clearance sees three strides, so that the middle one's corrections are periodic.
    step = qpos[-1] - qpos[0]
    thrice = np.concatenate([qpos[:-1] - step, qpos[:-1], qpos + step])
    qpos = clear_qpos(thrice, fps=FPS)[frames : 2 * frames + 1]
    gap = difference(qpos[0] + step, qpos[-1])
    return Stride(normalized(qpos + np.linspace(0, gap, frames + 1))).qpos


def _edited(cycle: Cycle, recipe: StrideRecipe, style: Style) -> Cycle:
    body, places, leads = cycle.body.copy(), cycle.places.copy(), cycle.leads.copy()
    body[:, 2] += (recipe.bounce - 1) * (body[:, 2] - cycle.rest_body[2]) - recipe.sink
    for limb, (start, length) in enumerate(cycle.stances[:2]):
        through = (PHASES - start) % 1 / length  # 0 to 1 in the stance
        swinging = ((through - 1) * length / (1 - length)).clip(0)
        places[:, limb, [HEIGHT, PITCH]] *= recipe.lift[limb]
        if recipe.width is not None:
            passing = max(_SWING_WIDTH - recipe.width, 0) * np.sin(np.pi * swinging)
            places[:, limb, 1] = cycle.limbs.sides[limb] * (recipe.width + passing)
        flight = ((through - _HOP[0]) / (_HOP[1] - _HOP[0])).clip(0, 1)
        carried = (_HOP[1] - _HOP[0]) * length * bool(recipe.hop)
        leads[:, limb] += carried * (smoothstep(flight) - smoothstep(swinging) - 0.5)
        places[:, limb, HEIGHT] += recipe.hop * np.sin(np.pi * flight)
        # The body dips before the hop and after it.
        spring = np.sin(np.pi * through.clip(0, 1)) * -np.sin(3 * np.pi * through)
        body[:, 2] += recipe.hop * np.where(spring > 0, spring, 0.5 * spring)
    if recipe.swing is not None:
        body = _in_pose(body, style.qpos[0], recipe.swing)
    on_left = np.cos(np.pi * (PHASES - cycle.stances[0, 1] / 2)) ** 4
    body[:, 2] -= _DIP * recipe.limp * on_left
    body[:, 7 + g1.HINGE_NAMES.index("waist_roll")] -= _LIST * recipe.limp * (on_left - 0.5)
    for hinge, (radians, times) in recipe.wave.items():
        body[:, 7 + g1.HINGE_NAMES.index(hinge)] += radians * np.sin(2 * np.pi * times * PHASES)
    return replace(cycle, body=body, places=places, leads=leads)


def _in_pose(body: np.ndarray, pose: np.ndarray, swing: float) -> np.ndarray:
    """`body` [S, 36] with the mean tilt of the pelvis, the waist and the arms of `pose` [36]."""
    posed, own = body.copy(), body[:, g1.ROOT_XYZW]
    mean = rotations.invert_xyzw(rotations.normalize(own.mean(axis=0)))
    tilt = rotations.multiply_xyzw(mean, pose[g1.ROOT_XYZW])
    posed[:, g1.ROOT_XYZW] = rotations.multiply_xyzw(own, tilt)
    posed[:, 19:] = pose[19:] + swing * (body[:, 19:] - body[:, 19:].mean(axis=0))
    return posed


def _played(cycle: Cycle, recipe: StrideRecipe, frames: int, speed: float) -> np.ndarray:
    """One stride [frames + 1, 36] straight ahead at `speed`."""
    time, hurried = np.linspace(0, 1, frames + 1), cycle.stances[0, 1] / 2
    phases = time + recipe.limp / (2 * np.pi) * np.sin(2 * np.pi * (time - hurried))
    length = speed * frames / FPS
    body, poses = normalized(interpolated(cycle.body, phases)), interpolated(cycle.places, phases)
    body[:, 0] = length * (phases + body[:, 0] / abs(cycle.travel))
    poses[..., 0] += length * (phases[:, None] + interpolated(cycle.leads, phases))
    targets = cycle.limbs.targets(poses)
    if cycle.limbs.are_feet:
        sinking = np.tile(cycle.limbs.overreach(body, targets)[:-1], 3)
        body[:, 2] -= upper_envelope(sinking, 1.5)[frames : 2 * frames + 1]
    return cycle.limbs.reached(body, targets)


def _lying_down(qpos: np.ndarray, recipe: StrideRecipe, idle: np.ndarray) -> np.ndarray:
    """The capture made symmetric, from the idle pose on, and with its toes held."""
    qpos = continuous(g1.placed(qpos, (0.0, 0.0), 0.0))
    qpos = normalized(gaussian_smooth(qpos + difference(g1.mirrored(qpos), qpos) / 2, 1.0))
    leaving = smoothstep(np.arange(len(qpos)), _SETTLING, 0)[:, None]
    qpos = normalized(qpos + leaving * difference(idle, qpos[0]))
    feet = FEET.poses(qpos)
    feet[..., 0], feet[..., 1] = feet[0, :, 0], FEET.sides * recipe.width
    feet[..., HEIGHT], feet[..., [ROLL, YAW]] = 0, 0
    return clear_qpos(FEET.reached(qpos, FEET.targets(feet)), fps=FPS)


def main(folder: Path) -> None:
    """Make every motion from the clips in `folder`, and store them in the package."""
    made = {
        name: make_motion(name, recipe, recipe.read(folder)).astype(np.float32)
        for name, recipe in read_recipes().items()
    }
    STRIDES.write_bytes(safetensors.numpy.save(made))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
