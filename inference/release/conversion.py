"""Converting a release's files to a bundle."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...core import StrPath, sha256_of
from ..architecture import STAGES
from ..bundle import Bundle, ModelError, Origin, check_new_or_empty, check_tensors, write_bundle
from . import checkpoint_layout, gguf_layout, published, safetensors_layout
from .integrity import check_manifests, check_plausible
from .locate import ReleaseFiles, find_release
from .released_styles import read_styles, with_builtin_styles

_READERS = {
    "safetensors": safetensors_layout.read,
    "gguf": gguf_layout.read,
    "checkpoint": checkpoint_layout.read,
}


class ConversionResult(NamedTuple):
    """The new bundle, and notes for the user."""

    bundle: Bundle
    notes: list[str]
    """What the user should know: weights or styles that are not the published ones."""


def convert_release(source: StrPath, output: StrPath) -> ConversionResult:
    """Write the release in the folder `source` as a bundle in `output`, atomically.

    Raises `ModelError` or `FormatError` if the files are missing, damaged or a mixed set, or if
    `output` is not new or empty.
    """
    check_new_or_empty(output)
    return convert_files(find_release(source), Path(output).resolve())


def convert_files(files: ReleaseFiles, output: Path) -> ConversionResult:
    """Like `convert_release`, for files that are already located."""
    release = published.G1
    distribution = release.distribution(files.layout)
    # Opening comes before hashing, because a reader can say better what is wrong with a file.
    weights, statistics = _READERS[files.layout](files)
    styles, styles_note = with_builtin_styles(read_styles(files))

    paths = files.parts | style_paths(files)
    hashes = {part: sha256_of(path) for part, path in paths.items()}
    listed = check_manifests(files.folder, {paths[part]: hashes[part] for part in paths})
    changed = [part for part in files.parts if hashes[part] != distribution.files[part].sha256]
    published_styles = has_published_styles(hashes)
    for part, path in paths.items():
        if path.suffix == ".ckpt" and hashes[part] != release.checkpoint.files[part].sha256:
            checkpoint_layout.check_checksums(path)
    for stage in STAGES:
        shapes = release.architecture.shapes(stage)
        check_tensors(weights[stage], shapes, str(files.parts[stage]))
        if stage in changed and files.parts[stage] not in listed:
            check_plausible(weights[stage], files.parts[stage])
    _check_consistent(files, changed)

    notes = [styles_note] if styles_note else []
    if changed:
        name, source = output.name, f"Retrained MotionBricks weights ({files.layout})"
        licence = (
            f"Their owner's terms and, for what derives from NVIDIA's, the {distribution.licence}"
        )
        notes.insert(
            0,
            f"These are not the published weights: the hashes of {', '.join(changed)} differ. "
            "That is as it should be if they were retrained; if not, fetch them again.",
        )
    else:
        name, source = "g1", f"NVIDIA MotionBricks G1 ({files.layout})"
        licence = distribution.licence
    bundle = write_bundle(
        output,
        name=name,
        source=source,
        licence=licence,
        architecture=release.architecture,
        weights=weights,
        statistics=statistics,
        styles=styles,
        origin=Origin(
            layout=files.layout,
            published_weights=not changed,
            published_styles=published_styles,
            files=hashes,
        ),
    )
    return ConversionResult(bundle, notes)


def style_paths(files: ReleaseFiles) -> dict[str, Path]:
    """Return the files that hold styles, by their key in `Origin.files`."""
    if files.clips is not None:
        return {"clips": files.clips}
    return {f"styles/{name}": path for name, path in files.mbstyles.items()}


def has_published_styles(hashes: Mapping[str, str]) -> bool:
    """Tell whether `hashes`, keyed as `Origin.files`, cover all the released styles."""
    release = published.G1
    return hashes.get("clips") == release.checkpoint.files["clips"].sha256 or all(
        hashes.get(f"styles/{name}") == style.file.sha256 for name, style in release.styles.items()
    )


def _check_consistent(files: ReleaseFiles, changed: list[str]) -> None:
    """Refuse a published network beside changed files that it was trained with.

    The root or pose network can be retrained alone, but every network depends on the statistics,
    and the pose network on the VQ decoder.
    """
    statistics = [part for part in changed if part not in STAGES]
    kept = [stage for stage in STAGES if stage not in changed]
    if statistics and kept:
        part, stage = statistics[0], kept[0]
    elif "vq" in changed and "pose" in kept:
        part, stage = "vq", "pose"
    else:
        return
    raise ModelError(
        f"This is a mixed set: the {stage} network is the published one, but {files.parts[part]} "
        "is not the file that it was trained with. Fetch that file again."
    )
