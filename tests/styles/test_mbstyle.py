from dataclasses import replace

import numpy as np
import pytest

from motionserve.core.files import sha256_of
from motionserve.motion import FormatError
from motionserve.styles.mbstyle import read_mbstyle
from support.mbstyle import write_mbstyle
from support.poses import gliding_style

STYLE = gliding_style("walk_left", 5, speed=0.3, durations=(6, 7, 9))
STYLE = replace(STYLE, headings=STYLE.headings - 0.95)


def test_everything_comes_through_as_stored(tmp_path):
    path = write_mbstyle(tmp_path / "other-name.mbstyle", STYLE)
    style = read_mbstyle(path)
    assert (style.name, style.speed, style.durations) == ("walk_left", 0.3, (6, 7, 9))
    assert style.source_sha256 == (sha256_of(path),)
    for field in ("positions", "rotations", "headings", "track"):
        np.testing.assert_array_equal(getattr(style, field), getattr(STYLE, field))
        assert getattr(style, field).flags.writeable  # a copy, not a map of the file


def test_version_and_index_are_optional_and_a_free_name_is_tidied(tmp_path):
    path = write_mbstyle(
        tmp_path / "a.mbstyle", STYLE, format_version=None, style_index=None, style_name="../My Jog"
    )
    assert read_mbstyle(path).name == "my_jog"


@pytest.mark.parametrize(
    ("tensors", "metadata", "message"),
    [
        ({"global_headings": None}, {}, "lacks the tensor global_headings"),
        ({"extra": np.zeros(1, np.float32)}, {}, "has the tensor 'extra'"),
        ({"global_root_positions": np.zeros((5, 2), np.float32)}, {}, r"\[5, 2\], not \[5, 3\]"),
        ({"global_headings": np.full(5, np.nan, np.float32)}, {}, "finite"),
        ({"allowed_tokens": np.full(11, 2, np.int32)}, {}, "only 0 and 1"),
        ({"allowed_tokens": np.zeros(11, np.int32)}, {}, "one or more plan lengths"),
        ({}, {"style_speed": -1.0}, "speed is from 0"),
        ({}, {"style_speed": "fast"}, "name or speed"),
        ({}, {"style_name": None}, "name or speed"),
        ({}, {"component": "pose"}, "component 'pose', not 'style'"),
    ],
)
def test_a_faulty_file_is_refused_by_its_fault(tmp_path, tensors, metadata, message):
    with pytest.raises(FormatError, match=message):
        read_mbstyle(write_mbstyle(tmp_path / "a.mbstyle", STYLE, tensors, **metadata))


def test_seeded_damage_gives_a_style_or_a_clear_error(tmp_path):
    whole = write_mbstyle(tmp_path / "a.mbstyle", STYLE).read_bytes()
    random, refused = np.random.default_rng(0), 0
    for trial in range(150):
        damaged = bytearray(whole)
        damaged[random.integers(750)] = random.choice([0, 1, 9, 127, 255])
        (path := tmp_path / f"{trial}.mbstyle").write_bytes(damaged)
        try:
            assert len(read_mbstyle(path)) == 5
        except FormatError:
            refused += 1
    assert refused > 75
