import json

import pytest
from matplotlib.image import imread

from motionserve.motion import Clip, soma, write_clip
from support.cli import refuses, run, succeeds
from support.motion_files import split_glb
from support.poses import standing_qpos, wandering


@pytest.fixture
def takes(tmp_path):
    """A folder with a clip that stands, one that glides, and a file that is no clip."""
    qpos, folder = standing_qpos(40), tmp_path / "takes"
    (folder / "day 2").mkdir(parents=True)
    write_clip(Clip.from_qpos(qpos), folder / "day 2" / "stand.npz")
    qpos[:, 0] = [0.02 * frame for frame in range(40)]
    write_clip(Clip.from_qpos(qpos), folder / "glide.npz")
    (folder / "broken.bvh").write_text("HIERARCHY")
    return folder


def test_a_failing_clip_exits_with_1_and_gets_its_figures_and_a_plot(takes, tmp_path):
    result = run("check", takes / "glide.npz", "--json", "--plot", tmp_path / "p.png")
    report = json.loads(result.stdout)
    assert (result.returncode, report["passed"], report["failures"]) == (1, False, ["slide"])
    assert report["measures"]["slide"]["max"] == pytest.approx(0.6)
    picture = imread(tmp_path / "p.png")
    assert (picture[..., 0] > picture[..., 2] + 0.3).any()  # faults are red
    assert "Failed: slide 0.6 m/s" in run("check", takes / "glide.npz").stdout
    assert succeeds("check", takes / "day 2" / "stand.npz").stdout.endswith("Passed.\n")


def test_a_folder_is_judged_past_a_bad_file_and_what_passes_is_copied(takes):
    for _ in range(2):  # the copies are not judged the second time
        result = run("check", takes, "--copy-to", takes / "good")
        verdicts = [line.split()[0] for line in result.stdout.splitlines()[1:4]]
        assert (result.returncode, verdicts) == (1, ["error", "pass", "fail"])
        assert "1 of 3 passed" in result.stdout
    (copy,) = (takes / "good").rglob("*.*")
    assert copy == takes / "good" / "day 2" / "stand.npz"
    assert copy.read_bytes() == (takes / "day 2" / "stand.npz").read_bytes()
    report = json.loads(succeeds("check", takes / "good", copy, "--json").stdout)
    assert (report["passed"], [clip["file"] for clip in report["clips"]]) == (True, [str(copy)])


def test_a_gltf_is_copied_with_its_buffer(takes, tmp_path):
    succeeds("convert", takes / "day 2" / "stand.npz", tmp_path / "stand.glb")
    gltf, buffer = split_glb((tmp_path / "stand.glb").read_bytes())
    gltf["buffers"][0]["uri"] = "the%20data.bin"
    (takes / "stand.gltf").write_text(json.dumps(gltf))
    (takes / "the data.bin").write_bytes(buffer)
    succeeds("check", takes / "stand.gltf", "--copy-to", tmp_path / "good")
    succeeds("check", tmp_path / "good" / "stand.gltf")


def test_a_copy_never_replaces_another_file(takes, tmp_path):
    (tmp_path / "stand.npz").write_text("mine")
    assert "another file" in refuses("check", takes / "day 2" / "stand.npz", "--copy-to", tmp_path)
    assert (tmp_path / "stand.npz").read_text() == "mine"


def test_a_human_clip_gets_what_applies_and_a_word_on_the_floor(tmp_path):
    write_clip(wandering(soma.SMALL), tmp_path / "human.bvh")
    result = run("check", tmp_path / "human.bvh", "--floor", "-1", "--feet", "LeftFoot, Head")
    assert "feet: LeftFoot, Head" in result.stdout
    assert "Failed: floating" in result.stdout
    assert "only for the G1" in result.stdout
    assert "--floor overrides" in result.stderr


def test_mistakes_are_brief(takes, tmp_path):
    assert ".png" in refuses("check", takes / "glide.npz", "--plot", tmp_path / "plot.txt")
    assert "one clip" in refuses("check", takes, "--plot", tmp_path / "plot.png")
    assert "no joint 'paw'" in refuses("check", takes / "glide.npz", "--feet", "paw")
    assert "floor" in refuses("check", takes, "--floor", "nan")
