"""Gaits: playing a style's own stride along any path, with its planted limbs held."""

from .blending import cycle_for, style_of
from .cycle import Cycle, cycle_of
from .steering import Strides, is_at_rest, is_on_the_floor, next_gait_step, play_strides

__all__ = [
    "Cycle",
    "Strides",
    "cycle_for",
    "cycle_of",
    "is_at_rest",
    "is_on_the_floor",
    "next_gait_step",
    "play_strides",
    "style_of",
]
