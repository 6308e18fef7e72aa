"""Rows of numbers in text. Damage is refused by line."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import numpy as np

from ..editing import frame_blocks
from ..errors import FormatError
from . import limits
from .decimals import parse_decimals

_BLOCK_BYTES = 2**18
_MAX_LINE_BYTES = 2**24
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_LONG_DIGITS = re.compile(rb"\.\d{15}")
COMMENT = re.compile(rb"(?<![^\s])(?:#(?![A-Z/0]+[!?]|N/?[AV]\b)|//).*")
"""Neither 1.#INF nor a spreadsheet's #N/A begins one."""


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def delimiter_of(row: str, fewest: int) -> str:
    """What parts the cells of a table's row, which has at least `fewest` such marks."""
    bare = re.sub('"[^"]*"', "0", row)
    mark = next((mark for mark in ";\t|," if bare.count(mark) >= fewest), " ")
    words = bare.split()
    decimal_commas = len(words) > fewest and all(map(is_number, words)) and ", " not in bare
    return " " if mark == "," and decimal_commas else mark


def number(word: str, line: int, largest: float = limits.MAX_MAGNITUDE) -> float:
    """One number, with a decimal point or comma."""
    try:
        value = float(word.replace(",", ".").replace("_", "?"))
    except ValueError:
        value = math.nan
    if abs(value) <= largest:
        return value
    if is_number(word):
        raise FormatError(f"line {line} has {word[:30]}, which is too large to be motion.")
    raise FormatError(f"line {line} has {word[:30]!r} where a number belongs.")


def without_semicolons(text: bytes) -> bytes:
    """With tabs in their place, where there are so many that a spreadsheet must have saved it."""
    separate = b";" in text and text.count(b";") > text.count(b"\n")
    return text.replace(b";", b"\t") if separate else text


def line_number(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset) + 1


def numbered_lines(text: bytes, start: int = 0, line: int = 1) -> Iterator[tuple[int, str, int]]:
    """The number, text and end offset of each line from `start` on that is not blank."""
    for at, block in _blocks(text, start, len(text), 2048):
        if block.isspace():
            line += block.count(b"\n")
            continue
        for raw in block.split(b"\n"):
            at += len(raw) + 1
            if content := raw.strip():
                yield line, content.decode("utf-8", "replace"), at - 1
            line += 1
        line -= 1


def _blocks(text: bytes, start: int, end: int, size: int) -> Iterator[tuple[int, bytes]]:
    """Pieces of whole lines, each with its offset."""
    while start < end:
        stop = text.find(b"\n", min(start + size, end), end) + 1 or end
        if stop - start > _MAX_LINE_BYTES:
            line = line_number(text, start + size)
            raise FormatError(f"line {line} is longer than {_MAX_LINE_BYTES >> 20} MiB.")
        yield start, text[start:stop]
        start = stop


def row_blocks(
    text: bytes, width: int, *, start: int = 0, end: int | None = None, clocks: Sequence[int] = ()
) -> Iterator[np.ndarray]:
    """Arrays [N, width] from the lines of `text[start:end]`, whose numbers white space separates.

    Blank lines and comments are skipped. Decimal commas are read where there is no point.
    The columns `clocks` hold times, which may be larger than other numbers.
    """
    # Once it has freed this, glibc reuses each block's temporary arrays for the next block. Until
    # then it returns them to the system, and the page faults cost a fifth of the time.
    np.empty(32 * _BLOCK_BYTES, np.uint8)
    for at, block in _blocks(text, start, len(text) if end is None else end, _BLOCK_BYTES):
        if b"#" in block or b"/" in block:
            block = COMMENT.sub(b"", block)
        if b"," in block and b"." not in block:
            block = block.replace(b",", b".")
        rows = _parse(block, width, clocks)
        if rows is None:
            raise _first_fault(block, width, clocks, line_number(text, at))
        yield rows


def read_rows(
    text: bytes,
    width: int,
    joints: int,
    *,
    start: int = 0,
    end: int | None = None,
    clocks: Sequence[int] = (),
) -> np.ndarray:
    """All of `row_blocks` as one array, with a row for each frame of `joints` joints."""
    check_row_count(text, joints, start, end)
    blocks = row_blocks(text, width, start=start, end=end, clocks=clocks)
    return np.concatenate([np.empty((0, width)), *blocks])


def check_row_count(text: bytes, joints: int, start: int = 0, end: int | None = None) -> int:
    """At least the number of rows, which is checked against the limits before any is parsed."""
    most, rows = min(limits.MAX_FRAMES, limits.MAX_JOINT_FRAMES // joints), 1
    chars = np.frombuffer(text, np.uint8)[start:end]
    for at in range(0, len(chars), 2**18):
        rows += np.count_nonzero(chars[at : at + 2**18] == ord("\n"))
        if rows > most:
            break
    else:
        return int(rows)
    rows = 0  # again, without the blank lines
    for _, block in _blocks(text, start, start + len(chars), 2**18):
        rows += len(block.translate(None, b" \t\r,;").split())
        if rows > most:
            raise FormatError(f"it has more than {most:,} frames, the limit for {joints} joints.")
    return rows


def _parse(block: bytes, width: int, clocks: Sequence[int]) -> np.ndarray | None:
    rows = None
    if not _LONG_DIGITS.search(block, 0, 256) and (parsed := parse_decimals(block)):
        values, counts = parsed
        if ((counts == width) | (counts == 0)).all():
            rows = values.reshape(-1, width)
    elif block.isascii():
        with suppress(ValueError):
            rows = np.loadtxt(block.decode().split("\n"), comments=None, ndmin=2)
    if rows is None or rows.shape[1] != width:
        return None
    if np.vdot(rows, rows) <= limits.MAX_MAGNITUDE**2:  # which is quick
        return rows
    largest = [_largest(column, clocks) for column in range(width)]
    return rows if (np.abs(rows) <= largest).all() else None


def _largest(column: int, clocks: Sequence[int]) -> float:
    return limits.MAX_TIME if column in clocks else limits.MAX_MAGNITUDE


def _first_fault(block: bytes, width: int, clocks: Sequence[int], first_line: int) -> FormatError:
    for line, text, _ in numbered_lines(block, line=first_line):
        words = text.split()
        for column, word in enumerate(words):
            number(word, line, _largest(column, clocks))
        if len(words) != width:
            return FormatError(f"line {line} has {len(words)} numbers where {width} belong.")
    for line, text, _ in numbered_lines(block, line=first_line):
        if "," in text:
            return FormatError(f"line {line} has commas in its numbers, and others have points.")
    return FormatError(
        f"there is an invisible character among the numbers after line {first_line}."
    )


def write_rows(file: BinaryIO, rows: np.ndarray, template: str) -> None:
    """Write each row [N, C] through `template`, which has C percent fields."""
    for block in frame_blocks(*rows.shape):
        values = rows[block] + 0.0  # -0.0 becomes 0.0
        file.write(((template + "\n") * len(values) % tuple(values.ravel().tolist())).encode())
