"""Motion files. Each format is a module with a reader and a writer."""

from .animations import AnimationChoiceError
from .batch import Outcome, batch_suffix, convert_folder
from .folder import clip_files, holds_clips
from .limits import check_size
from .options import AnimationInfo, Dialect, Note, WriteOptions, warn_about
from .plan_annotations import PlanAnnotations
from .reading import ClipFile, list_animations, read_clip, read_clip_file, read_figure, read_meshes
from .writing import check_writable, needed_skeleton, output_fps, write_clip, write_group

__all__ = [
    "AnimationChoiceError",
    "AnimationInfo",
    "ClipFile",
    "Dialect",
    "Note",
    "Outcome",
    "PlanAnnotations",
    "WriteOptions",
    "batch_suffix",
    "check_size",
    "check_writable",
    "clip_files",
    "convert_folder",
    "holds_clips",
    "list_animations",
    "needed_skeleton",
    "output_fps",
    "read_clip",
    "read_clip_file",
    "read_figure",
    "read_meshes",
    "warn_about",
    "write_clip",
    "write_group",
]
