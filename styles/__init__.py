"""Styles: the key poses and the strides that give a plan its character."""

from .builtin import builtin_styles, lying_down, plain_stride
from .file import read_style, write_style
from .library import IDLE, StyleLibrary, UnknownStyleError, user_styles
from .stride import Stride, pelvis_yaw, turned_on_the_spot
from .stride_search import find_stride
from .style import DEFAULT_DURATIONS, DURATIONS, KEY_FRAMES, MAX_SPEED, Style, checked_name

__all__ = [
    "DEFAULT_DURATIONS",
    "DURATIONS",
    "IDLE",
    "KEY_FRAMES",
    "MAX_SPEED",
    "Stride",
    "Style",
    "StyleLibrary",
    "UnknownStyleError",
    "builtin_styles",
    "checked_name",
    "find_stride",
    "lying_down",
    "pelvis_yaw",
    "plain_stride",
    "read_style",
    "turned_on_the_spot",
    "user_styles",
    "write_style",
]
