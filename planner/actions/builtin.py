"""The actions that every model has, and finding an action by its name."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from ...core import InputError
from ...motion.geometry.qpos_curves import normalized
from ...styles import Style
from .action import Action

RECIPES = Path(__file__).with_name("builtin.toml")
FRAMES = RECIPES.with_suffix(".safetensors")
"""Made from the recipes by `training/builtin_actions.py`."""


class UnknownActionError(InputError):
    """A command names an action that is neither built in nor a clip that the engine was given."""

    def __init__(self, name: str) -> None:
        super().__init__(name)

    def __str__(self) -> str:
        return (
            f"No action or style {self.args[0]!r:.80}. Choose from: "
            f"{', '.join(builtin_actions())}; or name a style that was made from one clip."
        )


@cache
def builtin_actions() -> Mapping[str, Action]:
    """The actions that ship with motionserve, by name."""
    frames = safetensors.numpy.load_file(FRAMES)
    return {
        name: Action(
            name,
            normalized(frames[name].astype(np.float64)),
            recipe["key"],
            recipe["description"],
            recipe.get("exit"),
        )
        for name, recipe in tomllib.loads(RECIPES.read_text("utf-8")).items()
    }


def find_action(name: str, styles: Mapping[str, Style]) -> Action:
    """The clip of the style `name`, or else that built-in action. Raises `UnknownActionError`."""
    if name in styles:
        return Action(name, styles[name].qpos.astype(np.float64))
    if name not in builtin_actions():
        raise UnknownActionError(name)
    return builtin_actions()[name]
