import json
import os
import re
import shutil
import subprocess
import time
import tomllib

import numpy as np
import psutil
import pytest

from motionserve.core import InputError, MotionServeError, locked_folder
from motionserve.motion import read_clip
from motionserve.motion.quality import judge
from motionserve.planner import play_script
from motionserve.planner.dataset import DatasetSettings, generation, make_dataset
from motionserve.planner.dataset import folder as dataset_folder
from motionserve.planner.dataset.scripts import RandomScript
from motionserve.planner.script import parse_script
from support import REPOSITORY, shared
from support.cli import COMMAND, refuses, succeeds
from support.motion_files import assert_same_motion, robot_qpos
from support.service import eventually

SHORT = DatasetSettings(seconds=1.5, step_seconds=(0.5, 0.8))
OPTIONS = {"seed": 3, "dialect": "mjlab", "settings": SHORT, "workers": 1}


def content(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files if path.suffix != ".lock"}


def rows(folder):
    return [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    make_dataset(folder := tmp_path_factory.mktemp("whole"), 18, **OPTIONS)
    return folder


def test_each_clip_passes_and_is_what_its_script_plays(whole, starter):
    assert [row["file"] for row in rows(whole)] == sorted(p.name for p in whole.glob("*.npz"))
    assert len({row["sha256"] for row in rows(whole)}) == 18
    for row in rows(whole)[::6]:
        clip = read_clip(whole / row["file"])
        assert judge(clip).passed and (clip.fps, len(clip)) == (row["fps"], row["frames"])
        played = play_script(starter.agent(row["seed"]), parse_script(row["script"]))
        assert_same_motion(clip[::5], played[::3], 2e-3)


def test_scripts_keep_to_their_settings(starter):
    settings = DatasetSettings(speed=(0.7, 0.9), side_speed=(0.3, 0.3), turn_degrees=(40, 50))
    kinds, styles, qpos = set(), set(), robot_qpos(1, heading=0)[0]
    for seed in range(30):
        script = RandomScript(settings, {"walk": 1, "jog": 1}, starter, [seed])
        while script.next_step(qpos):
            pass
        assert sum(step.frames for step in parse_script(script.steps)) == 240
        for kind, step in zip(script.kinds, script.steps, strict=True):
            kinds.add(kind), styles.add(step["style"])
            if "move" in step:
                least, most = {"straight": (0, 0), "turn": (40, 50), "side_step": (90, 90)}.get(
                    kind, (180, 180)
                )
                assert least - 0.1 < abs(np.degrees(np.arctan2(*step["move"]))) < most + 0.1
                assert step["speed"] == 0.3 if "face" in step else 0.7 <= step["speed"] <= 0.9
    assert (kinds, styles) == (set(dict(settings.steps)), {"walk", "jog", "idle"})


def test_a_damaged_folder_is_completed_to_the_same_bytes(whole, tmp_path):
    shutil.copytree(whole, folder := tmp_path / "set")
    lines = (folder / "manifest.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "manifest.jsonl").write_bytes(b"".join(lines[:14]) + lines[14][:50])
    (folder / "clip_000002.npz").unlink()
    for name in ("clip_000005.npz", "clip_000014.npz", ".0123abcd.clip_000015.npz"):
        (folder / name).write_bytes(b"PK")
    assert make_dataset(folder, 18, **OPTIONS).written == 6
    assert content(folder) == content(whole)
    assert make_dataset(folder, 18, **OPTIONS).written == 0


def test_other_settings_and_other_files_are_not_mixed_in(whole, tmp_path):
    before = content(whole)
    for change, cause in [
        ({"seed": 4}, "seed 3, not 4"),
        ({"dialect": "beyondmimic"}, "dialect"),
        ({"settings": DatasetSettings(seconds=2)}, "seconds 1.5, not 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            make_dataset(whole, 20, **OPTIONS | change)
    with pytest.raises(InputError, match="holds 18 clips already"):
        make_dataset(whole, 5, **OPTIONS)
    with locked_folder(whole), pytest.raises(InputError, match="Another process"):
        make_dataset(whole, 20, **OPTIONS)
    assert content(whole) == before
    (tmp_path / "notes.txt").write_text("mine")
    assert "holds other files" in refuses("dataset", "--count", 1, "-o", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_clips_that_fail_are_replaced_and_a_hopeless_run_ends(tmp_path, monkeypatch):
    def judge_on_floor(floors):
        monkeypatch.setattr(generation, "judge", lambda clip, **_: judge(clip, floor=next(floors)))

    judge_on_floor(iter([0, 0.2, 0.2, 0]))
    report = make_dataset(tmp_path / "some", 2, **OPTIONS)
    assert [row["candidate"] for row in rows(tmp_path / "some")] == [0, 3]
    assert (report.rejected, report.failures["penetration"]) == (2, 2)
    judge_on_floor(iter([0.2] * 16))
    monkeypatch.setattr(dataset_folder, "MAX_REJECTED_IN_A_ROW", 10)
    with pytest.raises(MotionServeError, match="10 clips in a row were rejected"):
        make_dataset(tmp_path / "none", 2, **OPTIONS)


def test_the_command_simulates_and_writes_sonic_folders(tmp_path):
    pytest.importorskip("mujoco")
    policy = shared("data/physics/wbc-policy.onnx")
    flags = ["--count", 2, "--seconds", 1, "--dialect", "sonic", "--policy", policy, "--json"]
    assert json.loads(succeeds("dataset", *flags, "-o", tmp_path).stdout)["count"] == 2
    assert [row["simulate"]["followed"] for row in rows(tmp_path)] == [True, True]
    assert read_clip(tmp_path / "clip_000001").fps == 50


def test_the_manuals_settings_are_the_defaults():
    (text,) = re.findall(r"```toml\n(.*?)```", (REPOSITORY / "docs/robots.md").read_text(), re.S)
    assert DatasetSettings(**tomllib.loads(text)) == DatasetSettings()


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("speed = [2, 1]", [], "speed: give [least, most]"),
        ("sped = 1", [], "sped"),
        ("[steps]\nstop = 1", [], "other than stop"),
        ("[styles]\nmoonwalk = 1", [], "No style 'moonwalk'"),
        ("seconds = ", [], "not TOML"),
        ("", ["--seconds", "nan"], "seconds"),
        ("", ["--dialect", "isaac"], "Choose from"),
        ("", ["--dialect", "mjlab", "--format", "bvh"], "is for .npz"),
        ("", ["--count", 0], "count must be"),
        ("", ["--workers", 0], "workers must be"),
        ("", ["--simulate"], "model pull"),
    ],
)
def test_a_mistake_is_a_message_and_makes_no_folder(tmp_path, text, flags, cause):
    (tmp_path / "a.toml").write_text(f"# Walks\n{text}")
    flags = ["--count", 1, "--settings", "a.toml", "-o", "set", *flags]
    assert cause in refuses("dataset", *flags, cwd=tmp_path)
    assert not (tmp_path / "set").exists()


def command(folder, count):
    (settings := folder.parent / "a.toml").write_text("seconds = 1.5\nstep_seconds = [0.5, 0.8]")
    flags = ["--seed", 3, "--dialect", "mjlab", "--settings", settings, "--count", count]
    return ["dataset", *map(str, flags), "-o", str(folder)]


@pytest.mark.slow
def test_a_killed_run_leaves_no_workers_and_resumes_to_the_same_bytes(whole, tmp_path):
    folder = tmp_path / "set"
    with subprocess.Popen([*COMMAND, *command(folder, 5000), "--workers", "2"]) as process:
        while process.poll() is None and not (folder / "manifest.jsonl").exists():
            time.sleep(0.002)
        psutil.Process(process.pid).suspend()
        workers = psutil.Process(process.pid).children()
        process.kill()
    assert len(workers) >= 2
    eventually(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers), 30)
    make_dataset(folder, max(18, len(list(folder.glob("*.npz")))), **OPTIONS)
    ours, theirs = content(folder), content(whole)
    assert all(ours[name].startswith(data) for name, data in theirs.items())


@pytest.mark.slow
@pytest.mark.ray
def test_a_cluster_gives_the_same_bytes(whole, tmp_path):
    from support.ray_cluster import RayCluster

    with RayCluster() as cluster:
        cluster.start_nodes({"head": {"num_cpus": 0}, "worker": {"num_cpus": 1}})
        flags = ["--address", cluster.address]
        succeeds(*command(tmp_path / "set", 18), *flags, env=os.environ | cluster.env)
        succeeds("convert", whole, tmp_path / "tables", *flags, env=os.environ | cluster.env)
    assert content(tmp_path / "set") == content(whole)
    assert len(list((tmp_path / "tables").glob("*.npz"))) == 18
