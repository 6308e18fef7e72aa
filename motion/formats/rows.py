"""Reading and writing the blocks of numbers that white space separates, as in BVH and HTR."""

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from ...core import FormatError, line_number, numbered_lines, parse_number
from ...core.text import COMMENT, MAX_LINE_LENGTH, count_rows
from ..edit import frame_blocks
from . import limits

_BLOCK_LENGTH = 2**18


def semicolons_to_tabs(text: str) -> str:
    """Replace the semicolons if there are so many that a spreadsheet must have saved the file."""
    return text.replace(";", "\t") if text.count(";") > text.count("\n") else text


def count_frames(text: str, joints: int, start: int, end: int) -> int:
    """An upper bound on the rows of `text[start:end]`. Raises `FormatError` beyond the limits."""
    limit = limits.max_frames(joints)
    if (count := count_rows(text, limit, start, end)) > limit:
        raise FormatError(f"it has more than {limit:,} frames, the limit for {joints} joints.")
    return count


def row_blocks(text: str, width: int, start: int, end: int) -> Iterator[np.ndarray]:
    """Yield the rows of `text[start:end]` as arrays [N, width], skipping blanks and comments.

    Decimal commas are read where there is no point. Raises `FormatError` naming a damaged line.
    """
    while start < end:
        stop = text.find("\n", min(start + _BLOCK_LENGTH, end), end) + 1 or end
        rows = _parse(text[start:stop], width) if stop - start <= MAX_LINE_LENGTH else None
        if rows is None:
            raise _first_error(text, width, start, stop)
        yield rows
        start = stop


def _parse(block: str, width: int) -> np.ndarray | None:
    if "#" in block or "/" in block:
        block = COMMENT.sub("", block)
    if "." not in block:
        block = block.replace(",", ".")
    if not block.strip():
        return np.empty((0, width))
    with suppress(ValueError):
        rows = np.loadtxt(block.split("\n"), comments=None, ndmin=2)
        if rows.shape[1] == width and np.abs(rows).max() <= limits.MAX_MAGNITUDE:
            return rows
    return None


def _first_error(text: str, width: int, start: int, end: int) -> FormatError:
    problem = f"there is an invisible character after line {line_number(text, start)}."
    lines = [(n, COMMENT.sub("", content)) for n, content, _ in numbered_lines(text, start, end)]
    for line, content in lines:
        if (count := len([parse_number(word, line) for word in content.split()])) not in (0, width):
            return FormatError(f"line {line} has {count} numbers where {width} belong.")
    if line := next((line for line, content in lines if "," in content), None):
        problem = f"line {line} has commas in its numbers, and others have points."
    return FormatError(problem)


def write_rows(file: BinaryIO, rows: np.ndarray, template: str, digits: int) -> None:
    """Write rows [N, C], rounded to `digits`, through a `template` of C percent fields."""
    for block in frame_blocks(*rows.shape):
        values = rows[block].round(digits) + 0.0  # -0.0 becomes 0.0
        file.write(((template + "\n") * len(values) % tuple(values.ravel().tolist())).encode())
