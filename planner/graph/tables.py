"""The two tables that people write for graphs: labels of clips, and the points of a path."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from ...core import FormatError, StrPath, file_errors, parse_number, read_small_text
from ...core.table import read_rows
from ...core.text import is_number
from ...styles import checked_name


@dataclass(frozen=True)
class LabelRow:
    """One row of a table of labels: a clip, its label, and optionally a range of its frames."""

    file: str
    label: str
    start: int | None = None
    end: int | None = None

    def matches(self, path: Path) -> bool:
        """Whether the row names this clip. It may leave out folders and extensions."""
        wanted = PurePosixPath(self.file.replace("\\", "/").lower()).parts
        *folders, name = (part.lower() for part in path.absolute().parts[-len(wanted) :])
        stem = Path(name.removesuffix(".gz")).stem
        return tuple(folders) == wanted[:-1] and wanted[-1] in (
            name,
            name.removesuffix(".gz"),
            stem,
        )


def as_label(text: str) -> str:
    """`Slow Walk` as `slow_walk`. Raises `InputError` if no valid label results."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return checked_name(re.sub(r"[^\w-]+", "_", plain.lower()).strip("_-"))


def read_labels(path: StrPath) -> list[LabelRow]:
    """Read the columns `file` and `label`, and optionally the frames `start` and `end`.

    Raises `FormatError`, naming the line, for a bad row.
    """
    with file_errors(path):
        rows = list(read_rows(read_small_text(Path(path))))
        for skipped, (_, header) in enumerate(rows[:20], start=1):  # noqa: B007
            if columns := _label_columns([name.lower() for name in header]):
                break
        else:
            raise FormatError("it needs a header with the columns file and label.")
        table = []
        for line, cells in rows[skipped:]:
            file, label, *ends = (cells[n] if 0 <= n < len(cells) else "" for n in columns)
            if not (file and label):
                raise FormatError(f"line {line} needs both a file and a label.")
            bounds = [parse_number(end, line) if end else None for end in ends]
            if any(bound and bound % 1 for bound in bounds):
                raise FormatError(f"line {line}: start and end are whole numbers of frames.")
            table.append(
                LabelRow(file, as_label(label), *(b if b is None else int(b) for b in bounds))
            )
        if not table:
            raise FormatError("it has a header and no rows.")
        return table


def _label_columns(names: list[str]) -> list[int] | None:
    def find(*patterns: str) -> int:
        for pattern in patterns:
            found = [n for n, name in enumerate(names) if re.fullmatch(pattern, name)]
            if len(found) > 1:
                raise FormatError(f"both {names[found[0]]!r:.40} and {names[found[1]]!r:.40} fit.")
            if found:
                return found[0]
        return -1

    file = find("file", r"file.?name|clip|name|path")
    label = find("label", "style", "(label|category).*")
    return [file, label, find("start"), find("end")] if min(file, label) >= 0 else None


def read_path(path: StrPath) -> np.ndarray:
    """Read ground points [N, 2] from the columns x and z, in metres. Raises `FormatError`."""
    with file_errors(path):
        columns, width, points = None, 2, []
        for line, cells in read_rows(read_small_text(Path(path))):
            names = [re.sub(r"\W*(\bm\b)?\W*$", "", cell.lower()) for cell in cells]
            filled = [cell for cell in cells if cell]
            if not points and not any(map(is_number, filled)):
                if {"x", "z"} <= set(names):
                    columns = [names.index("x"), names.index("z")]
                elif "x" in names:
                    raise FormatError(f"line {line}: the ground's axes are x and z; +Y is up.")
                continue
            if columns is None and len(filled) != width:
                raise FormatError(
                    f"line {line} has {len(filled)} cells. Give two, x and z, or name the columns."
                )
            if columns is not None and len(cells) <= max(columns):
                raise FormatError(f"line {line} is cut short.")
            picked = filled if columns is None else [cells[column] for column in columns]
            points.append([parse_number(cell, line) for cell in picked])
        if len(points) < 2:
            raise FormatError("a path needs at least two rows of x and z.")
        return np.array(points)
