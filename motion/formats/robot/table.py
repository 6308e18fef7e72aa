"""A table of numbers, as programs and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np

from ... import g1
from ...errors import FormatError
from ..rows import (
    COMMENT,
    check_row_count,
    delimiter_of,
    is_number,
    line_number,
    numbered_lines,
    read_rows,
)

CLOCK = re.compile("t|time.*|stamp|seconds?")
"""The name of a column of times."""

_MAX_TITLE_LINES = 100
_NOT_FINITE = re.compile("[-+]?(nan|inf)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    names: list[str] | None
    """The header's cells in lower case, if there is a header."""
    values: np.ndarray
    """[rows, columns]."""
    text: bytes
    """The rows with spaces between the cells, each on the line that it has in the file."""

    def line_of(self, row: int) -> int:
        rows = re.finditer(rb"(?m)^[ \t]*[-+.,\d]", self.text)
        return line_number(self.text, next(islice(rows, row, None)).start())


def read_table(text: bytes) -> Table:
    """Commas, semicolons, tabs, bars or spaces separate the cells. Titles, comments and empty rows
    are skipped, as are named columns of text. Decimal commas and quotes are understood."""
    above: list[str] = []
    for line, content, end in islice(numbered_lines(text), _MAX_TITLE_LINES):  # noqa: B007
        delimiter = delimiter_of(content, 2)
        cells = _cells(content, delimiter)
        filled = [cell for cell in cells if cell]
        numbers = sum(is_number(cell) or bool(_NOT_FINITE.match(cell)) for cell in filled)
        counting = filled == [str(n) for n in range(len(filled))]  # pandas' default header
        numeric = numbers >= min(8, max(3, 0.8 * len(filled)))
        if numeric and not counting and not COMMENT.match(content.encode()):
            break
        if filled and not counting:
            above.append(content)
    else:
        raise FormatError("it has no rows of numbers.")
    start = text.rfind(b"\n", 0, end) + 1
    check_row_count(text, len(g1.SKELETON), start)
    headers = [_cells(content.lstrip("#% "), delimiter) for content in above]
    body = _without_text_columns(text[start:], delimiter, headers, cells)
    body = b"\n" * (line - 1) + _spaced(body, delimiter)

    # A first row that is short must not set the width for the rest.
    rows = (COMMENT.sub(b"", row.encode()) for _, row, _ in islice(numbered_lines(body), 9))
    widths = [width for row in rows if (width := len(row.split()))]
    width = Counter(widths).most_common(1)[0][0] if widths else 0
    if width == 0:
        raise FormatError("it has no rows of numbers.")
    names = next((cells for cells in headers if sum(map(bool, cells)) >= max(3, width - 1)), None)
    if names is not None:
        names = [name[:100].lower() for name in names if name]
        names = [""] * (width - len(names)) + names  # an index column has no name
        width = len(names)
    clocks = [column for column, name in enumerate(names or ()) if CLOCK.fullmatch(name)]
    return Table(names, read_rows(body, width, len(g1.SKELETON), clocks=clocks), body)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _without_text_columns(
    body: bytes, delimiter: str, headers: list[list[str]], first_row: list[str]
) -> bytes:
    """The rows without each named column that holds no number, whose name leaves its header too."""
    header = max(headers, key=lambda cells: sum(map(bool, cells)), default=[])
    if len(header) < len(first_row):
        return body
    columns = {
        column
        for column, (name, cell) in enumerate(zip_longest(header, first_row, fillvalue=""))
        if name and not is_number(cell) and not _NOT_FINITE.fullmatch(cell)
    }
    if not columns:
        return body
    rows = io.BytesIO()
    for line in io.BytesIO(body):
        cells = _cells(line.decode("utf-8", "replace").strip(" \r\n"), delimiter)
        if any(is_number(cells[column]) for column in columns if column < len(cells)):
            return body
        kept = (f'"{cell}"' for column, cell in enumerate(cells) if column not in columns)
        is_row = cells and not COMMENT.match(line)
        rows.write(f"{delimiter.join(kept)}\n".encode() if is_row else line)
    header[:] = [name for column, name in enumerate(header) if column not in columns]
    return rows.getvalue()


def _spaced(body: bytes, delimiter: str) -> bytes:
    """The same lines with spaces between the cells."""
    mark = delimiter.encode()
    if delimiter == "," and b'"' in body:
        # Outside quotes a comma separates, and inside them it is a decimal comma.
        parts = body.split(b'"')
        parts[::2] = [part.replace(b",", b" ") for part in parts[::2]]
        return b" ".join(parts)
    return body.translate(bytes.maketrans(mark + b'"', b"  "))
