"""Styles: the key poses that give a plan its character."""

from .file import read_style, write_style
from .library import IDLE, StyleLibrary, UnknownStyleError, user_styles
from .style import Style

__all__ = [
    "IDLE",
    "Style",
    "StyleLibrary",
    "UnknownStyleError",
    "read_style",
    "user_styles",
    "write_style",
]
