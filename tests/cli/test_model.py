import json
import re

import pytest

from motionserve.motion import Clip, write_clip
from support import cli, releases
from support.hub import Hub
from support.poses import gliding_qpos


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("releases"), releases.Model.tiny()
    layouts = ("safetensors", "gguf")
    folders = {name: releases.write_release(folder / name, name, model) for name in layouts}
    with Hub(releases.as_published(folders), folders) as hub:
        hub.sources = folders
        yield hub


def run(hub, folder, *arguments):
    with hub.start_cli(folder, "model", *arguments) as process:
        out, err = process.communicate(timeout=300)
    assert "Traceback" not in err
    return process.returncode, out, err


def test_pull_reports_on_standard_output_and_talks_on_standard_error(hub, tmp_path):
    status, out, err = run(hub, tmp_path, "pull", "g1", "--source", "gguf", "--json")
    report = json.loads(out)
    assert status == 0
    assert report["folder"] == str(tmp_path / "cache/models/g1")
    assert report["licence"] == "NVIDIA Open Model License"
    assert report["published_weights"] is report["published_styles"] is True
    assert len(report["styles"]) == 15
    assert "100%" in err


def test_a_converted_stand_in_fails_the_check_of_the_real_weights(hub, tmp_path):
    status, out, err = run(hub, tmp_path, "convert", hub.sources["safetensors"], "my model")
    assert status == 0
    assert "NVIDIA Open Model Agreement" in out
    assert "motionserve's own stand in" in err
    assert f"motionserve model check '{tmp_path / 'my model'}'" in err

    status, out, err = run(hub, tmp_path, "check", "my model", "--json")
    report = json.loads(out)
    assert (status, report["passed"], report["numeric_skipped"]) == (1, False, None)
    assert not any(figure["passed"] for figure in report["numeric"] if figure["name"] == "codes")
    assert "--source gguf" in err


def test_the_starter_passes():
    out = cli.succeeds("model", "check", "starter", "--legs", 6).stdout
    assert "Fréchet distance to captured walking" in out
    assert "speed error" in out
    assert "No numeric check: these are not the published weights." in out
    assert out.endswith("Passed.\n")


def test_check_says_what_it_assumed_of_the_clips_every_time(tmp_path):
    for name, frames in (("one", 40), ("two", 50)):
        write_clip(Clip.from_qpos(gliding_qpos(frames)), tmp_path / f"{name}.csv")
    for _ in range(2):
        err = cli.succeeds("model", "check", "starter", "--legs", 0, "--clips", tmp_path).stderr
        assert re.search(r"one\.csv: .*30 FPS.*likewise for 1 more: .*two\.csv", err)


def test_mistakes(hub, tmp_path):
    status, out, err = run(hub, tmp_path, "pull", "soma")
    assert (status, out) == (1, "")
    assert (
        err == "error: No model 'soma' to download. There are g1, g1-meshes and g1-policy; "
        "starter is built in.\n"
    )

    # The stand-ins are tiny, so as the real release they have the wrong tensors.
    assert "lacks the tensor" in cli.refuses(
        "model", "convert", hub.sources["gguf"], tmp_path / "out"
    )
    assert not list(tmp_path.glob("*out"))
