"""Data sets of planned motion: `make_dataset("walks", 1000, seed=0, dialect="mjlab")`."""

from .folder import DatasetReport, make_dataset
from .generation import BATCH
from .settings import DatasetSettings, StepWeights, read_dataset_settings

__all__ = [
    "BATCH",
    "DatasetReport",
    "DatasetSettings",
    "StepWeights",
    "make_dataset",
    "read_dataset_settings",
]
