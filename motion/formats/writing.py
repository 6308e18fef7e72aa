"""Writing any motion file. The extension picks the format, and `dialect` a variant of it."""

import gzip
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Unpack, cast

from ...core import FormatError, StrPath, atomic_path, check_folder_of, file_reader
from .. import edit, g1, physics, vrm
from ..clip import Clip
from ..shapes.prism import Prism
from ..skeletons import named_skeleton
from . import bvh, htr, kimodo, limits, native, rig, smpl
from .options import (
    DEFAULT_FPS,
    Note,
    WriteContext,
    WriteOptions,
    check_options,
    rate_in_name,
    warn_about,
)
from .reading import FBX_ADVICE
from .robot import csv_file, sonic, tracking

if TYPE_CHECKING:
    from .glb.character import Character
    from .plan_annotations import PlanAnnotations


@dataclass(frozen=True)
class _Format:
    write: Callable[[Clip, BinaryIO, WriteContext], None] | None
    """None for SONIC, which is a folder."""
    rigged: bool = False
    """Whether editors show its rest pose."""
    text: bool = False
    only_g1: bool = False
    fixed_joints: bool = False
    fps: float | None = None
    """The rate that its readers assume, if it stores none."""
    fixed_fps: bool = False
    """Whether it can have no other rate."""
    named_fps: bool = False
    """Whether a file name such as dance_60hz.csv gives its rate."""
    human: str | None = None
    """The name of the human skeleton that it holds, if it holds no other."""

    def lacks(self, clip: Clip) -> str | None:
        """The name of that skeleton, unless the clip has it. Any VRM's bone map will do."""
        if self.human == vrm.SKELETON.name:
            fits = clip.skeleton.labels.bones.keys() >= set(vrm.REQUIRED_BONES)
        else:
            fits = self.human is None or clip.skeleton.matches(named_skeleton(self.human))
        return None if fits else self.human


