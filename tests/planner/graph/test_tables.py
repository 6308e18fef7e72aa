from pathlib import Path

import pytest

from motionserve.motion import FormatError
from motionserve.planner.graph.tables import LabelRow, read_labels, read_path


@pytest.fixture
def table(tmp_path):
    def write(text):
        (path := tmp_path / "table.csv").write_text(text, "utf-8")
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n1.5,-2",
        "```\n0, 0\n1.5, -2\n```",
        "0 0\n1,5 -2\n",
        "\ufeffMy path\r\n\r\nX (m);Z (m)\r\n0;0\r\n;\r\n1,5;-2\r\n",
        "# made up\nz,y,x\n0,1,0\n-2,1,1.5\n",
    ],
)
def test_paths_read_alike(table, text):
    assert read_path(table(text)).tolist() == [[0, 0], [1.5, -2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n0,0\n1,1", "x and z"),
        ("0,0,0\n1,1,1", "3 cells"),
        ("0,0\n1,a", "line 2"),
        ("#DIV/0!,0\n1,1\n2,2", "line 1"),
        ("0,0", "two rows"),
        ('x,z,note\n0,0,"two\nlines"\n1,1,', "line 2 has an unclosed quote"),
    ],
)
def test_an_unclear_path_is_refused(table, text, message):
    with pytest.raises(FormatError, match=message):
        read_path(table(text))


def test_labels(table):
    rows = read_labels(
        table("Takes\nFile;Notes;Label;Start\nday 1\\A.bvh;a, b;Slow Walk;30\nb;;run;")
    )
    assert rows == [LabelRow("day 1\\A.bvh", "slow_walk", 30), LabelRow("b", "run")]
    paths = [Path("x/day 1/a.bvh.gz"), Path("x/day 2/a.bvh"), Path("b.glb")]
    assert [[row.matches(path) for path in paths] for row in rows] == [[1, 0, 0], [0, 0, 1]]
    for text, message in (("a.bvh,walk", "header"), ("file,label\na.bvh,", "line 2")):
        with pytest.raises(FormatError, match=message):
            read_labels(table(text))
