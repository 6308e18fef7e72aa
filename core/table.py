"""Reading CSV and its relatives, as programs and spreadsheets save them.

Commas, semicolons, tabs, bars or spaces separate the cells. Quotes, decimal commas, titles,
comments and blank rows are understood.
"""

import csv
import math
import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from .errors import FormatError
from .text import COMMENT, MAX_NUMBER, count_rows, is_number, numbered_lines, parse_number, to_float

MAX_CELLS = 100_000_000
MAX_TITLE_LINES = 100

Row = tuple[int, list[str]]
"""A line's number and its cells."""

_MISSING = re.compile(r"([-+]?nan|null|none|#?n/?a)?", re.IGNORECASE)
_TWO_ROWS = re.compile(r'([-+.,;|"eE\d \t]{1,999999})\n([-+.,;|"eE\d \t]{1,999999})')


@dataclass
class Column:
    """One column of a `Table`. It remembers the cells that an error message would name."""

    name: str
    """In lower case; empty if the header gives none."""
    first_gap: tuple[int, str] | None = None
    """The line and text of the first cell that is no number."""
    first_word: tuple[int, str] | None = None
    """The same, among those that are not empty, NaN, null or N/A either."""


@dataclass(frozen=True, eq=False)
class Table:
    """A table that consists mostly of numbers."""

    columns: list[Column]
    values: np.ndarray
    """[rows, columns], with NaN for each cell that is no number."""
    lines: list[int]
    """Each row's line in the file."""
    first_empty_row: int | None
    """The line of the first row of empty cells between others. Such rows are left out."""

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self.columns]

    def numbers(
        self, columns: Sequence[int], *, allow_missing: bool = False, largest: float = MAX_NUMBER
    ) -> np.ndarray:
        """The values [rows, len(columns)]; with `allow_missing`, NaN where a cell is empty or NaN.

        Raises `FormatError`, naming the line, for any other word or a number beyond `largest`.
        """
        chosen = [self.columns[column] for column in columns]
        cells = [each.first_word if allow_missing else each.first_gap for each in chosen]
        values = self.values[:, columns]
        for row, column in np.argwhere(np.abs(values) > largest)[:1]:
            cells.append((self.lines[row], f"{values[row, column]:g}"))
        if bad := min(filter(None, cells), default=None):
            parse_number(bad[1], bad[0], largest=0)
        return values

    def without_text(self) -> "Table":
        """The table without its named columns of text, and without empty margins."""
        counts = np.isfinite(self.values).sum(0)
        kept = [
            index
            for index, column in enumerate(self.columns)
            if counts[index] or (not column.name and column.first_gap and column.first_gap[1])
        ]
        columns = [self.columns[index] for index in kept]
        return Table(columns, self.values[:, kept], self.lines, self.first_empty_row)


def _line_delimiter(line: str) -> str:
    """The character that separates the cells of one line. A space stands for any white space."""
    bare = re.sub(r",\s+", ", ", re.sub('"[^"]*"', "0", line))
    if " " in bare and ", " not in bare and all(map(is_number, bare.split())):
        return " "
    fewest = max(1, bare.count(",") / 4)  # commas may be decimal commas, or part of a remark
    return next((mark for mark in ";\t|," if bare.count(mark) >= fewest), " ")


