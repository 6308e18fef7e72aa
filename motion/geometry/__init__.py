"""Rotations, directions, ground vectors and curves, as plain functions over any leading axes."""

from .curves import smoothstep
from .ground import heading_to_xz, on_ground, unit

__all__ = ["heading_to_xz", "on_ground", "smoothstep", "unit"]
