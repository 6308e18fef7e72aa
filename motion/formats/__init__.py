"""Motion files. Each format is a module with a reader and a writer."""

from .options import Note
from .reading import ClipFile, read_clip, read_clip_file, read_figure
from .writing import check_writable, write_clip

__all__ = [
    "ClipFile",
    "Note",
    "check_writable",
    "read_clip",
    "read_clip_file",
    "read_figure",
    "write_clip",
]
