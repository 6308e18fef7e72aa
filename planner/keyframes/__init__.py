"""In-betweening: motion that hits sparse keyframes, or Kimodo's constraints."""

from .inbetweening import Inbetween, InbetweenOptions
from .keyframe import Keyframe, parse_keyframes
from .reading import inbetween, read_keys

__all__ = ["Inbetween", "InbetweenOptions", "Keyframe", "inbetween", "parse_keyframes", "read_keys"]
