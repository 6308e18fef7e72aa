"""Per-column statistics that normalise features."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Statistics:
    mean: np.ndarray
    std: np.ndarray

    @property
    def scale(self) -> np.ndarray:
        """The divisor. It is never zero, although some columns never vary."""
        return np.sqrt(self.std**2 + 1e-5)

    def __getitem__(self, columns: np.ndarray | slice) -> Self:
        return type(self)(self.mean[columns], self.std[columns])

    def normalize(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.scale

    def denormalize(self, features: np.ndarray) -> np.ndarray:
        return features * self.scale + self.mean
