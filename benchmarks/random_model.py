"""A model with random weights, which costs as much to run as a trained model of its size."""

import math

import numpy as np

from ..core import StrPath
from ..inference import STAGES, Architecture, Bundle, open_model, write_bundle
from ..inference.architecture import RELEASED


def write_random_model(folder: StrPath, architecture: Architecture = RELEASED) -> Bundle:
    """Write a bundle of seeded weights, with the starter model's statistics and styles."""
    random, starter = np.random.default_rng(0), open_model("starter")

    def tensor(name: str, shape: tuple[int, ...]) -> np.ndarray:
        if ".norm" in name and name.endswith(".weight"):
            return np.ones(shape, np.float32)
        values = random.random(shape, np.float32)
        values -= 0.5
        values *= 2 / math.sqrt(math.prod(shape[1:] or shape))  # keeps activations in scale
        return values

    return write_bundle(
        folder,
        name="random",
        source="random weights",
        licence="Apache-2.0",
        architecture=architecture,
        weights={
            stage: {name: tensor(name, shape) for name, shape in architecture.shapes(stage).items()}
            for stage in STAGES
        },
        statistics=starter.statistics,
        styles=starter.styles,
    )
