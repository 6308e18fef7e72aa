"""The style type, its file and the library of styles."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import safetensors
import safetensors.numpy

from motionserve.core.folders import DATA_VARIABLE
from motionserve.motion import FormatError, InputError, g1
from motionserve.styles import (
    Style,
    StyleLibrary,
    UnknownStyleError,
    read_style,
    user_styles,
    write_style,
)
from support.poses import gliding_qpos, gliding_style

STYLE = gliding_style(key="g", description="Gleitet 滑る", durations=(8, 6), source_sha256=("ab",))


def rewritten(tmp_path, **settings):
    path = tmp_path / "glide.style"
    write_style(STYLE, path)
    with safetensors.safe_open(path, "numpy") as file:
        changed = json.loads(file.metadata()["motionserve.style"]) | settings
    arrays = safetensors.numpy.load(path.read_bytes())
    path.write_bytes(safetensors.numpy.save(arrays, {"motionserve.style": json.dumps(changed)}))
    return path


def test_key_poses_are_relative_to_the_track_and_give_the_qpos_back():
    assert not STYLE.positions[:, 0, ::2].any()
    assert (STYLE.rotations[:, g1.TIPS] == np.eye(3)).all()
    assert STYLE.poses.shape == (12, 303)
    np.testing.assert_allclose(STYLE.qpos, gliding_qpos(), atol=1e-6)


def test_windows_follow_the_seed_and_never_straddle_clips():
    assert [STYLE.window(seed).start for seed in (0, 7, 8, 23)] == [0, 7, 0, 23 % 8]
    style = Style.from_qpos("two", [gliding_qpos(4), gliding_qpos(6)], speed=1)
    windows = {(style.window(seed).start, style.window(seed).stop) for seed in range(20)}
    assert windows == {(0, 4), (4, 8), (5, 9)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        *(({"name": name}, "cannot name") for name in ("", "../up", "Jog", "a\n", "x" * 65, 7)),
        *(({"speed": speed}, "speed is from") for speed in (-1, 6, np.nan)),
        *(({"durations": lengths}, "plan lengths") for lengths in ((), (17,), (6.5,), 6)),
        ({"key": "gg"}, "one lower-case letter"),
        ({"clip_starts": (0, 10)}, r"10 \+ 2"),
        ({"clip_starts": (4,)}, "at least 4 frames"),
        ({"track": np.zeros((12, 3))}, r"shape \[12, 2\]"),
        ({"headings": np.full(12, np.inf)}, "finite"),
    ],
)
def test_an_unfit_style_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        replace(STYLE, **change)


def test_the_file_keeps_everything(tmp_path):
    write_style(STYLE, tmp_path / "glide.style")
    read = read_style(tmp_path / "glide.style")
    for field in Style.__dataclass_fields__:
        np.testing.assert_equal(getattr(read, field), getattr(STYLE, field))
    assert [path.name for path in tmp_path.iterdir()] == ["glide.style"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"version": 3}, "format 3.*Upgrade"),
        ({"name": "../x"}, "cannot name"),
        ({"speed": "fast"}, "damaged"),
        ({"key": None}, "damaged"),
        ({"clip_starts": [0, 99]}, "damaged"),
    ],
)
def test_faulty_settings_are_refused(tmp_path, settings, message):
    with pytest.raises(FormatError, match=message):
        read_style(rewritten(tmp_path, **settings))


def test_seeded_damage_gives_a_style_or_a_clear_error(tmp_path):
    whole, random, refused = rewritten(tmp_path).read_bytes(), np.random.default_rng(0), 0
    for trial in range(200):
        damaged = bytearray(whole if trial % 10 else whole[: random.integers(1000, len(whole))])
        damaged[random.integers(560)] = random.choice(list(b'0 9,"[]-\xff'))
        (path := tmp_path / f"{trial}.style").write_bytes(damaged)
        try:
            assert len(read_style(path)) == 12
        except FormatError:
            refused += 1
    assert refused > 100
    with pytest.raises(FormatError, match="Cannot read"):
        read_style(tmp_path / "absent.style")


def test_a_later_style_replaces_an_earlier_and_an_unknown_one_lists_the_rest():
    library = StyleLibrary([gliding_style("walk"), STYLE, gliding_style("walk", speed=2)])
    assert library["walk"].speed == 2
    with pytest.raises(UnknownStyleError) as caught:
        library["wlak"]
    between_workers = pickle.loads(pickle.dumps(caught.value))
    assert str(between_workers) == "No style 'wlak'. Choose from: glide, walk."


def test_user_styles_come_from_the_data_folder_or_a_named_one(tmp_path, monkeypatch):
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path))
    assert user_styles() == []
    with pytest.raises(InputError, match="no folder of styles"):
        user_styles(tmp_path / "styles")
    (tmp_path / "styles").mkdir()
    for name in ("b", "a"):
        write_style(gliding_style(name), tmp_path / "styles" / f"{name}.style")
    for stray in ("._a.style", "notes.txt"):
        (tmp_path / "styles" / stray).write_text("not a style")
    assert [style.name for style in user_styles()] == ["a", "b"]
    assert user_styles(tmp_path) == []
