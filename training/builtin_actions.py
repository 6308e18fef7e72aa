"""Making the built-in actions from open captures, by the recipes in `planner/actions/builtin.toml`.

python -m motionserve.training.builtin_actions DATA
"""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import typer
from scipy.ndimage import gaussian_filter1d

from ..motion import Clip, g1, read_clip
from ..motion.edit import resampled
from ..motion.features import FPS
from ..motion.geometry import smoothstep
from ..motion.geometry.qpos_curves import sampled
from ..motion.physics import clear_clip
from ..motion.retarget import retarget
from ..motion.retarget.g1_pose import within_motor_limits
from ..planner.actions.builtin import FRAMES, RECIPES
from ..planner.actions.fitting import with_feet_at

_HALF_STANCE, _ANKLE_HEIGHT = 0.125, 0.035  # m


def make_action(recipe: dict[str, Any], data: Path) -> np.ndarray:
    """One action's qpos [F, 36], which begins above the origin with heading 0."""
    qpos = resampled(retarget(read_clip(data / recipe["source"]), "g1"), FPS).qpos()
    qpos = qpos[slice(*recipe.get("frames", [None]))]
    frames = round(len(qpos) * recipe.get("stretch", 1))
    qpos = sampled(qpos, np.linspace(0, len(qpos) - 1, frames))[0]
    if "smoothing" in recipe:
        qpos[:, g1.ARMS] = gaussian_filter1d(
            qpos[:, g1.ARMS], recipe["smoothing"], axis=0, mode="wrap"
        )
    if "feet_ahead" in recipe:
        qpos = _without_a_step(qpos, recipe["feet_ahead"])
    clip = Clip.from_qpos(g1.placed(qpos, (0.0, 0.0), 0.0))
    return within_motor_limits(clear_clip(clip)).qpos()


def _without_a_step(qpos: np.ndarray, feet_ahead: float) -> np.ndarray:
    """A sitting down or standing up, squared up, with both feet side by side throughout."""
    seated = smoothstep((qpos[:, 2].max() - qpos[:, 2]) / np.ptp(qpos[:, 2]))
    places = np.stack([np.zeros(len(qpos)), feet_ahead * (1 - seated)], axis=-1)
    qpos = g1.placed(qpos[:, None], places, 0.0)[:, 0]
    qpos[:, 7 + g1.HINGE_NAMES.index("waist_yaw")] = 0
    feet = [[0, 0, 0, 1, feet_ahead, side * _HALF_STANCE, _ANKLE_HEIGHT] for side in (1, -1)]
    return with_feet_at(qpos, np.tile(feet, (len(qpos), 1, 1)))


def main(data: Path) -> None:
    """Write the actions' frames, from the folder that holds the recipes' sources."""
    recipes = tomllib.loads(RECIPES.read_text("utf-8"))
    actions = {
        name: make_action(recipe, data).astype(np.float32) for name, recipe in recipes.items()
    }
    safetensors.numpy.save_file(actions, FRAMES)


if __name__ == "__main__":
    typer.run(main)
