"""Rotations, skeletons, clips, features and motion files."""

from ..core import AssumptionWarning, FormatError, InputError, MotionServeError
from .clip import Clip
from .formats import ClipFile, Note, check_writable, read_clip, read_clip_file, write_clip
from .skeleton import Skeleton

__all__ = [
    "AssumptionWarning",
    "Clip",
    "ClipFile",
    "FormatError",
    "InputError",
    "MotionServeError",
    "Note",
    "Skeleton",
    "check_writable",
    "read_clip",
    "read_clip_file",
    "write_clip",
]
