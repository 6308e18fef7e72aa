"""Annotations in a planned clip's NPZ, which `motionserve render` draws."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ...core import FormatError, StrPath, file_errors, load_bytes
from .. import g1
from .archive import Archive


@dataclass(frozen=True, eq=False)
class PlanAnnotations:
    """The start, style and target poses of each of the N plans that made a clip."""

    seconds: np.ndarray
    """[N] when each plan starts."""
    styles: list[str]
    targets: np.ndarray
    """[N, 4, 36] the qpos of the key poses that each aims at."""

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays to store, by name."""
        names = list(dict.fromkeys(self.styles))
        return {
            "plan_seconds": self.seconds,
            "plan_styles": np.array([names.index(style) for style in self.styles]),
            "plan_style_names": np.array(names),
            "plan_targets": self.targets.astype(np.float32),
        }

    @classmethod
    def read(cls, path: StrPath) -> Self | None:
        """Read them from a clip's file; None if it has none. Raises `FormatError` for damage."""
        if Path(path).suffix.lower() != ".npz":
            return None
        with file_errors(path):
            if "plan_seconds" not in (archive := Archive(load_bytes(Path(path)))):
                return None
            seconds = archive.numbers("plan_seconds", None)
            names = archive.names("plan_style_names")
            styles = archive.numbers("plan_styles", len(seconds))
            if not np.isin(styles, range(len(names))).all():
                raise FormatError("its plan_styles are not numbers of its plan_style_names.")
            targets = archive.numbers("plan_targets", len(seconds), 4, g1.QPOS_WIDTH)
            return cls(seconds, [names[int(number)] for number in styles], targets)

    def playing(self, seconds: float) -> int | None:
        """The index of the plan that plays at this time, or None before the first."""
        number = int(np.searchsorted(self.seconds, seconds + 1e-6, "right")) - 1
        return number if number >= 0 else None
