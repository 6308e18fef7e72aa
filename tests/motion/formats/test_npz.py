from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import edit, read_clip, read_clip_file, write_clip
from motionserve.motion.skeletons import SKELETONS
from support.motion_files import assert_same_motion, human, inferred, refusal, robot, stretchy

CONTACTS = np.arange(48).reshape(12, 4) % 3 == 0


def arrays(tmp_path, clip, **options):
    write_clip(clip, path := tmp_path / "written.npz", **options)
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def saved(tmp_path, contents):
    np.savez(path := tmp_path / "motion.npz", **contents)
    return path


def test_ours_holds_the_published_arrays_and_loses_nothing(tmp_path):
    clip = replace(stretchy(human()), contacts=CONTACTS, bone_ends=np.ones((21, 3)))
    contents = arrays(tmp_path, clip)
    published = {"root_translation", "local_rotation_xyzw", "positions", "contacts", "fps"}
    assert published | {"joint_names", "parents", "offsets", "format_version"} <= contents.keys()
    np.testing.assert_allclose(contents["positions"], clip.positions(), atol=1e-12)
    back = read_clip(saved(tmp_path, contents))
    for field in ("root_translation", "local_rotation_xyzw", "contacts", "local_translation"):
        np.testing.assert_array_equal(getattr(back, field), getattr(clip, field))
    assert (back.skeleton.name, back.bone_ends.all()) == ("human", True)


def test_unknown_contacts_stay_unknown(tmp_path):
    assert read_clip(saved(tmp_path, arrays(tmp_path, human()))).contacts is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "Upgrade motionserve"),
        ({"joint_names": np.array(["a", None])}, "never unpickled"),
        (
            {"root_translation": np.zeros((5, 3))},
            "root_translation must be numbers of shape [12, 3]",
        ),
        ({"root_translation": np.full((12, 3), np.nan)}, "NaN"),
        ({"local_rotation_xyzw": np.zeros((12, 21, 4))}, "unit length in frame 0"),
        ({"parents": np.arange(21)}, "one root"),
        ({"fps": 0}, "--source-fps"),
    ],
)
def test_damage_to_ours_is_refused_by_array(tmp_path, change, cause):
    assert cause in refusal(saved(tmp_path, arrays(tmp_path, human()) | change))


@pytest.mark.parametrize("name", SKELETONS)
@pytest.mark.parametrize(
    "keys", [("posed_joints", "global_rot_mats"), ("root_positions", "local_rot_mats")]
)
def test_kimodos_both_ways(tmp_path, name, keys):
    clip = replace(human(skeleton=SKELETONS[name]), contacts=CONTACTS)
    contents = arrays(tmp_path, clip, dialect="kimodo")
    file = read_clip_file(saved(tmp_path, {key: contents[key] for key in (*keys, "foot_contacts")}))
    assert (file.clip.skeleton, inferred(file)) == (SKELETONS[name], {"source_fps": 30})
    np.testing.assert_array_equal(file.clip.contacts, CONTACTS)
    assert_same_motion(file.clip, clip)


def test_kimodos_with_a_batch_axis_and_six_contacts(tmp_path):
    contents = arrays(tmp_path, robot(), dialect="kimodo")
    contents["foot_contacts"] = CONTACTS[:, [0, 1, 1, 2, 3, 3]].astype(np.float32)
    one = {key: array[None] for key, array in contents.items()}
    np.testing.assert_array_equal(read_clip(saved(tmp_path, one)).contacts, CONTACTS)
    two = {key: np.stack([array, array]) for key, array in contents.items()}
    assert "holds 2 motions" in refusal(saved(tmp_path, two))


def test_kimodos_with_another_body(tmp_path):
    tall = edit.scaled(clip := human(skeleton=SKELETONS["smplx22"]), 1.1)
    contents = arrays(tmp_path, clip, dialect="kimodo") | {"posed_joints": tall.positions()}
    assert_same_motion(read_clip(saved(tmp_path, contents)), tall)


def test_other_archives_are_named(tmp_path):
    assert "'gender', 'betas'" in refusal(saved(tmp_path, {"gender": [1], "betas": [2]}))
