"""The styles that a trained model comes with."""

import numpy as np

from ..styles import IDLE, Style
from ..styles.builtin import builtin_styles
from ..styles.style import KEY_FRAMES
from .body import posture_of, to_qpos
from .footsteps import Orders, Walkers
from .gait import Gait

JOG = "jog"


def styles_in(gait: Gait) -> list[Style]:
    """The built-in styles. The everyday ones and the jog carry themselves as the captures do."""
    styles = builtin_styles()
    idle = next(style.qpos for style in styles if style.name == IDLE)

    def carried(style: Style) -> Style:
        everyday = gait.walking if np.array_equal(style.qpos, idle) else None
        if (carriage := gait.running if style.name == JOG else everyday) is None:
            return style
        posture = posture_of(style.qpos[:1].astype(np.float64))
        posture[:, 1:] = carriage
        qpos = standing(posture, gait).repeat(KEY_FRAMES, 0)
        details = {name: getattr(style, name) for name in ("durations", "key", "description")}
        return Style.from_qpos(style.name, [qpos], speed=style.speed, **details)

    return [carried(style) for style in styles]


def standing(postures: np.ndarray, gait: Gait) -> np.ndarray:
    """The qpos [B, 36] of walkers at rest in `postures` [B, 19]."""
    return to_qpos(Walkers(gait, postures).advance(Orders.to_stand(postures, 2.0)), gait)
