"""In-betweening: motion that hits sparse keyframes, or Kimodo's constraints."""

from .inbetweening import Inbetween, InbetweenOptions
from .keyframe import Keyframe
from .reading import inbetween, read_keys

__all__ = ["Inbetween", "InbetweenOptions", "Keyframe", "inbetween", "read_keys"]
