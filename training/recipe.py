"""The settings of a training run. The defaults make the starter model. It needs no PyTorch."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..inference.architecture import (
    Architecture,
    DecoderSizes,
    PoseSizes,
    RootSizes,
    TransformerSizes,
    VqSizes,
)

STARTER_ARCHITECTURE = Architecture(
    root=RootSizes(
        transformer=TransformerSizes(width=64, heads=4, feed_forward=128),
        duration_layers=1,
        path_layers=2,
        pose_width=48,
        local_root_width=16,
        global_root_width=16,
        decoder=DecoderSizes(width=64, depth=2),
    ),
    pose=PoseSizes(
        transformer=TransformerSizes(width=128, heads=4, feed_forward=256),
        layers=3,
        code_width=2,
        frame_width=32,
        root_width=48,
        duration_width=16,
    ),
    vq=VqSizes(code_width=1, decoder=DecoderSizes(width=160, depth=3)),
)

MAIN_SHARE = 11_000 / 14_100
"""Of a run. The rest is a polish, with more commands and more weight on the arms and on slide."""
EASING_FROM = 2_600 / 3_100
"""Of the polish. From here slide counts less again, or turns on the spot would end short."""


class Recipe(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    steps: Annotated[int, Field(ge=1, le=10**8)] = 14_100
    minutes: Annotated[float, Field(gt=0, le=10**6)] | None = None
    """A budget of time, in place of `steps`."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 64
    learning_rate: Annotated[float, Field(gt=0)] = 2.5e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.02
    architecture: Architecture = STARTER_ARCHITECTURE

    def progress(self, step: int, seconds: float) -> float:
        """How much of the run is done, from 0 to 1."""
        return min(seconds / (60 * self.minutes) if self.minutes else step / self.steps, 1.0)

    def stage(self, progress: float) -> tuple[bool, float]:
        """Whether the polish has begun, and how much of that or of the main stage is done."""
        if progress < MAIN_SHARE - 1e-9:
            return False, progress / MAIN_SHARE
        return True, max(progress - MAIN_SHARE, 0.0) / (1 - MAIN_SHARE)

    def rate(self, step: int, progress: float) -> float:
        """A short warm-up, a plateau, then a fall to nothing that starts gently. The polish rises
        again to a part of the rate and falls, and so does its easing."""
        polishing, progress = self.stage(progress)
        if polishing:
            knots = [0, 0.017, EASING_FROM, EASING_FROM + 0.01, 1]
            return self.learning_rate * float(np.interp(progress, knots, [0, 0.4, 0, 0.1, 0]))
        fall = float(np.interp(progress, [0.27, 0.44, 1.0], [1.0, 0.84, 0.0]))
        return self.learning_rate * min((step + 1) / 50, fall)
