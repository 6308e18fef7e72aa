"""Parsing decimals such as -12.345 and 6.7e-08, all at once.

Most of the time that reading a text format takes goes here. Each number's last 8 or 16 characters
are one row of a byte matrix, and neighbouring digits are joined by multiplying that row as wider
and wider integers. This is about twice as quick as `np.loadtxt`, and gives the same doubles (to
within a rounding, where there is an exponent).
"""

import numpy as np

_POINT = (ord(".") - ord("0")) % 256
_KEEP_LAST = {
    width: (np.tri(width + 1, width, -1, np.uint8)[:, ::-1] * 255).view(f"V{width}")[:, 0]
    for width in (8, 16)
}
_HALVES = np.array([1e8, 1])
# By the number of decimal places, where 16 stands for no point at all.
_SCALES = np.append(10.0 ** np.arange(16), 1)
_WHOLE_PART = np.append(0.1 / _SCALES[:-1], 0)
_TENS = np.array([float(f"1e{power}") for power in range(-99, 100)])


def parse_decimals(text: bytes) -> tuple[np.ndarray, np.ndarray] | None:
    """The numbers between white space [N], and how many of them each line holds.

    None if any is not a number, or has more than 14 digits.
    """
    text = b"".join([b" " * 16, text, b"\n "])
    chars = np.frombuffer(text, np.uint8)
    gaps, marks = chars <= ord(" "), 0
    if b"e" in text or b"E" in text:  # an exponent is read as a number of its own
        is_mark = chars | 0x20 == ord("e")
        gaps, marks = gaps | is_mark, np.count_nonzero(is_mark)
    edges = (gaps[1:] != gaps[:-1]).nonzero()[0]
    before, lasts = edges[::2], edges[1::2]
    if (values := _plain(chars, before, lasts)) is None:
        return None
    counts = lasts.searchsorted((chars == ord("\n")).nonzero()[0])
    if marks:
        is_power = chars.take(before) > ord(" ")
        powers = is_power.nonzero()[0]
        owners, exponents = powers - 1, values[powers]
        joined = (lasts[owners] + 1 == before[powers]) & ~is_power[owners]
        small = (exponents == np.rint(exponents)) & (np.abs(exponents) < 100)
        if len(powers) != marks or not (joined & small).all():
            return None
        values[owners] *= _TENS.take(exponents.astype(np.intp) + 99)
        values = values.compress(~is_power)
        counts -= powers.searchsorted(counts)
    counts[1:] -= counts[:-1].copy()
    return values, counts


def _plain(chars: np.ndarray, before: np.ndarray, lasts: np.ndarray) -> np.ndarray | None:
    """The numbers that follow `before` and end at `lasts`."""
    firsts = chars[1:].take(before)
    negative = firsts == ord("-")
    lengths = lasts - before - (negative | (firsts == ord("+")))
    if (longest := lengths.max(initial=0)) >= 16:
        return None
    width = 8 if longest <= 8 else 16
    windows = np.ndarray(len(chars) - width + 1, f"V{width}", chars, strides=(1,))
    digits = windows[lasts - (width - 1)].view(np.uint8)
    digits -= ord("0")
    digits &= _KEEP_LAST[width].take(lengths).view(np.uint8)

    is_point = digits == _POINT
    points = np.packbits(is_point).view(f">u{width // 8}").astype(np.uint16)
    digits *= np.logical_not(is_point, out=is_point).view(np.uint8)
    # Most programs write every number with the same places, which is quicker to deal with.
    if points.size and points.min() == points.max():
        points = points[:1]
    several_points, no_digits = points & (points - 1), lengths <= (points != 0)
    if digits.max(initial=0) > 9 or several_points.any() or no_digits.any():
        return None

    for size in (1, 2, 4):
        joined = digits.view(f"<u{2 * size}")
        joined *= 10**size << 8 * size | 1
        joined >>= 8 * size
    values = digits.view("<i8").astype(np.float64)
    if width == 16:
        values = values.reshape(-1, 2) @ _HALVES

    # The point counted as a zero, which made everything before it ten times too large.
    places = np.bitwise_count(points - 1).astype(np.intp)
    scales = _SCALES.take(places)
    whole = values * _WHOLE_PART.take(places)
    np.rint(whole, out=whole)
    whole *= 9 * scales
    values -= whole
    values /= scales
    values *= 1 - 2 * negative.view(np.int8)
    return values
