"""`motionserve convert`."""

import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from ...core import AssumptionWarning, InputError, sha256_of
from ...motion import Clip, Note
from ...motion.edit import find_loop, resampled, resampled_length, trimmed
from ...motion.formats import (
    AnimationChoiceError,
    batch_suffix,
    check_size,
    clip_files,
    convert_folder,
    holds_clips,
    list_animations,
    needed_skeleton,
    warn_about,
)
from ...motion.formats.folder import SUFFIXES
from ...motion.retarget import lock_feet_with_report
from ..batch_options import Address, Format, WorkerCount, counting_clips, open_workers
from ..clip_options import ReadFlags, WriteFlags, frame_range, summarise_notes, with_clip_flags
from ..output import note
from ..retargeting import PairsFile, Target, To
from ..text import printable

_CLIPS_PER_WORKER = 4  # fewer are not worth starting a process for


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(convert)


@with_clip_flags
def convert(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="IN", help="A motion file in any format that is read, or a folder of them."
        ),
    ],
    output: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help="A file, such as .bvh, .csv, .glb or .npz; or a folder."
        ),
    ],
    reading: ReadFlags,
    writing: WriteFlags,
    frames: Annotated[
        str | None,
        typer.Option(metavar="START:END", help="Keep these frames, from 0 and without END."),
    ] = None,
    seconds: Annotated[
        str | None, typer.Option(metavar="START:END", help="Keep this stretch of time.")
    ] = None,
    to: To = None,
    pairs: PairsFile = None,
    foot_lock: Annotated[
        bool | None, typer.Option(help="Keep planted feet still. By default, only with --to.")
    ] = None,
    loop: Annotated[
        bool, typer.Option("--loop", help="Keep the best cycle, closed without a seam.")
    ] = False,
    format: Format = None,
    workers: WorkerCount = None,
    address: Address = None,
) -> None:
    """Convert a motion file to the format that OUT's extension names.

    A folder of clips, or a GLB's several animations, are converted into the folder OUT. A file
    that fails does not stop the rest, and a second run does only what is left or has changed.
    """
    if frames is not None and seconds is not None:
        raise InputError("Give --frames or --seconds, not both.")
    reading.check()  # a mistake shows once, and not for each file
    frame_range(frames or ":")
    frame_range(seconds or ":", 1.0)
    if not source.exists() and not source.suffix:
        raise InputError(f"There is no file or folder {source}.")
    conversion = _Conversion(reading, writing, frames, seconds, foot_lock, loop)
    if holds_clips(source) or _is_for_all(source, output, reading):
        suffix = batch_suffix(format, **asdict(writing))
        files = [Path(name) for name in (to, pairs) if name and Path(name).is_file()]
        settings = " ".join([repr(conversion), str(to), *map(sha256_of, files)])
        conversion = replace(conversion, target=Target.optional(to, pairs), in_batch=True)
        return _convert_many(source, output, suffix, conversion, settings, workers, address)
    for name, value in {"format": format, "workers": workers, "address": address}.items():
        if value is not None:
            raise InputError(f"--{name} is for a folder of clips, or a file's several animations.")
    writing.check(output, inputs=[source, Path(to or source)])
    try:
        clip = replace(conversion, target=Target.optional(to, pairs))(source, None, output)
    except AnimationChoiceError as error:
        raise InputError(f"{error} A folder as OUT takes them all.") from None
    note(f"Wrote {output}: {clip.seconds:.2f} s of {len(clip.skeleton)} joints.")


@dataclass(frozen=True)
class _Conversion:
    """What the flags ask to be done to each clip."""

    reading: ReadFlags
    writing: WriteFlags
    frames: str | None
    seconds: str | None
    foot_lock: bool | None
    loop: bool
    target: Target | None = None
    in_batch: bool = False
    """Then the paired joints are not printed, and a clip may end before the range does."""

    def __call__(self, source: Path, animation: str | None, output: Path) -> Clip:
        reading = replace(self.reading, animation=animation) if animation else self.reading
        clip, target = reading.read(source), self.target
        span = self.seconds or self.frames or ":"
        start, end = frame_range(span, clip.fps if self.seconds else None)
        clip = trimmed(clip, start, end and min(end, len(clip)) if self.in_batch else end)
        if target is None and (needed := needed_skeleton(clip, output, **asdict(self.writing))):
            target = Target.open(needed)
        clip = target.own(clip, source) if target else clip
        if target is not None and not clip.skeleton.matches(target.figure.skeleton):
            clip = target.retarget(clip, foot_lock=self.foot_lock is not False, quiet=self.in_batch)
        elif self.foot_lock:
            locked = lock_feet_with_report(clip)
            warn_about(source, locked.notes)
            clip = locked.clip
        if self.loop:
            if fps := self.writing.output_fps(output):
                check_size(resampled_length(clip, fps), len(clip.skeleton))
                clip = resampled(clip, fps)  # first, so that the cycle is a whole number of frames
            cycle = find_loop(clip)
            warn_about(source, [Note(str(cycle))])
            clip = cycle.clip
        self.writing.write(clip, output, target)
        return clip


def _is_for_all(source: Path, output: Path, reading: ReadFlags) -> bool:
    """Whether `output` is a folder, and `source` has several animations to put in it."""
    if reading.animation is not None or (output.suffix and not output.is_dir()):
        return False
    return sum(each.moves for each in list_animations(source)) > 1


def _convert_many(
    source: Path,
    folder: Path,
    suffix: str,
    conversion: _Conversion,
    settings: str,
    workers: int | None,
    address: str | None,
) -> None:
    if folder.suffix.lower() in SUFFIXES and not folder.is_dir():
        raise InputError(f"{folder} would be a folder. Name one, and give the files' --format.")
    clips = len(clip_files(source) if holds_clips(source) else list_animations(source))
    written = skipped = failed = 0
    with (
        summarise_notes([source]),
        open_workers(workers, address, most=clips // _CLIPS_PER_WORKER) as running,
        counting_clips() as show,
    ):
        for outcome in convert_folder(
            source, folder, suffix, conversion, settings=settings, workers=running, progress=show
        ):
            for message in outcome.notes:
                warnings.warn(message, AssumptionWarning, stacklevel=1)
            if outcome.error:
                name = f"{outcome.source}{f' ({outcome.animation})' if outcome.animation else ''}"
                note(printable(f"Failed on {name}: {outcome.error}"))
            failed, skipped = failed + bool(outcome.error), skipped + outcome.skipped
            written += not (outcome.error or outcome.skipped)
    rest = f"; {skipped:,} were there already" * bool(skipped) + f"; {failed:,} failed" * bool(
        failed
    )
    note(f"Wrote {written:,} clips to {folder}{rest}.")
    if failed:
        raise typer.Exit(1)
