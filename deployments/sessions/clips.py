"""The clips that a visitor has given a session. Each serves as a style and as an action."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...client.protocol import MAX_CLIPS
from ...core import InputError
from ...styles import Style, find_stride


@dataclass(frozen=True, eq=False)
class SessionClip:
    """A G1 clip that is stored with its session."""

    name: str
    speed: float
    """Its pace as a style, in m/s."""
    qpos: np.ndarray
    """[F, 36] float32."""

    @cached_property
    def style(self) -> Style:
        return Style.from_qpos(
            self.name, [self.qpos], speed=self.speed, stride=find_stride([self.qpos])
        )


def with_clip(clips: Sequence[SessionClip], clip: SessionClip) -> tuple[SessionClip, ...]:
    """`clips` with `clip` last, in place of one of its name. Raises as `check_room_for` does."""
    check_room_for(clip.name, [each.name for each in clips])
    return (*(each for each in clips if each.name != clip.name), clip)


def check_room_for(name: str, held: Sequence[str]) -> None:
    """Raise `InputError` if a session with the clips `held` cannot take one called `name`."""
    if name not in held and len(held) >= MAX_CLIPS:
        raise InputError(f"A session holds {MAX_CLIPS} clips. Remove one of: {', '.join(held)}.")
