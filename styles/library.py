"""The styles that a planner can choose from: a model's own, and the user's."""

from collections.abc import Iterable
from pathlib import Path

from ..core import InputError, StrPath, data_folder
from .file import SUFFIX, read_style
from .style import Style

IDLE = "idle"
"""The style in which the robot stops. Every model has it."""


class UnknownStyleError(InputError):
    """No style has this name. The message lists those that exist."""

    def __init__(self, name: str, known: list[str]) -> None:
        super().__init__(name, known)  # kept in args, so that it survives the trip between workers

    def __str__(self) -> str:
        name, known = self.args
        return f"No style {name!r:.80}. Choose from: {', '.join(sorted(known))}."


class StyleLibrary(dict[str, Style]):
    """Styles by name. A later style replaces an earlier one of the same name."""

    def __init__(self, styles: Iterable[Style]) -> None:
        super().__init__((style.name, style) for style in styles)

    def __missing__(self, name: str) -> Style:
        raise UnknownStyleError(name, list(self))


def user_styles_folder() -> Path:
    """Return the folder in which `motionserve style add` stores styles."""
    return data_folder() / "styles"


def user_styles(folder: StrPath | None = None) -> list[Style]:
    """Read the styles in `folder`, by default `user_styles_folder()`.

    Raises `InputError` if a given folder is missing, and `FormatError` for a damaged file.
    """
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"There is no folder of styles at {folder}.")
    paths = Path(folder or user_styles_folder()).glob(f"[!.]*{SUFFIX}")
    return [read_style(path) for path in sorted(paths)]
