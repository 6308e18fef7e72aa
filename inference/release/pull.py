"""Downloading the released model, converting it, and keeping it up to date in the cache."""

import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from rich.filesize import decimal

from ...core import CACHE_VARIABLE, FormatError, sha256_of
from ..architecture import STAGES
from ..bundle import MANIFEST, Bundle, ModelError, Origin, write_bundle
from . import published
from .conversion import convert_files, style_paths
from .download import DownloadError, download, download_lock
from .locate import ReleaseFiles
from .progress import announce, byte_progress
from .published import HubDistribution, HubLayout, PublishedFile
from .released_styles import read_styles
from .safetensors_layout import map_tensors

SOURCES: tuple[HubLayout, ...] = get_args(HubLayout)
"""In the order in which they are tried."""


def pull_g1(folder: Path, source: HubLayout | None = None, *, refresh: bool = True) -> Bundle:
    """Download the released model into `folder`, from `source` or the first source that has it.

    With `refresh`, a model that is already there is verified, replaced if it is damaged or not from
    `source`, and given the released styles if it lacks them. Progress goes to standard error.
    Raises `ModelError` if no source delivers, or `folder` cannot be written.
    """
    with download_lock(folder):
        if refresh or not (folder / MANIFEST).is_file():
            _refresh(folder, source)
        return Bundle(folder)


def _refresh(folder: Path, source: HubLayout | None) -> None:
    # Everything unfinished lies in here, so that the next run finds what a killed one leaves.
    scratch = folder.with_name(f".{folder.name}.partial")
    building = scratch / "bundle"
    shutil.rmtree(building, ignore_errors=True)
    building.mkdir(parents=True)

    held = _verified_bundle(folder)
    origin = held and held.manifest.origin
    if held is None or (source is not None and (origin is None or origin.layout != source)):
        _build_from_first_source(
            SOURCES if source is None else (source,), scratch, building / "new"
        )
    elif origin and origin.published_weights and not origin.published_styles:
        if mbstyles := _download_styles(scratch):
            _replace_styles(held, origin, mbstyles, building / "new")
        else:
            announce("The model keeps the styles that it has.")

    if (building / "new").is_dir():
        if folder.exists():
            folder.rename(building / "old")
        (building / "new").rename(folder)
    shutil.rmtree(scratch, ignore_errors=True)


def _verified_bundle(folder: Path) -> Bundle | None:
    if not folder.exists():
        return None
    try:
        bundle = Bundle(folder)
        bundle.verify()
    except ModelError:
        announce(f"The model in {folder} is damaged, and will be replaced.")
        return None
    return bundle


def _build_from_first_source(layouts: tuple[HubLayout, ...], scratch: Path, output: Path) -> None:
    """Write a bundle to `output`, from the first source whose files arrive and convert."""
    reasons: dict[str, str] = {}
    for layout in layouts:
        source: HubDistribution = getattr(published.G1, layout)
        files = None
        try:
            files = _download_networks(source, layout, scratch)
            files = replace(files, mbstyles=_download_styles(scratch))
            announce("Writing the bundle.")
            notes = convert_files(files, output).notes
        except (FormatError, ModelError) as error:
            is_conversion = files is not None and not isinstance(error.__cause__, OSError)
            if not (is_conversion or isinstance(error, DownloadError)):
                raise  # the fault is this machine's, such as a full disk
            reasons[source.repository] = reason = str(error).removesuffix(".")
            if layout != layouts[-1]:
                announce(f"{source.repository}: {reason}. Trying the next source.")
            continue
        for note in notes:
            announce(note)
        return

    why = "; ".join(f"from {repository}, {reason}" for repository, reason in reasons.items())
    if len(distinct := set(reasons.values())) == 1:
        why = distinct.pop()
    raise ModelError(
        f"Cannot download g1: {why}. Run `motionserve model pull g1` to resume, or "
        "`motionserve model convert` on files that you have."
    )


def _download_networks(source: HubDistribution, layout: HubLayout, scratch: Path) -> ReleaseFiles:
    files, folder = source.files.values(), scratch / layout
    total = sum(file.size for file in files)
    held = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    _check_space(scratch, 2 * total - held)
    announce(
        f"Downloading MotionBricks G1 ({decimal(total)}) from {source.repository} on "
        f"Hugging Face. Its licence is the {source.licence}."
    )
    if held > total / 100:
        announce(f"Resuming after {decimal(held)}.")
    with byte_progress(source.repository, total) as report:
        _download_from_hub(source, files, folder, report)
    parts = {part: folder / file.path for part, file in source.files.items()}
    return ReleaseFiles(scratch, layout, parts)


def _download_styles(scratch: Path) -> dict[str, Path]:
    """Download all the released styles. Returns none if any fails."""
    source, styles = published.G1.gguf, published.G1.styles
    announce(
        f"Downloading the {len(styles)} styles from {source.repository}. "
        f"Their licence is the {source.licence}."
    )
    try:
        _download_from_hub(source, [style.file for style in styles.values()], scratch)
    except DownloadError as error:
        announce(f"Cannot download the styles: {error}. `motionserve model pull g1` tries again.")
        return {}
    return {name: scratch / style.file.path for name, style in styles.items()}


def _download_from_hub(
    source: HubDistribution,
    files: Iterable[PublishedFile],
    folder: Path,
    progress: Callable[[int], None] = lambda done: None,
) -> None:
    import huggingface_hub as hub

    mirror = os.environ.get("HF_ENDPOINT", "").rstrip("/") or None
    token = None if hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else hub.get_token()
    url_of = partial(hub.hf_hub_url, revision=source.revision, endpoint=mirror)
    done = 0

    def report(held: int) -> None:
        progress(done + held)

    for file in files:
        url = url_of(source.repository, file.path)
        download(url, folder / file.path, file.sha256, file.size, token=token, progress=report)
        done += file.size
        progress(done)


def _replace_styles(bundle: Bundle, origin: Origin, paths: dict[str, Path], output: Path) -> None:
    """Write `bundle` again to `output`, with the styles in the `.mbstyle` files `paths`."""
    styles = ReleaseFiles(output, "gguf", {}, mbstyles=paths)
    hashes = {part: sha256_of(path) for part, path in style_paths(styles).items()}
    write_bundle(
        output,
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
            f"Getting g1 needs {decimal(needed)} in {folder.parent} for a while, and "
            f"{decimal(free)} are free. Make room, or set {CACHE_VARIABLE} to another folder."
        )
