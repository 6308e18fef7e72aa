"""Actions that a script names by their files."""

from pathlib import Path

from ...core import InputError
from ...motion import Clip, g1, read_clip
from ...motion.retarget import retarget
from ...styles import Style
from .action import action_of, checked_action


def is_file_name(action: str) -> bool:
    """Whether a script's `action` is a file's name. No style or built-in action has a dot."""
    return "." in action


def read_action(path: Path) -> tuple[Clip, Style]:
    """The clip of any humanoid in a file, and that as an action for the G1.

    Raises `FormatError` if it cannot be read, and `InputError` if it cannot be an action.
    """
    try:
        clip = read_clip(path)
        robot = clip if clip.skeleton.matches(g1.SKELETON) else retarget(clip, "g1")
        return clip, checked_action(action_of(robot))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
