"""The clips that a visitor has given a session. Each serves as a style and as an action."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...styles import Style


@dataclass(frozen=True, eq=False)
class OwnClip:
    name: str
    speed: float
    qpos: np.ndarray
    """[F, 36] float32."""

    @cached_property
    def style(self) -> Style:
        return Style.from_qpos(self.name, [self.qpos], speed=self.speed)