def _split_cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without quotes and padding. Raises `FormatError` for a huge cell."""
    line = " ".join(line.split()) if delimiter == " " else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise FormatError(f"it is not a table ({error}).") from None
    return list(map(str.strip, cells))


def count_number_cells(line: str) -> int:
    """How many cells of one line are numbers. Those within a name or a remark do not count."""
    line = re.sub('^"([^"]*)"$', r"\1", line)  # a spreadsheet took the whole row for one cell
    return sum(map(is_number, _split_cells(line, _line_delimiter(COMMENT.sub("0", line)))))


def drop_partial_row(text: str, on_truncated: Callable[[str], None]) -> str:
    """Remove a last row of numbers that breaks off in the middle, and tell `on_truncated`."""
    start = text.rfind("\n", 0, text.rfind("\n")) + 1
    if not (match := _TWO_ROWS.fullmatch(text, start)):
        return text
    delimiter = _line_delimiter(match[1].strip())
    whole, last = (len(_split_cells(row.rstrip(delimiter), delimiter)) for row in match.groups())
    if len(_split_cells(match[2], delimiter)) >= whole or not last:
        return text
    on_truncated(f"its last line has {last} numbers where {whole} belong")
    return text[: match.start(2)]


def read_rows(text: str) -> Iterator[Row]:
    """Yield each row that is neither empty nor a comment, with its cells as text."""
    delimiter = _table_delimiter(text)
    for line, content, _ in numbered_lines(text, strip=" "):
        if not _is_comment(content) and any(cells := _split_cells(content, delimiter)):
            if content.count('"') % 2:
                raise FormatError(f"line {line} has an unclosed quote. A cell must be on one line.")
            yield line, cells


def read_table(text: str, max_rows: int) -> Table:
    """Read a table of three or more columns of numbers, below any titles and header.

    Raises `FormatError` for no rows, too many, a row of another length, or mixed decimal marks.
    """
    names, rows = _header_and_rows(text)
    sample = list(islice(rows, 9))  # a first row that is damaged must not set the width
    usual = Counter(len(cells) for _, cells in sample if any(cells)).most_common(1)[0][0]
    first = sample[0][1]
    if len(names) + 1 == len(first) and first[0].isdigit() and first[-1]:
        names.insert(0, "")  # R leaves its index column out of the header
    columns = [Column(name[:100].lower()) for name in names + [""] * (usual - len(names))]
    max_rows = min(max_rows, MAX_CELLS // len(columns))
    if count_rows(text, max_rows + sample[0][0]) >= max_rows + sample[0][0]:
        raise FormatError(f"it has more than {max_rows:,} frames, which is the limit.")
    return _parse_rows(chain(sample, rows), columns, max_rows)


def _is_comment(content: str) -> bool:
    return content.startswith("```") or COMMENT.match(content.lstrip()) is not None


def _table_delimiter(text: str) -> str:
    """The vote of three lines that are as far below any titles as a short look allows."""
    lines = [content for _, content, _ in islice(numbered_lines(text, strip=" "), 200)]
    lines = [line for line in lines if line.strip(' \t,;|"') and not _is_comment(line)]
    votes = Counter(_line_delimiter(COMMENT.sub("0", line)) for line in lines[:-4:-1])
    return max(votes, key=votes.__getitem__, default=",")


def _header_and_rows(text: str) -> tuple[list[str], Iterator[Row]]:
    """The header's cells, if there is one, and the rows from the first that holds numbers."""
    delimiter, lines = _table_delimiter(text), numbered_lines(text, strip=" ")

    def cells_of(content: str) -> list[str]:
        comment = ("#" in content or "//" in content) and COMMENT.search(content)
        if comment and (delimiter == " " or delimiter not in comment[0]):
            content = content[: comment.start()].rstrip(" ")
        return _split_cells(content, delimiter)

    header: list[str] = []
    for line, content, _ in islice(lines, MAX_TITLE_LINES):
        # NumPy and ROS write their headers as comments.
        cells = cells_of(content.lstrip("#% ") if _is_comment(content) else content.lstrip("%"))
        filled = [cell for cell in cells if cell]
        if len(filled) > 1 and filled == [str(n) for n in range(len(filled))]:
            continue  # pandas' default header
        numbers = sum(is_number(cell) or bool(_MISSING.fullmatch(cell)) for cell in filled)
        named = sum(map(bool, header))
        enough = 3 if len(cells) == len(header) else min(8, max(3, 0.8 * len(filled)))
        sparse = 0 < numbers == len(filled) and 8 <= named <= len(cells)  # most values are missing
        if (numbers >= enough or sparse) and not _is_comment(content):
            rest = ((n, cells_of(row)) for n, row, _ in lines if not _is_comment(row))
            return header if named >= max(3, 0.8 * numbers) else [], chain([(line, cells)], rest)
        if len(filled) - numbers > named:
            header = cells
    raise FormatError("it has no rows of numbers.")


def _parse_rows(rows: Iterator[Row], columns: list[Column], max_rows: int) -> Table:
    width, flat, lines = len(columns), array("d"), []
    empty_rows: list[int] = []
    short_rows: dict[int, int] = {}  # the first line that has so many cells
    marks: dict[str, int] = {}  # the first line that has this decimal mark
    for line, cells in rows:
        if not any(cells):
            empty_rows = empty_rows or [line]
            continue
        if any(cells[width:]):
            raise _wrong_length(line, sum(map(bool, cells)), width)
        if len(lines) == max_rows:
            raise FormatError(f"it has more than {max_rows:,} frames, which is the limit.")
        if len(cells) < width:
            short_rows.setdefault(len(cells), line)
            cells += [""] * (width - len(cells))
        joined = "".join(cells)
        for mark in ".,":
            if (
                mark not in marks
                and mark in joined
                and any(mark in c for c in filter(is_number, cells))
            ):
                marks[mark] = line
        flat.extend(_parse_cells(cells[:width], line, columns, plain="_" not in joined))
        lines.append(line)

    values = np.frombuffer(flat).reshape(-1, width)
    for count, line in short_rows.items():
        if not np.isnan(values[:, count:]).all():  # a row may leave out remarks at its end
            raise _wrong_length(line, count, width)
    if len(marks) == 2:
        raise FormatError(f"line {marks[',']} has commas in its numbers, and others have points.")
    return Table(columns, values, lines, next((n for n in empty_rows if n < lines[-1]), None))


def _parse_cells(cells: list[str], line: int, columns: list[Column], *, plain: bool) -> list[float]:
    """One row's values. `float` is quick, but also takes 1_0, so it only gets `plain` rows."""
    try:
        if plain and math.isfinite(sum(values := list(map(float, cells)))):
            return values
    except ValueError:
        pass
    values = list(map(to_float, cells))
    for column, cell, value in zip(columns, cells, values, strict=True):
        if not math.isfinite(value):
            column.first_gap = column.first_gap or (line, cell)
            if column.first_word is None and not _MISSING.fullmatch(cell):
                column.first_word = line, cell
    return values


def _wrong_length(line: int, count: int, width: int) -> FormatError:
    return FormatError(f"line {line} has {count} numbers where {width} belong.")
