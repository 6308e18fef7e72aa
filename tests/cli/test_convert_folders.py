import shutil

import pytest

from motionserve.motion import read_clip, write_clip
from motionserve.motion.formats import list_animations
from support import shared
from support.cli import refuses, run, succeeds
from support.motion_files import assert_same_motion, human, robot


def names(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


@pytest.fixture
def clips(tmp_path):
    (folder := tmp_path / "in/more").mkdir(parents=True)
    for seed, name in enumerate(["walk.bvh", "Walk.glb", "walk_bvh.npz", "more/run.v2.bvh.gz"]):
        write_clip(human(seed=seed), folder.parent / name)
    return folder.parent


def test_a_bad_file_stops_no_other_and_no_output_replaces_another(clips, tmp_path):
    (clips / "broken.bvh").write_text("HIERARCHY\nROOT")
    result = run("convert", clips, out := tmp_path / "out", "--format", "glb")
    assert result.returncode == 1 and "Failed on" in result.stderr and "broken.bvh" in result.stderr
    assert result.stderr.endswith(f"Wrote 4 clips to {out}; 1 failed.\n")
    expected = ["walk_bvh.glb", "Walk_glb.glb", "walk_bvh_2.glb", "more/run.v2.glb"]
    assert names(out) == sorted(expected)
    for seed, name in enumerate(expected):
        assert_same_motion(read_clip(out / name), human(seed=seed), 5e-4)


def test_a_second_run_does_only_what_is_missing_or_changed(clips):
    out = clips / "converted"  # which is not taken for input
    succeeds("convert", clips, out)
    (out / "Walk_glb.npz").unlink()
    write_clip(human(20), clips / "walk.bvh")
    with (out / ".motionserve-converted.jsonl").open("a") as journal:
        journal.write('{"version": 1, "ke')
    assert "Wrote 2 clips" in (said := succeeds("convert", clips, out).stderr)
    assert "2 were there already" in said and len(read_clip(out / "walk_bvh.npz")) == 20
    assert "Wrote 4 clips" in succeeds("convert", clips, out, "--frames", ":15").stderr
    assert sorted(len(read_clip(out / name)) for name in names(out)) == [12, 12, 12, 15]


def test_files_from_elsewhere_are_left_alone(tmp_path):
    for frames, name in enumerate(["a", "b", "out"], start=2):
        (tmp_path / name).mkdir()
        write_clip(robot(frames), tmp_path / name / "wave.npz")
    assert "exists already" in run("convert", "a", "out", cwd=tmp_path).stderr
    assert len(read_clip(tmp_path / "out/wave.npz")) == 4
    for name in "ab":
        said = succeeds("convert", name, "out", "--dialect", "unitree", cwd=tmp_path).stderr
        assert "--input_fps 30" in said and "partial" not in said
    assert [len(read_clip(tmp_path / "out" / n)) for n in ("wave.csv", "wave_2.csv")] == [2, 3]


def test_all_animations_of_a_file_go_to_a_folder(tmp_path):
    (tmp_path / "in").mkdir()
    source = shutil.copy(shared("data/formats/glb/robot.glb"), tmp_path / "in")
    moving = sorted(f"{each.name}.npz" for each in list_animations(source) if each.moves)
    assert "A folder as OUT" in refuses("convert", source, tmp_path / "one.npz")
    succeeds("convert", source, tmp_path / "all", "--workers", 1)
    assert names(tmp_path / "all") == moving
    jump = read_clip(source, animation="Robot_Jump")
    assert_same_motion(read_clip(tmp_path / "all/Robot_Jump.npz"), jump)
    succeeds("convert", tmp_path / "in", tmp_path / "nested")
    assert names(tmp_path / "nested") == [f"robot/{name}" for name in moving]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in", "in"], "is the input"),
        (["in", "out.glb"], "--format"),
        (["in", "out", "--format", "fbx"], "GLB"),
        (["in", "out", "--format", "../x"], "an extension"),
        (["in", "out", "--frames", "soon"], "START:END"),
        (["in", "out", "--up", "w"], "--up cannot be"),
        (["in", "out", "--workers", 2, "--address", "auto"], "not both"),
        (["nowhere", "out"], "no file or folder"),
        (["in/walk.bvh", "out.glb", "--workers", 2], "is for a folder"),
    ],
)
def test_a_mistake_is_one_message(clips, arguments, cause):
    assert cause in refuses("convert", *arguments, cwd=clips.parent)
    assert list(clips.parent.iterdir()) == [clips]


@pytest.mark.slow
def test_workers_retarget_and_report_as_one_process_does(clips, tmp_path):
    flags = ["--to", "smplx22", "--dialect", "kimodo", "--workers"]
    said = [run("convert", clips, tmp_path / "out", *flags, 2).stderr]
    (tmp_path / "out").rename(tmp_path / "two")
    said.append(run("convert", clips, tmp_path / "out", *flags, 1).stderr)
    assert said[0] == said[1] and len(names(tmp_path / "out")) == 4
    for name in names(tmp_path / "out"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
