"""Motion files. Each format is a module with a reader and a writer."""

from .animations import AnimationChoiceError
from .folder import clip_files
from .limits import check_size
from .options import AnimationInfo, Note, warn_about
from .plan_annotations import PlanAnnotations
from .reading import ClipFile, list_animations, read_clip, read_clip_file, read_figure
from .writing import check_writable, output_fps, write_clip

__all__ = [
    "AnimationChoiceError",
    "AnimationInfo",
    "ClipFile",
    "Note",
    "PlanAnnotations",
    "check_size",
    "check_writable",
    "clip_files",
    "list_animations",
    "output_fps",
    "read_clip",
    "read_clip_file",
    "read_figure",
    "warn_about",
    "write_clip",
]
