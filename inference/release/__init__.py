"""NVIDIA's released G1 model: downloading it, and making a bundle of any of its three layouts."""

from .conversion import convert_release
from .pulling import pull_g1

__all__ = ["convert_release", "pull_g1"]
