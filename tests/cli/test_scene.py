"""`motionserve scene`, and `render` of a scene."""

import json

import numpy as np
import pytest
from PIL import Image

from motionserve.motion import read_clip
from support import cli, shared
from support.node import in_node

SCENE = {
    "obstacles": [{"circle": [0, 1.5, 0.3]}, {"box": [4, 0, 1.6, 0.8, 0.0]}],
    "seats": [{"name": "bench", "at": [2, 1, 0], "height": 0.45}],
    "agents": [
        {"name": "a", "start": [0, 0, 0], "script": [{"go_to": [0, 3]}]},
        {"name": "歩く b", "start": [2, 2, 0], "script": [{"sit": "bench"}]},
    ],
}


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "scene.json").write_text(json.dumps(SCENE))
    return path


def test_a_folder_gets_a_clip_for_each_agent_in_any_format(file, tmp_path):
    cli.succeeds("scene", file, "-o", tmp_path / "out")
    cli.succeeds("scene", file, "-o", tmp_path / "out", "--format", "bvh")
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["a.bvh", "a.npz", "歩く b.bvh", "歩く b.npz"]
    a, b = (read_clip(tmp_path / "out" / name) for name in names[1::2])
    assert len(a) == len(b)
    np.testing.assert_allclose(a.root_translation[-1, ::2], [0, 3], atol=0.01)
    np.testing.assert_allclose(b.root_translation[-1, ::2], [2, 1], atol=0.01)


def test_a_glb_holds_everyone_with_their_own_meshes_and_the_props(tmp_path):
    agents = [{"name": "robot", "script": [{"go_to": [0, 1]}]}]
    for x, name in enumerate(["CesiumMan", "mesh2motion_human"], 1):
        character, script = str(shared(f"data/formats/glb/{name}.glb")), [{"go_to": [-x, 1]}]
        agents.append({"name": name, "start": [-x, 0], "script": script, "character": character})
    (file := tmp_path / "scene.json").write_text(json.dumps(SCENE | {"agents": agents}))
    cli.succeeds("scene", file, "-o", tmp_path / "shot.glb")
    sources = [(agent["character"], []) for agent in agents[1:]]
    found, *originals = in_node(tmp_path, [(tmp_path / "shot.glb", [0, 60]), *sources])
    inherited = {each["code"] for original in originals for each in original["problems"]}
    assert {each["code"] for each in found["problems"]} <= inherited
    assert {"obstacle_0", "obstacle_1", "bench"} <= set(found["names"])
    for x, agent in enumerate(agents):
        own = [name.startswith(agent["name"]) for name in found["names"]]
        first, last = np.median(np.array(found["positions"])[:, own], axis=1)[:, ::2]
        np.testing.assert_allclose([first, last], [[-x, 0], [-x, 1]], atol=0.2)
    assert found["body"][1][0] == pytest.approx(4.8), "the box is part of it"


def test_render_shows_a_scene_and_its_plan(file, tmp_path):
    cli.succeeds("render", file, "-o", tmp_path / "plan.png", "--plan-view")
    cli.succeeds("render", file, "-o", tmp_path / "shot.png", "--pictures", 1, "--size", "160x120")
    plan = np.array(Image.open(tmp_path / "plan.png"))
    rows, columns = np.nonzero((plan == (64, 170, 160)).all(-1))  # the first agent's disc
    assert columns.mean() > 600 and rows.mean() < 300, "it ends at +Z, and +X is to the left"
    assert np.array(Image.open(tmp_path / "shot.png")).shape == (120, 160, 3)


def test_mistakes_are_refused_before_anything_is_written(file, tmp_path):
    assert "--format bvh" in cli.refuses("scene", file, "-o", tmp_path / "out.bvh")
    file.write_text(json.dumps({"agents": [{"name": "a", "script": [{"action": "fly"}]}]}))
    assert "scene.json: agents[0].script[0]: No action" in cli.refuses(
        "scene", file, "-o", tmp_path / "out"
    )
    assert list(tmp_path.iterdir()) == [file]
