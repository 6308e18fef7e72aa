import json

import pytest

from motionserve.core.json_file import read_json
from motionserve.motion import FormatError
from motionserve.planner import read_script

VALUE = [{"name": 'a // b, ] "#/*', "move": [-1, 0.5]}, {}]
TEXT = json.dumps(VALUE, indent=1)


def read(tmp_path, text):
    (path := tmp_path / "a.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_json(path, 2**20)


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        f"// Zoë's walk\n{TEXT}".encode("cp1252"),
        f"```json\n{TEXT}\n```\n",
        TEXT.replace("\n", ' // a "remark\n'),
        TEXT.replace("{}", "/* two\nlines */ {}, // the last"),
        TEXT.replace("0.5", "0.5,"),
        TEXT.replace("\n ", "\n\xa0").replace("-1", "\u22121"),
    ],
    ids=range(7),
)
def test_typed_json_reads_like_clean_json(tmp_path, text):
    assert read(tmp_path, text) == VALUE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/* one\ntwo */ [1, walk]", "line 2, column 12 has 'walk]'"),
        ("[{'seconds': 1}]", "straight double quotes"),
        ("[{“seconds”: 1}]", "straight double quotes"),
        ("[1,\n2", "line 2, column 2 ends too soon"),
        ("# mine\n[1]", "line 1, column 1 .* Begin a comment with //"),
        ("[" * 200_000, "recursion depth"),
        ("[1,, 2]", "column 4"),
        ('{"a": 1, "a": 2,}', "'a' twice"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("\n\n<!DOCTYPE html>", "a web page"),
        ('"\\' * 200_000, "not JSON"),
        ("/*[" * 200_000, "ends too soon"),
    ],
    ids=range(12),
)
def test_a_fault_is_named(tmp_path, text, cause):
    with pytest.raises(FormatError, match=cause):
        read(tmp_path, text)


def test_a_script_may_write_whole_numbers_with_a_point(tmp_path):
    (path := tmp_path / "a.json").write_text('[{"seconds": 1, "seed": 12.0, "durations": [6.0]}]')
    [step] = read_script(path)
    assert (step.command.seed, step.command.durations) == (12, (6,))
