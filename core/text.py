"""Decoding text files, and reading their lines and numbers."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from sys import maxsize

from .errors import FormatError

MAX_NUMBER = 1e12
"""Larger numbers are damage, and would overflow when squared."""
MAX_LINE_LENGTH = 2**24

COMMENT = re.compile(r"(?<!\S)(?:#(?![A-Z/0]+[!?]|N/?[AV]\b)|//).*")
"""A comment to the end of its line. Neither 1.#INF nor a spreadsheet's #N/A begins one."""

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_LINE, _LINE_WITH_DIGIT = re.compile(".+"), re.compile(r"\d.*")
_REPLACEMENTS = {"\r\n": "\n", "\r": "\n", "\xa0": " ", "\u202f": " ", "\u2212": "-"}
_REPLACEMENTS |= {"\ufeff": "", "\u200b": ""}


def decode_text(data: bytes) -> str:
    """Decode UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte-order mark.

    Line ends become LF, and typographic spaces and minus signs become plain ones. Raises
    `FormatError` for data that is not text.
    """
    from bs4 import UnicodeDammit  # slow to import

    # Statistical detectors misread short UTF-8 files. This takes the first encoding that fits.
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    for old, new in _REPLACEMENTS.items():
        text = text.replace(old, new)
    if "\0" in (text := text.rstrip("\0\x1a")):
        raise FormatError(
            "it has NUL bytes, so it is binary, damaged, or UTF-16 without a byte-order mark. "
            "Save text as UTF-8."
        )
    return text


def is_number(word: str) -> bool:
    """Whether `word` is a finite number, with a decimal point or comma."""
    return _NUMBER.fullmatch(word) is not None


def to_float(word: str) -> float:
    """The value of a number with a decimal point or comma, or NaN for any other word."""
    return float(word.replace(",", ".")) if is_number(word) else math.nan


def parse_number(word: str, line: int, largest: float = MAX_NUMBER) -> float:
    """Like `to_float`, but raises `FormatError`, naming `line`, for a word or a huge number."""
    if abs(value := to_float(word)) <= largest:
        return value
    if is_number(word):
        raise FormatError(f"line {line} has {word[:30]}, which is too large to be motion.")
    found = repr(word[:30]) if word else "an empty cell"
    raise FormatError(f"line {line} has {found} where a number belongs.")


def line_number(text: str, offset: int) -> int:
    """The line, counted from 1, that holds the character at `offset`."""
    return text.count("\n", 0, offset) + 1


def numbered_lines(
    text: str, start: int = 0, end: int = maxsize, *, strip: str | None = None
) -> Iterator[tuple[int, str, int]]:
    """Yield the number, stripped text and end offset of each line that is not blank.

    `strip` is as for `str.strip`. Raises `FormatError` for a line over `MAX_LINE_LENGTH`.
    """
    line, counted = 1, 0
    for match in _LINE.finditer(text, start, end):
        line, counted = line + text.count("\n", counted, match.start()), match.end()
        if match.end() - match.start() > MAX_LINE_LENGTH:
            raise FormatError(f"line {line} is longer than {MAX_LINE_LENGTH >> 20} MiB.")
        if content := match[0].strip(strip):
            yield line, content, match.end()


def count_rows(text: str, limit: int, start: int = 0, end: int = maxsize) -> int:
    """Count the lines that hold a digit, without parsing them. It stops at `limit` + 1."""
    return sum(1 for _ in islice(_LINE_WITH_DIGIT.finditer(text, start, end), limit + 1))
