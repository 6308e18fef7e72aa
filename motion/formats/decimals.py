"""Parsing plain decimals such as -12.345, all at once.

Nearly all the time that reading a text format takes goes here. This is more than twice as fast as
`np.loadtxt` and gives the same doubles: eight digits at a time are read as one 64-bit integer.
"""

import numpy as np

_PADDING = b" " * 16
_BYTES = np.uint64(0x0101010101010101)
_FIRST = np.array([2 ** (8 * n) - 1 for n in range(9)], np.uint64)
_LAST = ~_FIRST[::-1]
"""Masks that keep the first or last n of eight characters."""


def parse_plain(text: bytes) -> tuple[np.ndarray, np.ndarray] | None:
    """The numbers between white space [N], and how many of them each line holds.

    None if more than a few are not plain decimals, or any is not a number.
    """
    text = _PADDING + text + b"\n" + _PADDING
    chars = np.frombuffer(text, np.uint8)
    blank = chars <= ord(" ")
    edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
    starts, ends = edges[::2].copy(), edges[1::2].copy()
    points = np.flatnonzero(chars == ord("."))
    if len(points) != len(starts):
        found, points = points, ends.copy()
        points[np.searchsorted(starts, found, "right") - 1] = found

    negative = chars[starts] == ord("-")
    whole, fraction = points - starts - negative, ends - points - 1
    odd = (whole.view(np.uint64) > 7) | ((fraction + 1).view(np.uint64) > 9)
    odd |= (whole == 0) & (fraction <= 0)
    words = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    before = (words[points - 8] ^ 0x30 * _BYTES) & _LAST.take(whole, mode="clip")
    after = (words[points + 1] ^ 0x30 * _BYTES) & _FIRST.take(fraction, mode="clip")
    odd |= ((before + 0x76 * _BYTES | after + 0x76 * _BYTES | before | after) & 0x80 * _BYTES) != 0

    values = (_eight_digits(before) * 10**8 + _eight_digits(after)).view(np.int64) / 1e8
    values *= 1 - 2 * negative.view(np.int8)
    others = np.flatnonzero(odd)
    if len(others) > len(values) // 4:
        return None
    try:
        spans = zip(starts[others].tolist(), ends[others].tolist(), strict=True)
        values[others] = [float(text[start:end].replace(b"_", b"?")) for start, end in spans]
    except ValueError:
        return None
    counts = np.searchsorted(starts, np.flatnonzero(chars == ord("\n")))
    counts[1:] -= counts[:-1].copy()
    return values, counts


def _eight_digits(digits: np.ndarray) -> np.ndarray:
    """The number whose digits are these bytes: join neighbours, then pairs, then fours."""
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    return digits * (10_000 << 32 | 1) >> 32
