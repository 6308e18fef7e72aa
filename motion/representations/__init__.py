"""Motion as feature vectors: Kimodo's, TMR's and MotionBricks', behind one interface."""

from .base import Decoded, Representation
from .constraint_file import read_constraints
from .constraints import Constraint
from .kimodo import KimodoRepresentation
from .motionbricks import MotionBricksRepresentation
from .tmr import TmrRepresentation

__all__ = [
    "Constraint",
    "Decoded",
    "KimodoRepresentation",
    "MotionBricksRepresentation",
    "Representation",
    "TmrRepresentation",
    "read_constraints",
]
