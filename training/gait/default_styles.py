"""The styles that a trained model comes with."""

import numpy as np

from ...styles import IDLE, KEY_FRAMES, Style, builtin_styles
from .footsteps import Walkers, WalkerTargets
from .parameters import Gait
from .whole_body import posture_of, to_qpos

JOG = "jog"


def styles_for_gait(gait: Gait) -> list[Style]:
    """Return the built-in styles. The plain ones and the jog get the captures' trunk and arms."""
    styles = builtin_styles()
    idle = next(style.qpos for style in styles if style.name == IDLE)

    def adapted(style: Style) -> Style:
        everyday = gait.walking if np.array_equal(style.qpos, idle) else None
        if (upper_body := gait.running if style.name == JOG else everyday) is None:
            return style
        posture = posture_of(style.qpos[:1].astype(np.float64))
        posture[:, 1:] = upper_body
        qpos = standing_qpos(posture, gait).repeat(KEY_FRAMES, 0)
        details = {name: getattr(style, name) for name in ("durations", "key", "description")}
        return Style.from_qpos(style.name, [qpos], speed=style.speed, **details)

    return [adapted(style) for style in styles]


def standing_qpos(postures: np.ndarray, gait: Gait) -> np.ndarray:
    """The qpos [B, 36] of walkers at rest in `postures` [B, 19]."""
    return to_qpos(Walkers(gait, postures).advance(WalkerTargets.to_stand(postures, 2.0)), gait)
