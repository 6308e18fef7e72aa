"""`plan` with places and actions, `inbetween` and `render`."""

import ctypes.util
import json
import os

import numpy as np
import pytest
from PIL import Image, ImageSequence

import support
from motionserve.motion import read_clip, write_clip
from motionserve.motion.edit import resampled, with_root_track, with_track
from motionserve.motion.formats.plan_annotations import PlanAnnotations
from motionserve.motion.render import RenderOptions, render
from motionserve.motion.retarget import retarget
from support import cli
from support.stl import write_meshes


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    path = tmp_path_factory.mktemp("planned") / "walk.npz"
    cli.succeeds("plan", "--style", "walk_zombie", "--go-to", 1, 1, 0, "-o", path)
    return path


@pytest.fixture(scope="module")
def person(planned):
    write_clip(
        retarget(read_clip(planned)[:60], "smplx22"), path := planned.with_name("person.bvh")
    )
    return path


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"), int)


def orange(path):
    red, green, blue = np.moveaxis(pixels(path), -1, 0)
    return ((red - blue > 40) & (green - blue > 25)).mean()


def test_a_script_plays_a_persons_clip_from_beside_it(person, tmp_path):
    script = person.with_name("script.json")
    script.write_text(json.dumps([{"action": "person.bvh"}, {"go_to": [0, 0, 0]}]))
    cli.succeeds("plan", script, "-o", tmp_path / "out.npz")
    np.testing.assert_allclose(
        read_clip(tmp_path / "out.npz").root_translation[-1, ::2], 0, atol=1e-6
    )
    notes = PlanAnnotations.read(tmp_path / "out.npz")
    assert notes.styles[:2] == ["person.bvh", "walk"]
    assert notes.seconds[1] > 2.5
    assert "is the input" in cli.refuses("plan", script, "-o", person)
    assert "--styles is for the networks" in cli.refuses(
        "plan", "--engine", "graph", "--styles", tmp_path, "-o", tmp_path / "no.npz"
    )


def test_inbetween_writes_motion_or_says_why_not(tmp_path):
    keys, out = tmp_path / "keys.json", tmp_path / "out.glb"
    keys.write_text('[{"seconds": 3, "position": [1, 2], "pose": "walk_wave"},  // waving\n]')
    assert "3.03 s through 1 key" in cli.succeeds("inbetween", keys, "-o", out).stderr
    np.testing.assert_allclose(read_clip(out).root_translation[-1, ::2], (1, 2), atol=1e-5)
    keys.write_text('[{"seconds": 1, "position": [30, 0]}]')
    assert "keys.json: Key 1" in cli.refuses("inbetween", keys, "-o", tmp_path / "no.glb")
    assert not (tmp_path / "no.glb").exists()
    assert "keys.json" not in cli.refuses("inbetween", keys, "--style", "nope", "-o", out)


@pytest.mark.parametrize("suffix", ["gif", "mp4"])
def test_any_skeleton_becomes_a_moving_picture(person, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    av = pytest.importorskip("av")
    render(read_clip(person), path, RenderOptions((161, 120), captions=False))
    with av.open(path) as file:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in file.decode(video=0)]
    assert len(frames) == {"gif": 40, "mp4": 60}[suffix]
    assert all((frame.min(-1) < 130).mean() > 0.02 for frame in frames)
    assert np.abs(frames[-1] - frames[0]).mean() > 1


def test_a_root_on_the_floor_does_not_change_the_picture(person, tmp_path):
    walk = read_clip(person)
    walk.root_translation[:, 0] += 10
    rooted = with_track(with_root_track(walk), 0, np.zeros((60, 3)), np.eye(4)[[3] * 60])
    render(rooted, tmp_path / "a.png", RenderOptions((120, 120), pictures=1, captions=False))
    assert (pixels(tmp_path / "a.png").min(-1) < 130).mean() > 0.02


def test_a_gif_lasts_as_long_as_its_clip(person, tmp_path):
    render(resampled(read_clip(person), 15), tmp_path / "a.gif", RenderOptions((48, 48)))
    with Image.open(tmp_path / "a.gif") as gif:
        milliseconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif))
    assert milliseconds == pytest.approx(2000, abs=50)


def test_mujoco_draws_the_g1_with_ghosts_and_without_a_display(planned, tmp_path):
    pytest.importorskip("mujoco")
    if not ctypes.util.find_library("OSMesa"):
        support.missing("OSMesa is not installed")
    bare = {
        name: value for name, value in os.environ.items() if name not in ("DISPLAY", "MUJOCO_GL")
    }
    flags = {"ghosts": [], "plain": ["--no-plans", "--meshes", write_meshes(tmp_path / "meshes")]}
    for name, more in flags.items():
        options = "--mujoco", "--pictures", 2, "--size", "200x160", "--frames", "40:", *more
        cli.succeeds("render", planned, "-o", tmp_path / f"{name}.png", *options, env=bare)
    assert pixels(tmp_path / "plain.png").shape == (160, 402, 3)
    assert orange(tmp_path / "ghosts.png") > 0.003 > 10 * orange(tmp_path / "plain.png")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "out.avi"], ".mp4, .gif or .png"),
        (["-o", "out.png", "--size", "big"], "--size"),
        (["-o", "out.png", "--size", "9000x9000"], "32 to 3840"),
        (["-o", "out.png", "--mujoco"], "only the G1"),
        (["-o", "out.png", "--no-mujoco", "--meshes", "."], "drawn by MuJoCo"),
    ],
)
def test_render_refuses_before_it_draws(person, tmp_path, options, message):
    assert message in cli.run("render", person, *options, cwd=tmp_path).stderr.splitlines()[-1]
    assert not any(tmp_path.iterdir())
