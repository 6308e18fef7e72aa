"""Downloading NVIDIA's released G1 model and Unitree's meshes, and converting a release."""

from .conversion import convert_release
from .meshes import pull_meshes
from .pull import pull_g1

__all__ = ["convert_release", "pull_g1", "pull_meshes"]
