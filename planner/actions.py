"""Actions: clips that a command plays once. They are kept as styles."""

from ..core import InputError
from ..motion import Clip
from ..motion.features import FPS
from ..styles import Style
from ..styles.authoring import author_style

MAX_ACTION_SECONDS = 60


def action_of(clip: Clip) -> Style:
    """A G1 clip as what a command's `action` names. Raises `InputError` for another skeleton."""
    return author_style("action", [clip], speed=0.0, posture=True).style


def checked_action(style: Style, seconds: float = MAX_ACTION_SECONDS) -> Style:
    """`style`, if it is one clip of at most `seconds`. Raises `InputError` otherwise."""
    if len(style.clip_starts) > 1:
        raise InputError(f"{style.name!r} is made of several clips, and an action is one.")
    if len(style) > seconds * FPS:
        raise InputError(
            f"An action lasts at most {seconds:g} s; {style.name!r} lasts {len(style) / FPS:.1f}."
        )
    return style
