"""Rotations, directions, ground vectors and curves, as plain functions over any leading axes."""

from .curves import smoothstep
from .ground import on_ground, unit

__all__ = ["on_ground", "smoothstep", "unit"]