def _write_glb(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    from .glb import writer  # pydantic is slow to import

    (writer.write_kimodo if writing.options.get("dialect") else writer.write)(clip, file, writing)


def _write_vrm(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    from .glb import vrm_writer

    vrm_writer.write(clip, file, writing)


_VRM = _Format(_write_vrm, fixed_joints=True, human=vrm.SKELETON.name)
_SMPL = _Format(smpl.write, fixed_joints=True, human=smpl.SKELETON.name)
_CSV = _Format(
    csv_file.write, text=True, only_g1=True, fixed_joints=True, fps=DEFAULT_FPS, named_fps=True
)
_TRACKING = _Format(tracking.write, only_g1=True, fixed_joints=True, fps=tracking.FPS)
_SONIC = _Format(None, only_g1=True, fixed_joints=True, fps=sonic.FPS, fixed_fps=True)
_FORMATS: dict[str, dict[str | None, _Format]] = {
    ".bvh": {None: _Format(bvh.write, rigged=True, text=True)},
    ".htr": {None: _Format(htr.write, rigged=True, text=True)},
    ".glb": {
        None: _Format(_write_glb, rigged=True),
        "kimodo": _Format(
            _write_glb, only_g1=True, fixed_joints=True, fps=kimodo.FPS, fixed_fps=True
        ),
    },
    ".vrm": {None: _VRM},
    ".vrma": {None: _VRM},
    ".npz": {
        None: _Format(native.write),
        "kimodo": _Format(kimodo.write, fixed_joints=True, fps=kimodo.FPS),
        "mjlab": _TRACKING,
        "beyondmimic": _TRACKING,
        **dict.fromkeys(smpl.DIALECTS, _SMPL),
    },
    ".csv": dict.fromkeys([None, "mujoco", "kimodo", "unitree", "beyondmimic", "mjlab"], _CSV)
    | {"bones-seed": replace(_CSV, fps=csv_file.BONES_SEED_FPS)},
}


def check_writable(path: StrPath, **options: Unpack[WriteOptions]) -> None:
    """Raise the `FormatError` or `InputError` that `write_clip` would for this path and options."""
    output_fps(path, **options)


def output_fps(path: StrPath, **options: Unpack[WriteOptions]) -> float | None:
    """The rate that `write_clip` will write, or None if it keeps the clip's own.

    That is `fps` if given, then the rate in a CSV's name, then the one that the format's readers
    assume. Raises as `check_writable` does.
    """
    check_options(options, WriteOptions)
    check_folder_of(path)
    with file_reader.file_errors(path, "write"):
        kind = _format_of(Path(path), options)
        given, named = options.get("fps"), kind.named_fps and rate_in_name(Path(path))
        if given and named and abs(given - named) > 0.05:
            raise FormatError(f"its name tells readers {named:g} FPS, not {given:g}. Change one.")
    return given or named or kind.fps


def needed_skeleton(clip: Clip, path: StrPath, **options: Unpack[WriteOptions]) -> str | None:
    """The skeleton, "vrm" or "smplx22", to which the format needs the clip retargeted, if any.

    Raises as `check_writable` does.
    """
    with file_reader.file_errors(path, "write"):
        return _format_of(Path(path), options).lacks(clip)


def write_clip(
    clip: Clip,
    path: StrPath,
    *,
    character: "Character | None" = None,
    plans: "PlanAnnotations | None" = None,
    keep_rest: bool = False,
    **options: Unpack[WriteOptions],
) -> tuple[Note, ...]:
    """Write a clip in the format that the extension names, whole or not at all.

    A GLB or VRM carries the `character`, if the clip is on one, in place of a plain body.
    Our NPZ also stores a planned clip's `plans`. With `keep_rest`, a rest pose that is no upright
    figure stays as it is, so that the rotations fit the rig that it came from.

    Returns notes on what had to change, and issues each as an `AssumptionWarning`. Raises
    `FormatError` if the format cannot hold the clip, and `InputError` for a bad option.
    """
    fps = output_fps(path, **options) or clip.fps
    writing = WriteContext(Path(path), options, extras=plans.arrays() if plans else {})
    with file_reader.file_errors(path, "write"):
        kind = _format_of(writing.path, options)
        is_avatar = writing.path.suffix.lower() == ".vrm"
        if character is not None and is_avatar and not character.is_avatar:
            raise FormatError("the character is not a VRM. Write a .glb of it, or a .vrma.")
        if character is not None and (is_avatar or kind is _FORMATS[".glb"][None]):
            kind = _Format(character.write)
        kind = replace(kind, rigged=False) if keep_rest else kind
        clip = _prepared(clip, kind, fps, writing)
    with atomic_path(path) as partial, file_reader.file_errors(path, "write"):
        if kind.write is None:
            sonic.write(clip, partial, writing)
        else:
            with _opened(partial) as file:
                kind.write(clip, file, writing)
                if file.tell() > file_reader.MAX_BYTES:
                    writing.note(
                        f"it is over the {file_reader.MAX_BYTES >> 20:,} MiB that can be read"
                    )
    warn_about(writing.path, writing.notes)
    return tuple(writing.notes)


def write_group(
    clips: Mapping[str, Clip],
    path: StrPath,
    *,
    characters: "Mapping[str, Character | None]",
    props: Mapping[str, Prism],
    **options: Unpack[WriteOptions],
) -> None:
    """Write a GLB in which all `clips` play together among `props`, whole or not at all.

    A clip that has one of `characters` is shown by it. Raises as `write_clip` does.
    """
    from .glb.merging import MergedGlb

    writing, merged = WriteContext(Path(path), options), MergedGlb(Path(path).stem)
    with file_reader.file_errors(path, "write"):
        for name, clip in clips.items():
            character, data = characters.get(name), io.BytesIO()
            kind = _Format(character.write) if character else _FORMATS[".glb"][None]
            assert kind.write is not None
            kind.write(
                _prepared(clip, kind, options.get("fps") or clip.fps, writing), data, writing
            )
            merged.add_figure(name, data.getvalue())
    for name, prism in props.items():
        merged.add_prop(name, prism)
    with atomic_path(path) as partial, partial.open("wb") as file:
        merged.builder.save(file)
    warn_about(writing.path, list(dict.fromkeys(writing.notes)))


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with path.open("w+b") as file:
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

    if path.suffix.lower() == ".gz" and not kind.text:
        raise FormatError("only BVH, HTR and CSV are gzipped. Leave out .gz.")
    if options.get("in_place") and kind.fixed_joints:
        raise FormatError("this format has no root track for --in-place. Write GLB, BVH or HTR.")
    if options.get("output_unit") is not None and suffix not in (".bvh", ".htr"):
        raise FormatError("--output-unit is for BVH and HTR; this format has a unit of its own.")
    if kind.fixed_fps and options.get("fps") not in (None, kind.fps):
        raise FormatError(f"--dialect {dialect} is always {kind.fps:g} FPS. Leave out --fps.")
    return kind


def _prepared(clip: Clip, kind: _Format, fps: float, writing: WriteContext) -> Clip:
    options = writing.options
    if (kind.only_g1 or options.get("keep_limits")) and not clip.skeleton.matches(g1.SKELETON):
        needs = "this format holds" if kind.only_g1 else "--keep-limits knows"
        raise FormatError(
            f"{needs} only the G1's joints, and the clip has another skeleton, "
            f"of {len(clip.skeleton)} joints. Retarget it with --to g1, or write BVH, HTR, "
            "GLB or NPZ."
        )
    if needed := kind.lacks(clip):
        raise FormatError(
            f"this format holds another skeleton. Write `retarget(clip, {needed!r})`."
        )
    if not limits.MIN_FPS <= fps <= limits.MAX_FPS:
        raise FormatError(f"{fps:g} FPS is outside {limits.MIN_FPS:g} to {limits.MAX_FPS:g}.")
    limits.check_size(edit.resampled_length(clip, fps), len(clip.skeleton))
    rig.depth_first(clip.skeleton.parents.tolist())
    named = kind.named_fps and rate_in_name(writing.path)
    if fps != clip.fps and options.get("fps") is None:
        whose = "its name's" if named else "the format's"
        writing.note(f"resampled from {clip.fps:g} FPS to {whose} {fps:g}")
    elif kind.fps not in (None, fps) and not named:
        advice = f". A name that ends in _{fps:g}fps.csv tells ours" if kind.named_fps else ""
        writing.note(f"it has {fps:g} FPS, and the format's readers assume {kind.fps:g}{advice}")
    clip = edit.resampled(clip, min(fps, clip.fps))  # edit at the lower rate, to save memory
    if options.get("keep_limits"):
        clip = edit.within_limits(clip)
    if kind.rigged or options.get("in_place"):
        upright = edit.with_upright_rest(clip)
        if upright is not clip:
            writing.note("the rest pose was not an upright figure; it is now, and no joint moved")
        clip = upright
    if options.get("in_place"):
        clip = edit.with_root_track(clip)
    return physics.resampled_clear(clip, fps)
