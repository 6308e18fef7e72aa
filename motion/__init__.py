"""Rotations, skeletons, clips, features and motion files."""

from .clip import Clip
from .errors import FormatError, InputError, MotionServeError
from .skeleton import Skeleton

__all__ = ["Clip", "FormatError", "InputError", "MotionServeError", "Skeleton"]
