"""Downloading NVIDIA's released G1 model, meshes and a tracking policy; converting a release."""

from .conversion import convert_release
from .meshes import pull_meshes
from .policy import pull_policy
from .pull import pull_g1

__all__ = ["convert_release", "pull_g1", "pull_meshes", "pull_policy"]
