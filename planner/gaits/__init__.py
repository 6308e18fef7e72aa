"""Gaits: playing a style's own stride along any path, with its planted limbs held."""

from .blending import cycle_for, style_of
from .cycle import Cycle, cycle_of
from .steering import is_at_rest, is_on_the_floor, next_gait_step

__all__ = [
    "Cycle",
    "cycle_for",
    "cycle_of",
    "is_at_rest",
    "is_on_the_floor",
    "next_gait_step",
    "style_of",
]
