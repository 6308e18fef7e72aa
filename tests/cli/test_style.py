import json

import numpy as np
import pytest

from motionserve.core.files import sha256_of
from motionserve.core.folders import DATA_VARIABLE
from motionserve.motion import Clip, Skeleton, write_clip
from motionserve.styles import read_style, user_styles, write_style
from support.cli import refuses, succeeds
from support.mbstyle import write_mbstyle
from support.poses import gliding_qpos, gliding_style, wandering


@pytest.fixture
def clip(tmp_path, monkeypatch):
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path / "data"))
    write_clip(Clip.from_qpos(gliding_qpos(60)), tmp_path / "glide.npz")
    return tmp_path / "glide.npz"


def test_a_clip_becomes_a_listed_style_that_only_force_replaces(clip):
    added = succeeds("style", "add", clip, "--name", "glide", "--key", "G")
    assert "measured as 0.6 m/s" in added.stderr
    (style,) = user_styles()
    assert (style.name, style.speed, style.key, len(style)) == ("glide", 0.6, "g", 60)
    assert style.source_sha256 == (sha256_of(clip),)

    assert "--force" in refuses("style", "add", clip, "--name", "glide", "--speed", 2)
    assert user_styles()[0].speed == 0.6
    succeeds("style", "add", clip, "--name", "glide", "--speed", 2, "--force")
    rows = [line.split() for line in succeeds("style", "list").stdout.splitlines()]
    assert rows[-1] == ["glide", "posture", "-", "2", "60", "6-11", "user"]
    assert "model" in next(row for row in rows if row[0] == "idle")


def test_every_option_reaches_the_file_and_clashes_are_told(clip, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    write_style(gliding_style("other", key="7"), folder / "other.style")
    write_clip(Clip.from_qpos(gliding_qpos(60, fps=60), fps=60), tmp_path / "fast.bvh")
    result = succeeds(
        *("style", "add", clip, tmp_path / "fast.bvh", "--name", "walk", "--styles", folder),
        *("--frames", "10:20", "--frames", "-11:", "--durations", "6-8,12", "--key", "7"),
        *("--heading-correction", "-90", "--description", "Mine", "--json"),
    )
    report, style = json.loads(result.stdout), read_style(folder / "walk.style")
    assert (report["frames"], report["clips"], report["durations"]) == (16, 2, [6, 7, 8, 12])
    assert (style.description, len(style.source_sha256)) == ("Mine", 2)
    np.testing.assert_allclose(style.headings, -np.pi / 2, atol=1e-4)
    assert "'7' is already taken by other" in result.stderr
    assert "the model's own 'walk'" in result.stderr
    assert user_styles() == []

    listed = json.loads(succeeds("style", "list", "--styles", folder, "--json").stdout)
    assert [(s["from"], s["frames"]) for s in listed if s["name"] == "walk"] == [("user", 16)]


def test_an_mbstyle_brings_its_name_and_settings(clip, tmp_path):
    released = gliding_style("walk_gun", speed=0.25, durations=(6, 7))
    succeeds("style", "add", write_mbstyle(tmp_path / "x.mbstyle", released), "--frames", "2:")
    (style,) = user_styles()
    assert (style.name, style.speed, style.durations, len(style)) == ("walk_gun", 0.25, (6, 7), 10)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "--name"),
        (["--name", "../up"], "cannot name a style"),
        (["--name", "s", "--key", "W"], "viewer keeps"),
        (["--name", "s", "--frames", "10-20"], "START:END"),
        (["--name", "s", "--frames", "50:70"], "60 frames"),
        (["--name", "s", "--durations", "11-6"], "6-11"),
    ],
)
def test_a_mistake_writes_nothing(clip, tmp_path, flags, message):
    assert message in refuses("style", "add", clip, *flags)
    assert not (tmp_path / "data").exists()


def test_a_creature_is_refused(clip, tmp_path):
    snake = Skeleton("snake", tuple("abcdef"), np.arange(-1, 5), np.tile([0, 0, 0.2], (6, 1)))
    write_clip(wandering(snake), tmp_path / "snake.npz")
    assert "not a humanoid" in refuses("style", "add", tmp_path / "snake.npz", "--name", "snake")
