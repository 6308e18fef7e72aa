"""The settings of a training run, by default for a model like the starter. It needs no PyTorch."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ..inference import Architecture, DecoderSizes, PoseSizes, RootSizes, TransformerSizes, VqSizes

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


class Recipe(BaseModel):
    """The hyperparameters of a run. A checkpoint resumes only under an equal recipe."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    steps: Annotated[int, Field(ge=1, le=10**8)] = 13_000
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

    def rate(self, step: int, progress: float) -> float:
        """Return the learning rate: a short warm-up, a plateau, then a decay to zero."""
        fall = float(np.interp(progress, [0.25, 0.4, 1.0], [1.0, 0.8, 0.0]))
        return self.learning_rate * min((step + 1) / 50, fall)
