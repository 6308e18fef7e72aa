"""The clips that a visitor has given a session. Each serves as a style and as an action."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...client.messages import MAX_CLIPS
from ...motion import InputError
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


def check_room_for(name: str, held: Sequence[str]) -> None:
    if name not in held and len(held) >= MAX_CLIPS:
        raise InputError(
            f"A session holds {MAX_CLIPS} clips. Send this one under the name of another to "
            f"replace that: {', '.join(held)}."
        )
