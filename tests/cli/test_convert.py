import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from motionserve.motion import read_clip, read_clip_file, write_clip
from support import shared
from support.cli import COMMAND, refuses, succeeds
from support.motion_files import assert_same_motion, human, robot, robot_qpos, split_glb


@pytest.fixture
def walk(tmp_path):
    write_clip(human(31), path := tmp_path / "walk.bvh")
    return path


def test_what_was_inferred_goes_to_standard_error(tmp_path):
    write_clip(robot(), source := tmp_path / "wave.csv", dialect="unitree")
    result = succeeds("convert", source, tmp_path / "out.csv")
    assert result.stdout == ""
    assert "wave.csv: no frame rate is stored; assumed 30 FPS" in result.stderr
    assert "xyzw order" in result.stderr and "(--quaternion-order overrides)" in result.stderr
    qpos = np.loadtxt(tmp_path / "out.csv", delimiter=",")
    np.testing.assert_allclose(qpos, robot_qpos(), atol=1e-6)


def test_reading_flags_leave_nothing_to_infer(tmp_path):
    write_clip(robot(), source := tmp_path / "wave.csv")
    flags = ["--source-fps", 50, "--quaternion-order", "wxyz", "--joint-order", "mujoco"]
    result = succeeds("convert", source, tmp_path / "wave", *flags, "--dialect", "sonic")
    assert len(result.stderr.splitlines()) == 1
    assert_same_motion(read_clip(tmp_path / "wave"), robot(fps=50))


@pytest.mark.parametrize("trim", [("--frames", "6:19"), ("--seconds", "0.2:0.61")])
def test_trimming_and_resampling_for_a_game_engine(walk, trim):
    output = walk.with_suffix(".glb")
    succeeds("convert", walk, output, *trim, "--fps", 60, "--in-place")
    assert split_glb(output.read_bytes())[0]["nodes"][0]["name"] == "root"
    assert_same_motion(read_clip(output)[::2], human(31)[6:19])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["out.fbx"], "GLB"),
        (["out.csv"], "only the G1's joints"),
        (["walk.bvh"], "is the input"),
        (["out.glb", "--frames", "20:99"], "has 31 frames"),
        (["out.glb", "--seconds", "soon"], "START:END"),
        (["out.glb", "--unit", "yards"], "m, dm, cm"),
    ],
)
def test_a_mistake_is_a_message_and_writes_nothing(walk, arguments, cause):
    assert cause in refuses("convert", walk, *arguments, cwd=walk.parent)
    assert list(walk.parent.iterdir()) == [walk]


def test_a_sonic_folder_is_not_written_over(tmp_path):
    write_clip(robot(fps=50), folder := tmp_path / "wave", dialect="sonic")
    for source in (folder, folder / "body_pos.csv"):
        assert "is the input" in refuses("convert", source, folder / "joint_pos.csv")


def test_a_characters_own_animation_is_trimmed_as_it_is(tmp_path):
    source = shutil.copy(shared("data/formats/glb/robot.glb"), tmp_path / "robot.vrm")
    flags = ["--animation", "Robot_Jump", "--frames", "2:", "--to", source]
    succeeds("convert", source, output := tmp_path / "jump.glb", *flags)
    jump = read_clip(source, animation="Robot_Jump")[2:]
    np.testing.assert_allclose(read_clip(output).positions(), jump.positions(), atol=5e-4)
    assert (
        split_glb(output.read_bytes())[0]["meshes"] == split_glb(source.read_bytes())[0]["meshes"]
    )


def test_a_users_rig_keeps_its_rest_pose(tmp_path):
    rig, output = shared("data/formats/bvh/rokoko_dance.bvh"), tmp_path / "out.bvh"
    succeeds("convert", shared("data/cmu/02_01.bvh.gz"), output, "--frames", ":20", "--to", rig)
    ours, theirs = (read_clip(path).skeleton.offsets[1:] for path in (output, rig))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_table_names_its_rate_for_the_reader(tmp_path):
    write_clip(robot(121, 120), source := tmp_path / "capture.bvh")
    said = succeeds("convert", source, tmp_path / "a.csv", "--dialect", "unitree").stderr
    assert "a.csv: resampled from 120 FPS" in said and "--input_fps 30" in said
    assert len(np.loadtxt(tmp_path / "a.csv", delimiter=",")) == 31


def test_a_cut_off_file_needs_the_flag(walk):
    walk.write_text(walk.read_text().replace("Frames: 31", "Frames: 90"))
    output = walk.with_suffix(".npz")
    assert "--allow-truncated" in refuses("convert", walk, output)
    said = succeeds("convert", walk, output, "--allow-truncated").stderr
    assert "declares 90 frames and holds 31" in said and len(read_clip(output)) == 31


LIBRARY = (
    "import sys, motionserve.motion as m; m.write_clip(m.read_clip('a.npz'), 'b.bvh', fps=9000)"
)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
@pytest.mark.parametrize(
    "command",
    [[*COMMAND, "convert", "a.npz", "b.bvh", "--fps", "9000"], [sys.executable, "-c", LIBRARY]],
    ids=["command", "library"],
)
def test_sigterm_leaves_no_partial_file(tmp_path, command):
    write_clip(human(300), source := tmp_path / "a.npz")
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while process.poll() is None and list(tmp_path.iterdir()) == [source]:
            time.sleep(0.01)
        process.terminate()
        assert process.communicate(timeout=60)[1] == b""
    assert (process.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [source])


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_running_out_of_memory_is_a_message(tmp_path):
    write_clip(robot(2940), source := tmp_path / "a.npz")
    command = ["sh", "-c", 'ulimit -v 1000000; OPENBLAS_NUM_THREADS=1 exec "$@"', "sh", *COMMAND]
    command += ["convert", "a.npz", "b.glb", "--fps", "10000"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and done.stderr.startswith("error: There is not enough memory")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("name", "flags", "kind"),
    [("a.vrma", [], "VRMA"), ("a.npz", ["--dialect", "amass"], "SMPL-X parameters")],
)
def test_a_format_of_one_human_skeleton_gets_the_robot_retargeted(tmp_path, name, flags, kind):
    write_clip(robot(), source := tmp_path / "wave.csv")
    succeeds("convert", source, tmp_path / name, *flags)
    file = read_clip_file(tmp_path / name)
    assert (file.format, len(file.clip)) == (kind, 12)
    assert 0.8 < file.clip.root_translation[0, 1] < 1.05
