"""Finding the motion files in a folder."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...core import FormatError, decode_text, describe_placeholder
from .reading import FBX_ADVICE, has_wide_rows
from .robot import sonic

SUFFIXES = (".bvh", ".htr", ".glb", ".gltf", ".vrma", ".npz", ".npy", ".csv", ".tsv")
MAX_FILES = 20_000

_UNREAD = {
    ".fbx": FBX_ADVICE,
    ".pkl": "A pickle is never loaded. Save its arrays with `np.savez`.",
    ".txt": "In a folder, a clip needs the extension of its format, such as .csv or .bvh.",
} | dict.fromkeys((".amc", ".c3d", ".dae", ".trc"), "Convert this format to BVH or GLB first.")


def clip_files(path: Path, *, without: Path | None = None) -> list[Path]:
    """List the clips in a folder and its subfolders, sorted; for a clip, list only itself.

    Hidden files are left out, and so are tables that cannot be motion, such as an index, and the
    subfolder `without`. Raises `FormatError` for a folder with no clips, or over `MAX_FILES`.
    """
    if not holds_clips(path):
        return [path]
    found = list(islice(filter(_may_be_clip, _entries(path, without)), MAX_FILES + 1))
    if len(found) > MAX_FILES:
        raise FormatError(f"{path} holds more than {MAX_FILES:,} clips, the limit.")
    if not found:
        nothing = f"{path} holds no motion files ({', '.join(SUFFIXES)})."
        raise FormatError(" ".join([nothing, *describe_skipped(path)[:1]]))
    return sorted(found)


def describe_skipped(path: Path) -> list[str]:
    """One line, with the remedy, for each kind of motion file that `clip_files` cannot read.

    A file that shares its name with a clip has been converted already, and is not counted.
    """
    names = {entry: _plain_name(entry) for entry in _entries(path)} if holds_clips(path) else {}
    converted = {name.stem for name in names.values() if name.suffix in SUFFIXES}
    kinds: dict[str, list[Path]] = {}
    for entry, name in names.items():
        if name.stem not in converted and _is_unread_motion(entry):
            kinds.setdefault(name.suffix, []).append(entry)
    lines = []
    for suffix, (first, *others) in kinds.items():
        more = f" and {len(others):,} more" if others else ""
        lines.append(f"Skipped {first.name}{more}. {_UNREAD[suffix]}")
    return lines


def _entries(path: Path, without: Path | None = None) -> Iterator[Path]:
    """Each file and each SONIC folder beneath `path`, once."""
    folders, seen = [path], {without and without.resolve()}
    while folders:
        folder = folders.pop()
        if (real := folder.resolve()) in seen or real in path.resolve().parents:
            continue  # a link leads back
        seen.add(real)
        for entry in sorted(folder.iterdir()):
            if entry.name.startswith((".", "__MACOSX")):
                continue
            if holds_clips(entry):
                folders.insert(0 if entry.is_symlink() else len(folders), entry)  # links come last
            else:
                yield entry


def holds_clips(path: Path) -> bool:
    """Whether it is a folder of clips. A SONIC folder is itself one clip."""
    return path.is_dir() and not (path / sonic.FILES[0]).is_file()


def _plain_name(path: Path) -> Path:
    return Path(path.name.lower().removesuffix(".gz"))


def _may_be_clip(path: Path) -> bool:
    if path.name.lower().endswith((".csv", ".tsv")) and path.is_file():
        return _is_table(path)
    return path.is_dir() or _plain_name(path).suffix in SUFFIXES


def _is_unread_motion(path: Path) -> bool:
    if (suffix := _plain_name(path).suffix) == ".txt":  # most are notes
        return path.is_file() and os.access(path, os.R_OK) and _is_table(path)
    return suffix in _UNREAD


def _is_table(path: Path) -> bool:
    """Whether it has rows as wide as the G1's, or is a placeholder for a file that may."""
    with path.open("rb") as file:
        start = file.read(16384)
    try:
        return bool(describe_placeholder(start)) or has_wide_rows(decode_text(start))
    except FormatError:
        return path.suffix.lower() != ".txt"  # reading it will say what is wrong
