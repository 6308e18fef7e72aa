import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from motionserve.motion import FormatError
from motionserve.motion.formats.decimals import parse_decimals
from motionserve.motion.formats.rows import read_rows


@pytest.mark.parametrize("form", ["%.0f", "%.2f", "%.4f", "%+.6f", "%.10f", "%g", "%.6e", "%.3E"])
def test_the_quick_parser_gives_pythons_numbers(form):
    rng = np.random.default_rng(0)
    words = [form % value for value in rng.normal(size=3000) * 10.0 ** rng.integers(-9, 3, 3000)]
    lines = [" ".join(words[n : n + 30]) for n in range(0, 3000, 30)]
    values, counts = parse_decimals("\r\n".join(lines).encode())
    exact = "f" in form
    np.testing.assert_allclose(values, list(map(float, words)), rtol=0 if exact else 5e-16, atol=0)
    assert counts.tolist() == [30] * 100


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"0129.-+e \n,x", "345", "6.78", " ", "e-0"])).map("".join))
@example("1e5e5")
@example("e5 1e")
@example("1 e5")
@example("1e 5")
@example("1.2.3 45")
@example("- . -.")
def test_the_quick_parser_is_right_or_gives_up(text):
    if (parsed := parse_decimals(text.encode())) is not None:
        np.testing.assert_allclose(parsed[0], list(map(float, text.split())), rtol=5e-16)
        assert parsed[1].tolist() == [len(line.split()) for line in text.split("\n")]


def test_long_numbers_are_read_too():
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    text = "\n".join(" ".join(map(repr, row)) for row in rows.tolist())
    np.testing.assert_array_equal(read_rows(text.encode(), 3, 1), rows)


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
        read_rows("\n".join(lines).encode(), 3, 1)
