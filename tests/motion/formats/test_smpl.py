from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import FormatError, read_clip, read_clip_file, write_clip
from motionserve.motion.geometry import rotations
from support.motion_files import assert_same_motion, human, refusal
from support.walks import human_walk

WALK = replace(human_walk()[:30], fps=60.0)
POSES = rotations.xyzw_to_axis_angle(WALK.local_rotation_xyzw)
TRANS = WALK.root_translation


@pytest.mark.parametrize(("dialect", "width"), [("amass", 165), ("smplh", 156), ("smpl", 72)])
def test_each_model_comes_back_as_it_was_written(tmp_path, dialect, width):
    write_clip(WALK, path := tmp_path / "walk.npz", dialect=dialect)
    file = read_clip_file(path)
    assert_same_motion(file.clip, WALK)
    assert file.notes == () and file.clip.skeleton is WALK.skeleton
    with np.load(path) as arrays:
        assert arrays["poses"].shape == (30, width)
        assert arrays["mocap_framerate"] == arrays["mocap_frame_rate"] == 60
        np.testing.assert_allclose(arrays["trans"][:, 2], TRANS[:, 1], atol=0.02)


@pytest.mark.parametrize(
    "arrays",
    [
        {"poses": POSES, "trans": TRANS, "mocap_framerate": 60},
        {"root_orient": POSES[:, 0], "pose_body": POSES[:, 1:].reshape(30, 63), "trans": TRANS},
        {
            "global_orient": rotations.xyzw_to_matrix(WALK.local_rotation_xyzw[:, :1]),
            "body_pose": np.pad(POSES[:, 1:], [(0, 0), (0, 2), (0, 0)]).reshape(1, 30, 69),
            "transl": TRANS[None],
        },
    ],
)
def test_every_spelling_is_read_and_pickled_entries_are_left_alone(tmp_path, arrays):
    objects = dict.fromkeys(["betas", "gender", "markers_meta"], np.array({"a": 1}))
    rate = {} if "poses" in arrays else {"mocap_frame_rate": 60}
    np.savez(path := tmp_path / "walk.npz", **arrays, **objects, **rate)
    clip = read_clip(path)
    shift = clip.root_translation[0] - TRANS[0]
    assert np.linalg.norm(shift) < 0.4
    assert_same_motion(replace(clip, root_translation=clip.root_translation - shift), WALK)


def test_what_is_lost_is_named(tmp_path):
    poses = np.pad(POSES, [(0, 0), (0, 30), (0, 0)], constant_values=0.1)
    np.savez(path := tmp_path / "a.npz", poses=poses, trans=TRANS, betas=np.ones(16))
    notes = " ".join(note.message for note in read_clip_file(path).notes)
    assert "hands and face are left out" in notes and "mean shape" in notes


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"poses": np.ones((30, 100))}, "66, 72, 156, 165"),
        ({"poses": POSES, "trans": TRANS[1:]}, "trans must be numbers of shape [30, 3]"),
        ({"poses": np.array([{}])}, "never unpickled"),
        ({"body_pose": POSES[:, 1:]}, "no array 'root_orient'"),
        ({"poses": np.zeros((1_000_001, 66), bool)}, "limit"),
    ],
)
def test_other_arrays_are_refused(tmp_path, arrays, cause):
    np.savez(path := tmp_path / "a.npz", **arrays)
    assert cause in refusal(path)
    path.unlink()


def test_another_skeleton_has_to_be_retargeted(tmp_path):
    with pytest.raises(FormatError, match=r"retarget\(clip, 'smplx22'\)"):
        write_clip(human(), tmp_path / "a.npz", dialect="amass")
