import numpy as np
import pytest

from motionserve.motion import FormatError
from motionserve.motion.formats.rows import row_blocks


def read_rows(text):
    return np.concatenate(list(row_blocks(text, 3, 0, len(text))))


def test_numbers_are_read_exactly():
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    text = "\n".join(" ".join(map(repr, row)) for row in rows.tolist())
    np.testing.assert_array_equal(read_rows(text), rows)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.0 2.0", "2 numbers where 3"),
        ("1.0 2.0 3.0 4.0", "4 numbers where 3"),
        ("1.0 nan 3.0", "'nan'"),
        ("1.0 -1.#IND 3.0", "#IND"),
        ("#N/A #N/A #N/A", "#N/A"),
        ("1.0 1_0 3.0", "'1_0'"),
        ("1.0 1e300 3.0", "too large"),
        ("1.0 1,234 3.0", "commas"),
    ],
)
def test_damage_is_refused_by_line_however_deep(row, cause):
    lines = ["0.5 1.5 -2.5"] * 60_000
    lines[10], lines[11], lines[45_000] = "", "# a comment", row
    with pytest.raises(FormatError, match=f"line 45001 .*{cause}"):
        read_rows("\n".join(lines))
