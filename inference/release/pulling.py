"""Bringing the released model into the user's cache."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import get_args

import filelock

from ...motion import InputError
from ...motion.files import sha256_of
from ...motion.folders import CACHE_VARIABLE
from ..architecture import STAGES
from ..bundle import MANIFEST, Bundle, ModelError, Origin, write_bundle
from ..models import g1_folder
from . import published
from .conversion import convert_files, style_paths
from .download import DownloadError, bytes_held, download
from .finding import ReleaseFiles
from .progress import megabytes, progress_of, say
from .published import HubDistribution, HubLayout
from .released_styles import read_styles
from .safetensors_layout import map_tensors

SOURCES: tuple[HubLayout, ...] = get_args(HubLayout)
"""In the order in which they are tried."""


def pull_g1(source: HubLayout | None = None, *, refresh: bool = True) -> Bundle:
    """The released model, downloaded from `source`, or the first source that has it, if need be.

    With `refresh`, a model that is in the cache is verified, replaced if it is damaged or not from
    `source`, and given the released styles if it lacks them. Progress goes to standard error.
    """
    if source not in (None, *SOURCES):
        raise InputError(f"No source {source!r:.80}. Choose from: {', '.join(SOURCES)}.")
    folder = g1_folder()
    try:
        with _locked(folder):
            if refresh or not (folder / MANIFEST).is_file():
                _refresh(folder, source)
            return Bundle(folder)
    except OSError as error:
        raise ModelError(
            f"Cannot write in {folder.parent}: {error.strerror or error}. "
            f"{CACHE_VARIABLE} chooses another place."
        ) from error


def _refresh(folder: Path, source: HubLayout | None) -> None:
    # Everything unfinished lies in here, so that the next run finds what a killed one leaves.
    scratch = folder.with_name(f".{folder.name}.partial")
    building = scratch / "bundle"
    shutil.rmtree(building, ignore_errors=True)
    building.mkdir(parents=True)

    held = _sound_bundle(folder)
    origin = held and held.manifest.origin
    if held is None or (source is not None and (origin is None or origin.layout != source)):
        files = _download_networks(SOURCES if source is None else (source,), scratch)
        files = replace(files, mbstyles=_download_styles(scratch))
        say("Writing the bundle.")
        for note in convert_files(files, building / "new").notes:
            say(note)
    elif origin and origin.published_weights and not origin.published_styles:
        if mbstyles := _download_styles(scratch):
            _restyle(held, origin, ReleaseFiles(scratch, "gguf", {}, mbstyles=mbstyles), building)
        else:
            say("The model keeps the styles that it has.")

    if (building / "new").is_dir():
        if folder.exists():
            folder.rename(building / "old")
        (building / "new").rename(folder)
    shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when its holder ends, and each of the holder's waits is limited."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        say(f"Waiting for another process that is getting the model {folder.name}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _sound_bundle(folder: Path) -> Bundle | None:
    if not folder.exists():
        return None
    try:
        bundle = Bundle(folder)
        bundle.verify()
    except ModelError:
        say(f"The model in {folder} is damaged, and will be replaced.")
        return None
    return bundle


def _download_networks(layouts: tuple[HubLayout, ...], scratch: Path) -> ReleaseFiles:
    reasons: dict[str, str] = {}
    for layout in layouts:
        source: HubDistribution = getattr(published.G1, layout)
        files, folder = source.files.values(), scratch / layout
        total, held = sum(file.size for file in files), bytes_held(files, folder)
        _check_space(scratch, 2 * total - held)
        say(
            f"Downloading MotionBricks G1 ({megabytes(total)}) from {source.repository} on "
            f"Hugging Face. Its licence is the {source.licence}."
        )
        if held > total / 100:
            say(f"Resuming after {megabytes(held)}.")
        try:
            with progress_of(source.repository, total) as report:
                download(source, files, folder, report)
        except DownloadError as error:
            reasons[source.repository] = str(error)
            if layout != layouts[-1]:
                say(f"{source.repository}: {error}. Trying the next source.")
            continue
        parts = {part: folder / file.path for part, file in source.files.items()}
        return ReleaseFiles(scratch, layout, parts)

    why = "; ".join(f"from {repository}, {reason}" for repository, reason in reasons.items())
    if len(distinct := set(reasons.values())) == 1:
        why = distinct.pop()
    raise ModelError(
        f"Cannot download g1: {why}. Run `motionserve model pull g1` to resume, or "
        "`motionserve model convert` on files that you have."
    )


def _download_styles(scratch: Path) -> dict[str, Path]:
    """All of the released styles, or none."""
    source, styles = published.G1.gguf, published.G1.styles
    say(
        f"Downloading the {len(styles)} styles from {source.repository}. "
        f"Their licence is the {source.licence}."
    )
    try:
        download(source, [style.file for style in styles.values()], scratch)
    except DownloadError as error:
        say(f"Cannot download the styles: {error}. `motionserve model pull g1` tries again.")
        return {}
    return {name: scratch / style.file.path for name, style in styles.items()}


def _restyle(bundle: Bundle, origin: Origin, styles: ReleaseFiles, building: Path) -> None:
    """Write `bundle` again with the released styles."""
    hashes = {part: sha256_of(path) for part, path in style_paths(styles).items()}
    write_bundle(
        building / "new",
        name=bundle.manifest.name,
        source=bundle.manifest.source,
        licence=bundle.manifest.licence,
        architecture=bundle.architecture,
        weights={stage: map_tensors(bundle.folder / f"{stage}.safetensors") for stage in STAGES},
        statistics=bundle.statistics,
        styles=read_styles(styles),
        origin=origin.model_copy(update={"published_styles": True, "files": origin.files | hashes}),
    )


def _check_space(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ModelError(
            f"Getting g1 needs {megabytes(needed)} in {folder.parent} for a while, and "
            f"{megabytes(free)} are free. Make room, or set {CACHE_VARIABLE} to another folder."
        )
