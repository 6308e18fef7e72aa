"""What had to be assumed reaches the caller, and a file that is cut off is refused."""

import gzip
import re

import numpy as np
import pytest

from motionserve.motion import AssumptionWarning, read_clip, read_clip_file, write_clip
from motionserve.motion.formats import read_figure
from support.motion_files import assert_same_motion, human, refusal, robot, robot_qpos


def test_reading_warns_of_every_note(tmp_path):
    write_clip(robot(), path := tmp_path / "a.csv")
    with pytest.warns(AssumptionWarning) as caught:
        read_clip(path)
    notes = read_clip_file(path).notes
    assert [str(each.message) for each in caught] == [f"{path}: {note}" for note in notes]
    assert len(notes) == 3 and {each.filename for each in caught} == {__file__}


def test_writing_warns_of_what_changed(tmp_path):
    with pytest.warns(AssumptionWarning, match="resampled from 120 FPS"):
        write_clip(robot(fps=120), tmp_path / "a.csv")


def test_a_target_warns_of_its_guessed_unit(tmp_path):
    write_clip(human(), path := tmp_path / "a.bvh")
    path.write_text(re.sub("0e-2", "0", path.read_text()))
    with pytest.warns(AssumptionWarning) as caught:
        read_figure(path)
    assert "inferred centimetres" in str(caught[0].message)


@pytest.mark.filterwarnings("error::motionserve.motion.AssumptionWarning")
@pytest.mark.parametrize("suffix", [".bvh", ".htr", ".glb", ".npz"])
def test_our_own_files_give_no_warning(tmp_path, suffix):
    write_clip(clip := human(), path := tmp_path / f"a{suffix}")
    assert_same_motion(read_clip(path, allow_truncated=True), clip)


def without_lines(count, characters=0):
    """Remove so many lines from the end, then so many characters."""

    def cut(data):
        kept = b"".join(data.splitlines(keepends=True)[:-count])
        return kept[: len(kept) - characters]

    return cut


@pytest.mark.parametrize(
    ("name", "cut", "frames"),
    [
        ("a.bvh", without_lines(50), 50),
        ("a.bvh", without_lines(1, 300), 98),
        ("a.htr", without_lines(31), 70),
        ("a.htr", without_lines(31, 30), 69),
        ("a.csv", without_lines(50, 100), 49),
        ("a.csv.gz", lambda data: gzip.compress(gzip.decompress(data), 0)[:-50], 99),
        ("a.npy", lambda data: data[: -36 * 8 * 40 - 1], 59),
        ("sonic/joint_pos.csv", without_lines(5), 95),
        ("sonic/*_[pq]*.csv", without_lines(50), 50),
    ],
)
def test_a_cut_off_file_is_read_only_on_request(tmp_path, name, cut, frames):
    path = tmp_path / name.partition("/")[0]
    clip = robot(100, 50 if "/" in name else 30)
    if name.endswith(".npy"):
        np.save(path, robot_qpos(100))
    else:
        write_clip(clip, path, dialect="sonic" if "/" in name else None)
    for file in tmp_path.glob(name):
        file.write_bytes(cut(file.read_bytes()))
    assert re.search("cut off: .* --allow-truncated", refusal(path))
    file = read_clip_file(path, allow_truncated=True)
    assert "it is cut off" in file.notes[0].message
    assert_same_motion(file.clip, clip[:frames])
