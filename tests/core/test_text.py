import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionserve.core.table import read_table
from motionserve.core.text import decode_text
from motionserve.motion import FormatError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_usual_encodings_read_alike(encoding):
    assert decode_text("Zoë’s Größe,°\r\n1,2\r".encode(encoding)) == "Zoë’s Größe,°\n1,2\n"


@settings(max_examples=50, derandomize=True)
@given(st.text(st.characters(categories=["L", "N", "P", "So"]), min_size=1))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode_text(text.encode()) == text


def test_utf_16_without_a_mark_is_named():
    with pytest.raises(FormatError, match="UTF-16 without a byte-order mark"):
        decode_text("x,z\n1,2\n".encode("utf-16-le"))


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\n1,2.5,3\n4,5,6",
        "# a b c\n1 2.5\t3  # first\n4 5 6\n",
        "Take 3\na;b;c;remark\n1;2,5;3;left, then right\n4;5;6\n",
        "| a | b | c |\n|---|---|---|\n| 1 | 2.5 | 3 |\n| 4 | 5 | 6 |\n",
        "a,\tb,\tc\n1,\t2.5,\t3\n4,\t5,\t6\n",
    ],
)
def test_tables_read_alike(text):
    table = read_table(text, 10).without_text()
    assert table.names == ["a", "b", "c"]
    np.testing.assert_array_equal(table.numbers(range(3)), [[1, 2.5, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1;2.5;3\n4;1,234;6", "line 2 has commas"),
        ("1,2,3\n4,1_0,6", "line 2 has '1_0'"),
        ("1,2,3\n4,inf,6", "line 2 has 'inf'"),
        ("1,2,3\n4,1e999,6", "line 2 has 1e999, which is too large"),
        ("1,2,3\n4,5,6\n7,8,9,10", "line 3 has 4 numbers where 3"),
        ("1,2,3\n" * 11, "more than 10 frames"),
    ],
)
def test_a_damaged_table_is_refused(text, cause):
    with pytest.raises(FormatError, match=cause):
        read_table(text, 10).numbers(range(3), allow_missing=True)
