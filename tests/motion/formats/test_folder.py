import numpy as np
import pytest

from motionserve.motion import FormatError, write_clip
from motionserve.motion.formats.folder import clip_files, describe_skipped
from support.motion_files import robot, robot_qpos


def test_motion_that_is_not_read_is_named_unless_it_was_converted(tmp_path):
    (tmp_path / "raw").mkdir()
    write_clip(robot(), tmp_path / "walk.bvh.gz")
    write_clip(robot(), tmp_path / "dance", dialect="sonic")
    np.savetxt(tmp_path / "qpos.txt", robot_qpos())
    (tmp_path / "notes.txt").write_text("Takes 1 to 3 are from Monday.")
    (tmp_path / "gone.txt").symlink_to("nowhere")
    for name in ("Walk.FBX", "jump.fbx", "run.fbx", "._run.fbx", "photo.jpg"):
        (tmp_path / "raw" / name).touch()

    assert [path.name for path in clip_files(tmp_path)] == ["dance", "walk.bvh.gz"]
    table, fbx = describe_skipped(tmp_path)
    assert table.startswith("Skipped qpos.txt. ") and ".csv" in table
    assert fbx.startswith("Skipped jump.fbx and 1 more. ") and "GLB" in fbx
    assert describe_skipped(tmp_path / "dance") == describe_skipped(tmp_path / "qpos.txt") == []


def test_a_folder_of_fbx_alone_gets_the_way_through_glb(tmp_path):
    (tmp_path / "walk.fbx").touch()
    with pytest.raises(FormatError, match=r"no motion files .*walk\.fbx.*GLB"):
        clip_files(tmp_path)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_list_of_files_is_no_clip_however_many_digits_its_text_has(tmp_path, delimiter):
    cells = ["01_01.bvh", "22.93", "2b3c" * 20, '"' + ", ".join(map(str, range(40))) + '"']
    rows = [["file", "seconds", "sha", "glitch_frames"], cells, cells]
    for name in ("index.csv", "index.txt"):
        (tmp_path / name).write_text("\n".join(map(delimiter.join, rows)))
    np.savetxt(tmp_path / "qpos.csv", robot_qpos(), f"take_1{delimiter}" + f"%f{delimiter}" * 36)
    np.savetxt(tmp_path / "quoted.csv", robot_qpos(), '"' + delimiter.join(["%f"] * 36) + '"')

    assert [path.name for path in clip_files(tmp_path)] == ["qpos.csv", "quoted.csv"]
    assert describe_skipped(tmp_path) == []
