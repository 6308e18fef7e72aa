"""Choosing among the animations of a file that has several."""

from collections.abc import Callable, Sequence

from ...core import FormatError, Remedy
from .options import AnimationInfo, ReadContext

_MAX_LISTED = 100


class AnimationChoiceError(FormatError):
    """A file has several animations, and none was chosen."""

    animations: tuple[AnimationInfo, ...] = ()
    """Those to choose from."""
    humanoid: bool = True
    """If false, no choice would give a clip that can be retargeted without pairs."""


def choose_animation(
    animations: Sequence[AnimationInfo],
    reading: ReadContext,
    *,
    default: int | None,
    is_humanoid: Callable[[], bool],
) -> int:
    """The index of the caller's choice, the file's `default`, or the only animation that moves.

    Raises `AnimationChoiceError` if there is none of these, and `FormatError` for an unknown name.
    """
    reading.animations = tuple(animations)
    if not animations:
        raise FormatError(
            "it has no animation. Export it again with animations included, or retarget a motion "
            "onto it as a character."
        )
    names = [each.name for each in animations]
    if (wanted := reading.option("animation")) is not None:
        indices = [str(index) for index in range(len(names))]
        lowered = [name.lower() for name in names]
        for key, keys in (wanted, names), (str(wanted), indices), (str(wanted).lower(), lowered):
            if key in keys:
                return keys.index(key)
        raise FormatError(
            f"it has no animation {wanted!r:.60}. Choose from: {_listed(animations)}."
        )
    if len(animations) == 1:
        return 0

    offered = [each for each in animations if each.moves] or animations
    if default is None and len(offered) > 1:
        humanoid = is_humanoid()
        doubt = "" if humanoid else "is not a humanoid, so it cannot be retargeted, and it "
        error = AnimationChoiceError(
            f"it {doubt}has {len(offered)} animations: {_listed(offered)}.",
            remedy=Remedy("animation", "Choose one with {flag}.", tuple(a.name for a in offered)),
        )
        error.animations, error.humanoid = tuple(offered), humanoid
        raise error
    index = names.index(offered[0].name) if default is None else default
    reason = "the only one that moves" if default is None else "the one that was added last"
    message = f"of its {len(names)} animations, read {names[index][:60]!r}, {reason}"
    reading.note(message, "animation", names[index])
    return index


def _listed(animations: Sequence[AnimationInfo]) -> str:
    more = ", ..." if animations[_MAX_LISTED:] else ""
    return ", ".join(map(str, animations[:_MAX_LISTED])) + more
