"""Finding the motion files in a folder."""

from pathlib import Path

from ..errors import FormatError
from ..files import stand_in
from .reading import has_wide_rows
from .robot import sonic
from .source import plain_text

SUFFIXES = (".bvh", ".htr", ".glb", ".gltf", ".npz", ".npy", ".csv", ".tsv")
MAX_FILES = 20_000


def clip_files(path: Path) -> list[Path]:
    """A clip itself, or in order those in a folder and its folders. Hidden files are left out,
    and so are tables that cannot be motion, such as an index."""
    if not path.is_dir() or _is_sonic(path):
        return [path]
    found, folders, seen = [], [path], set()
    while folders:
        folder = folders.pop()
        if (real := folder.resolve()) in seen or real in path.resolve().parents:
            continue  # a link leads back
        seen.add(real)
        for entry in sorted(folder.iterdir()):
            if entry.name.startswith((".", "__MACOSX")):
                continue
            if entry.is_dir() and not _is_sonic(entry):
                folders.insert(0 if entry.is_symlink() else len(folders), entry)  # links come last
            elif entry.is_dir() or _may_be_clip(entry):
                found.append(entry)
            if len(found) > MAX_FILES:
                raise FormatError(f"{path} holds more than {MAX_FILES:,} clips, the limit.")
    if not found:
        raise FormatError(f"{path} holds no motion files ({', '.join(SUFFIXES)}).")
    return sorted(found)


def _is_sonic(folder: Path) -> bool:
    return (folder / sonic.FILES[0]).is_file()


def _may_be_clip(path: Path) -> bool:
    name = path.name.lower()
    if not name.endswith((".csv", ".tsv")) or not path.is_file():
        return name.removesuffix(".gz").endswith(SUFFIXES)
    with path.open("rb") as file:
        start = file.read(16384)
    return bool(stand_in(start)) or has_wide_rows(plain_text(start))
