"""Formatting text and numbers for the terminal."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """`text` with any line break or terminal code in it spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def spans(numbers: Sequence[int]) -> str:
    """Rising numbers in short: 6-9,12."""
    starts = [n for n in numbers if n - 1 not in numbers]
    ends = [n for n in numbers if n + 1 not in numbers]
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True))
