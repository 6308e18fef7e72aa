import json
import re

import numpy as np
import pytest

from motionserve.motion import read_clip, write_clip
from support import cli
from support.walks import captured_walk, human_walk


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two labels' clips, and their graph."""
    folder = tmp_path_factory.mktemp("graph")
    for label in ("Stroll", "pace"):
        (folder / "clips" / label).mkdir(parents=True)
        write_clip(human_walk(frames=150), folder / "clips" / label / "take.bvh")
    (folder / "clips" / "index.csv").write_text("file,notes\n")
    flags = ["-o", "own.graph", "--mirror", "--plot", "own.png", "--json"]
    report = json.loads(cli.succeeds("graph", "build", "clips", *flags, cwd=folder).stdout)
    assert [(it["label"], it["clips"]) for it in report["labels"]] == [("stroll", 2), ("pace", 2)]
    assert (folder / "own.png").read_bytes().startswith(b"\x89PNG")
    return folder


def test_walk_and_plan_on_a_users_graph(folder):
    assert "stroll" in cli.succeeds("inspect", "own.graph", cwd=folder).stdout
    cli.succeeds(
        "graph", "walk", "own.graph", "--labels", "pace:2,stroll:2", "-o", "a.npz", cwd=folder
    )
    assert 4 <= read_clip(folder / "a.npz").seconds < 6
    cli.succeeds("plan", "--graph", "own.graph", "--style", "pace", "-o", "b.npz", cwd=folder)
    clip = read_clip(folder / "b.npz")
    assert (clip.skeleton.name, len(clip)) == ("smplx22", 120) and clip.root_translation[-1, 2] > 2
    assert "--to g1" in cli.refuses("serve", "--graph", "own.graph", "--port", 0, cwd=folder)


def test_a_path_on_the_shipped_graph(tmp_path):
    (tmp_path / "path.csv").write_text("x,z\n1,1\n1,4\n4,4\n")
    cli.succeeds("graph", "walk", "--path", "path.csv", "-o", "a.csv", cwd=tmp_path)
    ends = read_clip(tmp_path / "a.csv").root_translation[[0, -1], ::2]
    np.testing.assert_allclose(ends, [[1, 1], [4, 4]], atol=0.3)


@pytest.mark.parametrize("flags", [[], ["--fps", 13]])
def test_convert_closes_a_loop(tmp_path, flags):
    write_clip(captured_walk(150), tmp_path / "walk.npz")
    assert (
        "looped frames"
        in cli.succeeds("convert", "walk.npz", "a.npz", "--loop", *flags, cwd=tmp_path).stderr
    )
    hinges = read_clip(tmp_path / "a.npz").qpos()[:, 7:]
    np.testing.assert_allclose(hinges[0], hinges[-1], atol=1e-6)


def test_what_was_assumed_of_many_clips_is_said_once(tmp_path):
    for name in "abc":
        write_clip(captured_walk(150), tmp_path / f"{name}.csv")
    (tmp_path / "jump.fbx").touch()
    write_clip(captured_walk(150), cut := tmp_path / "cut.bvh")
    cut.write_text(cut.read_text().replace("Frames: 150", "Frames: 155"))
    rows = (tmp_path / "c.csv").read_text().splitlines()
    (tmp_path / "c.csv").write_text("\n".join(f"{n},{row}" for n, row in enumerate(rows) if n != 9))
    said = cli.succeeds("graph", "build", ".", "-o", "own.graph", cwd=tmp_path).stderr
    assert "Skipped jump.fbx" in said
    assert said.count("assumed 30 FPS") == 1 and "likewise for 2 more: b.csv, c.csv" in said
    assert said.count("wxyz order") == said.count("MuJoCo's joint order") == 1
    assert "cut.bvh: it declares 155 frames" in said and "c.csv: its rows skip 1 frames" in said


def test_plan_says_how_far_from_its_goal_a_graph_stops(tmp_path):
    flags = ["--engine", "graph", "--go-to", 0, 0, 3, "-o", "a.npz"]
    said = cli.succeeds("plan", *flags, cwd=tmp_path).stderr
    assert re.search(r"It ends 0\.\d\d m from the goal, and 1\d\d° off", said)
