"""Writing Matplotlib's figures."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from ...core import FormatError, StrPath, atomic_path, check_folder_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")


def check_plot_path(path: StrPath) -> None:
    """Raise `FormatError` if no plot can be written to `path`. Call it before the slow work."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise FormatError(f"Cannot plot to {path}: end its name in {', '.join(SUFFIXES)}.")
    check_folder_of(path)


def save_plot(figure: "Figure", path: StrPath) -> None:
    """Write a figure atomically, in the format of the extension."""
    with atomic_path(path) as partial, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        figure.savefig(partial, format=Path(path).suffix[1:].lower(), dpi=110)
