"""The flags of every command that reads or writes a clip.

A command takes them as one parameter each, which `with_clip_flags` spreads into options:

    @app.command()
    @with_clip_flags
    def convert(source: Path, output: Path, reading: ReadFlags, writing: WriteFlags) -> None:
        writing.check(output)
        writing.write(reading.read(source), output)
"""

import functools
import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core import InputError
from ..motion import Clip, ClipFile, check_writable, read_clip, read_clip_file, write_clip
from ..motion.formats import Note, needed_skeleton, output_fps, warn_about
from ..motion.formats.folder import describe_skipped
from ..motion.formats.options import ReadOptions, check_options
from .output import check_not_an_input, note, on_assumption
from .retargeting import Target
from .text import printable

if TYPE_CHECKING:
    from ..motion.formats import PlanAnnotations

_MAX_NAMES = 5


def _option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


@dataclass(frozen=True)
class ReadFlags:
    """The flags for `ReadOptions`."""

    unit: Annotated[
        str | None,
        _option("--unit", "UNIT", "The input's unit: m, dm, cm, mm, in, ft, cmu, or in metres."),
    ] = None
    up: Annotated[
        str | None, _option("--up", "AXIS", "The input's up axis: x, y, z, -x, -y or -z.")
    ] = None
    quaternion_order: Annotated[
        str | None, _option("--quaternion-order", "ORDER", "Of a G1 table: wxyz or xyzw.")
    ] = None
    joint_order: Annotated[
        str | None,
        _option(
            "--joint-order",
            "ORDER",
            "Of a G1 table: mujoco or isaaclab; with 23 joints, 23dof or locked-wrists.",
        ),
    ] = None
    source_fps: Annotated[
        float | None,
        _option("--source-fps", "FPS", "The input's frame rate, where it is missing or wrong."),
    ] = None
    animation: Annotated[
        str | None, _option("--animation", "NAME", "Which animation of a GLB: a name or an index.")
    ] = None
    allow_truncated: Annotated[
        bool, typer.Option("--allow-truncated", help="Read what there is of a cut-off file.")
    ] = False

    @property
    def settings(self) -> str:
        """The flags that were given, to tell one way of reading from another."""
        return " ".join(f"{name}={x}" for name, x in asdict(self).items() if x)

    def check(self) -> None:
        """Refuse a bad flag before any file is read."""
        check_options(ReadOptions(**asdict(self)), ReadOptions)

    def read_file(self, path: Path) -> ClipFile:
        """Read a clip and its notes, without printing them."""
        return read_clip_file(path, **asdict(self))

    def read(self, path: Path) -> Clip:
        """Read, with an `AssumptionWarning` for each note, which the command prints."""
        return read_clip(path, **asdict(self))


@dataclass(frozen=True)
class WriteFlags:
    """The flags for `WriteOptions`."""

    fps: Annotated[
        float | None,
        _option(
            "--fps",
            "FPS",
            "Resample to this rate. Default: the rate in a CSV's name, then the dialect's, "
            "then the clip's.",
        ),
    ] = None
    dialect: Annotated[
        str | None,
        _option(
            "--dialect",
            "NAME",
            "For .csv: mujoco (default), unitree, beyondmimic or bones-seed. "
            "For .npz: mjlab, beyondmimic, kimodo, amass, smplh or smpl. "
            "For .glb: kimodo. For a folder: sonic.",
        ),
    ] = None
    output_unit: Annotated[
        str | None, _option("--output-unit", "UNIT", "Of a BVH or HTR output; cm by default.")
    ] = None
    keep_limits: Annotated[
        bool, typer.Option("--keep-limits", help="Clamp the G1's hinges to their ranges.")
    ] = False
    in_place: Annotated[
        bool,
        typer.Option("--in-place", help="Put root motion on a track of its own, for game engines."),
    ] = False

    def check(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        """Refuse a bad path or flag before any work is done."""
        check_writable(path, **asdict(self))
        check_not_an_input(path, inputs)

    def write(
        self,
        clip: Clip,
        path: Path,
        target: Target | None = None,
        plans: "PlanAnnotations | None" = None,
    ) -> None:
        """Write a clip, which may be on `target`, and print what had to be changed."""
        character, own = (target.character, target.file is not None) if target else (None, False)
        if needed := needed_skeleton(clip, path, **asdict(self)):
            clip = Target.open(needed).retarget(clip, quiet=True)
        write_clip(clip, path, character=character, plans=plans, keep_rest=own, **asdict(self))
        if path.name.lower().endswith((".csv", ".csv.gz")):
            fps = self.output_fps(path)
            warn_about(
                path, [Note(f"a CSV stores no rate, so give its reader --input_fps {fps:g}")]
            )

    def output_fps(self, path: Path) -> float | None:
        """The rate that `path` will have, or None if it keeps the clip's own."""
        return output_fps(path, **asdict(self))


def frame_range(text: str, fps: float | None = None) -> tuple[int | None, int | None]:
    """The frames at the ends of a `--frames` value, or with `fps` of a `--seconds` value.

    A time stands for the first frame at or after it. Raises `InputError` for other text.
    """

    def frame(part: str) -> int:
        return math.ceil(float(part) * fps - 1e-6) if fps else int(part)

    try:
        start, end = (frame(part) if part.strip() else None for part in text.split(":"))
    except (ValueError, OverflowError):
        flag, examples = ("--seconds", "1.5:4 or 2:") if fps else ("--frames", "30:90 or 30:")
        raise InputError(f"{flag} takes START:END, such as {examples}, not {text!r:.40}.") from None
    return start, end


@contextmanager
def summarise_notes(sources: Iterable[Path]) -> Iterator[None]:
    """Collect the notes on many clips, and after the block print one line for each kind.

    It also names the motion files in the folders `sources` that cannot be read.
    """
    kinds: dict[str, list[str]] = {}

    def collect(message: str) -> None:
        # Notes are of one kind if they differ only in figures other than a rate.
        kind = re.sub(r"-?\d[\d.,]*+(?! FPS)", "", message.split(": ", 1)[-1])
        kinds.setdefault(kind, []).append(message)

    with on_assumption(collect):
        yield
    for first, *others in kinds.values():
        names = ", ".join(other.partition(": ")[0] for other in others[:_MAX_NAMES])
        names += ", ..." if others[_MAX_NAMES:] else ""
        note(f"{first}; likewise for {len(others):,} more: {names}" if others else first)
    for source in sources:
        for line in describe_skipped(source):
            note(printable(line))


def with_clip_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `ReadFlags` and `WriteFlags` parameters with one option a field."""
    parameters = inspect.signature(command, eval_str=True).parameters.values()
    groups = {p.name: p.annotation for p in parameters if p.annotation in (ReadFlags, WriteFlags)}
    spread = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if p.name not in groups]
    for group in groups.values():
        spread += [
            p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(group).parameters.values()
        ]

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    gathered.__dict__["__signature__"] = inspect.Signature(spread)
    gathered.__annotations__ = {p.name: p.annotation for p in spread}
    return gathered
