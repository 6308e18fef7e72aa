"""Writing any motion file. The extension picks the format, and `dialect` a variant of it."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Unpack, cast

from .. import editing, g1
from ..clip import Clip
from ..errors import FormatError, InputError
from ..files import StrPath, atomic_path
from . import bvh, htr, kimodo, limits, native, rig
from .options import Note, WriteOptions, Writing, check_options
from .reading import FBX_ADVICE
from .robot import csv_file, sonic

if TYPE_CHECKING:
    from .glb.character import Character
    from .plan_notes import PlanNotes


@dataclass(frozen=True)
class _Format:
    write: Callable[[Clip, BinaryIO, Writing], None] | None
    """None for SONIC, which is a folder."""
    rigged: bool = False
    """Whether editors show its rest pose."""
    text: bool = False
    only_g1: bool = False
    fixed_joints: bool = False
    fps: float | None = None
    """The only rate that it can have."""


def _write_glb(clip: Clip, file: BinaryIO, writing: Writing) -> None:
    from .glb import writer  # pydantic is slow to import

    (writer.write_kimodo if writing.options.get("dialect") else writer.write)(clip, file, writing)


_CSV = _Format(csv_file.write, text=True, only_g1=True, fixed_joints=True)
_SONIC = _Format(None, only_g1=True, fixed_joints=True, fps=sonic.FPS)
_FORMATS: dict[str, dict[str | None, _Format]] = {
    ".bvh": {None: _Format(bvh.write, rigged=True, text=True)},
    ".htr": {None: _Format(htr.write, rigged=True, text=True)},
    ".glb": {
        None: _Format(_write_glb, rigged=True),
        "kimodo": _Format(_write_glb, only_g1=True, fixed_joints=True, fps=kimodo.FPS),
    },
    ".npz": {None: _Format(native.write), "kimodo": _Format(kimodo.write, fixed_joints=True)},
    ".csv": dict.fromkeys([None, "mujoco", "kimodo", "unitree", "beyondmimic", "bones-seed"], _CSV),
}


def check_writable(path: StrPath, **options: Unpack[WriteOptions]) -> None:
    """Refuse, before any work is done, a path or options that `write_clip` would refuse."""
    check_options(options, WriteOptions)
    with _naming(path):
        _format_of(Path(path), options)


def write_clip(
    clip: Clip,
    path: StrPath,
    *,
    character: "Character | None" = None,
    plans: "PlanNotes | None" = None,
    keep_rest: bool = False,
    **options: Unpack[WriteOptions],
) -> tuple[Note, ...]:
    """Write a clip in the format that the extension names. Returns notes on what had to change.

    A GLB carries the `character`, if the clip was retargeted onto one, in place of a plain body.
    Our NPZ carries the notes on a planned clip's `plans`. With `keep_rest`, a rest pose that is no
    upright figure stays as it is, so that the rotations fit the rig that it came from.
    """
    check_options(options, WriteOptions)
    writing = Writing(Path(path), options, extras=plans.arrays() if plans else {})
    with _naming(path):
        kind = _format_of(writing.path, options)
        if character is not None and kind is _FORMATS[".glb"][None]:
            kind = _Format(character.write)
        kind = replace(kind, rigged=False) if keep_rest else kind
        clip = _prepared(clip, kind, writing)
    with atomic_path(path) as partial, _naming(path):
        if kind.write is None:
            sonic.write(clip, partial, writing)
            return tuple(writing.notes)
        with _opened(partial) as file:
            kind.write(clip, file, writing)
            if file.tell() > limits.MAX_BYTES:
                writing.note(f"it is over the {limits.MAX_BYTES >> 20:,} MiB that can be read back")
    return tuple(writing.notes)


@contextmanager
def _naming(path: StrPath) -> Iterator[None]:
    try:
        yield
    except (FormatError, InputError) as error:
        raise FormatError(f"Cannot write {path}: {error}") from None


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        # With no name or time in the header, the same clip gives the same bytes.
        with gzip.GzipFile("", "wb", 4, file, mtime=0) as packed:
            yield cast(BinaryIO, packed)


def _format_of(path: Path, options: WriteOptions) -> _Format:
    suffix, dialect = Path(path.name.lower().removesuffix(".gz")).suffix, options.get("dialect")
    if suffix == ".fbx":
        raise FormatError(FBX_ADVICE)
    if dialect == "sonic":
        if suffix in _FORMATS:
            raise FormatError(f"a SONIC motion is a folder. Give a name without {suffix}.")
        if path.exists() and (not path.is_dir() or any(path.iterdir()) or not path.name):
            raise FormatError("it already exists, and a SONIC motion needs a folder of its own.")
        kind = _SONIC
    elif suffix not in _FORMATS:
        raise FormatError(
            f"end its name with one of {', '.join(_FORMATS)}, or give --dialect sonic for a folder."
        )
    elif dialect not in _FORMATS[suffix]:
        suited = [each for each, dialects in _FORMATS.items() if dialect in dialects]
        raise FormatError(f"--dialect {dialect} is for {' or '.join(suited)}, not {suffix}.")
    elif path.is_dir():
        raise FormatError("it is a folder.")
    else:
        kind = _FORMATS[suffix][dialect]

    if not path.parent.is_dir():
        raise FormatError(f"there is no folder {path.parent}.")
    if path.suffix.lower() == ".gz" and not kind.text:
        raise FormatError("only BVH, HTR and CSV are gzipped. Leave out .gz.")
    if options.get("in_place") and kind.fixed_joints:
        raise FormatError("this format has no root track for --in-place. Write GLB, BVH or HTR.")
    if options.get("output_unit") is not None and suffix not in (".bvh", ".htr"):
        raise FormatError("--output-unit is for BVH and HTR; this format has a unit of its own.")
    if kind.fps and options.get("fps") not in (None, kind.fps):
        raise FormatError(f"--dialect {dialect} is always {kind.fps:g} FPS. Leave out --fps.")
    return kind


def _prepared(clip: Clip, kind: _Format, writing: Writing) -> Clip:
    options = writing.options
    if (kind.only_g1 or options.get("keep_limits")) and not clip.skeleton.matches(g1.SKELETON):
        needs = "this format holds" if kind.only_g1 else "--keep-limits knows"
        raise FormatError(
            f"{needs} only the G1's joints, and the clip has another skeleton, "
            f"of {len(clip.skeleton)} joints. Retarget it with --to g1, or write BVH, HTR, "
            "GLB or NPZ."
        )
    fps = kind.fps or options.get("fps") or clip.fps
    if not limits.MIN_FPS <= fps <= limits.MAX_FPS:
        raise FormatError(f"{fps:g} FPS is outside {limits.MIN_FPS:g} to {limits.MAX_FPS:g}.")
    limits.check_size(editing.resampled_length(clip, fps), len(clip.skeleton))
    rig.depth_first(clip.skeleton.parents.tolist())
    if fps != clip.fps and options.get("fps") is None:
        writing.note(f"resampled from {clip.fps:g} FPS to the format's {fps:g}")
    clip = editing.resampled(clip, fps)
    if options.get("keep_limits"):
        clip = editing.within_limits(clip)
    if kind.rigged or options.get("in_place"):
        upright = editing.with_upright_rest(clip)
        if upright is not clip:
            writing.note("the rest pose was not an upright figure; it is now, and no joint moved")
        clip = upright
    return editing.with_root_track(clip) if options.get("in_place") else clip
