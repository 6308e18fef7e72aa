"""Styles: the key poses that give a plan its character."""

from .builtin import builtin_styles
from .file import read_style, write_style
from .library import IDLE, StyleLibrary, UnknownStyleError, user_styles
from .style import DEFAULT_DURATIONS, DURATIONS, KEY_FRAMES, MAX_SPEED, Style, checked_name

__all__ = [
    "DEFAULT_DURATIONS",
    "DURATIONS",
    "IDLE",
    "KEY_FRAMES",
    "MAX_SPEED",
    "Style",
    "StyleLibrary",
    "UnknownStyleError",
    "builtin_styles",
    "checked_name",
    "read_style",
    "user_styles",
    "write_style",
]
