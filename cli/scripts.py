"""Readying a script, so that a mistake in its last step shows before the first is played."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ..motion import Clip
from ..planner import Command, Step, checked_action
from ..planner.actions import find_action, is_file_name, read_action
from ..styles import StyleLibrary, UnknownStyleError
from .output import check_not_an_input


def load_actions(
    steps: Iterable[Step], folder: Path, styles: StyleLibrary, output: Path | None
) -> dict[str, Clip]:
    """Add the action files that the steps name in `folder` to `styles`, and return their clips.

    Raises `InputError` for an action that is unknown or cannot be played, or is the file `output`.
    """
    clips = {}
    for name in filter(None, dict.fromkeys(step.command.action for step in steps)):
        if is_file_name(name):
            if output:
                check_not_an_input(output, [folder / name])
            clips[name], styles[name] = read_action(folder / name)
        elif name in styles:
            checked_action(styles[name])
        else:
            find_action(name, styles)
    return clips


def check_styles(commands: Iterable[Command], known: Collection[str]) -> None:
    """Raise `UnknownStyleError` unless each command's style and blend are `known`."""
    for command in commands:
        for name in (command.style, command.blend):
            if name is not None and name not in known:
                raise UnknownStyleError(name, [*known])
