"""Real files, as users have them."""

import csv
import json
import re

import numpy as np
import pytest

from motionserve.motion import g1, read_clip, read_clip_file, soma, write_clip
from motionserve.motion.formats.options import metres_per_unit
from support import shared
from support.motion_files import HALF_MM, assert_same_motion, inferred

# The unit (where there is a standard one) and up axis of each BVH.
BVHS = {
    "accad_male1_walk.bvh": ("cm", "y"),
    "anatomical_names_zup.bvh": ("in", "z"),
    "boxing_frame_count_mismatch.bvh": ("cm", "y"),
    "cmu_02_01_120fps.bvh": ("cmu", "y"),
    "cmu_daz_10_01.bvh": ("cm", "y"),
    "cmu_max_jumping_jacks.bvh": ("cmu", "y"),
    "cmu_retargeted_6ch.bvh": ("cm", "y"),
    "fair_zombie_zup.bvh": (None, "z"),
    "makehuman_walk_zup.bvh": ("dm", "z"),
    "mixed_orders_zup.bvh": ("in", "z"),
    "momask_generated.bvh": ("m", "y"),
    "momask_template.bvh": ("m", "y"),
    "rokoko_dance.bvh": ("cm", "y"),
    "rotation_first_root.bvh": (None, "y"),
    "xsens_tpose.txt": ("cm", "y"),
}
OTHERS = {
    "htr/egnaro_skel_anim.htr": (89, 81, 24),
    "glb/CesiumMan.glb": (19, 49, 24),
    "glb/robot.glb": (43, 81, 24),
    "glb/mesh2motion_human.glb": (66, 15, 12),
    "g1-qpos/unitree_dance_102_xyzw_60hz.csv": (34, 1749, 60),
    "g1-qpos/kimodo_walk_wxyz_30hz.csv": (34, 150, 30),
    "g1-qpos/holosoma_largebox_50hz.npz": (34, 325, 50),
}


@pytest.mark.parametrize("name", BVHS)
def test_a_bvh_matches_other_readers(name):
    expected = json.loads(shared("data/formats/expected.json").read_text())["files"][f"bvh/{name}"]
    file = read_clip_file(shared(f"data/formats/bvh/{name}"))
    clip, found, (unit, up) = file.clip, inferred(file), BVHS[name]
    assert (found["unit"], found["up"]) == (unit or found["unit"], up)
    assert (len(clip.skeleton), len(clip)) == (expected["joints"], expected["frames_complete"])
    assert 1 / clip.fps == pytest.approx(expected["frame_time"], rel=2e-3)
    for frame, joints in expected["world_positions"].items():
        ours = clip[int(frame) : int(frame) + 1].positions()[0, clip.skeleton.indices(joints)]
        ours = ours if up == "y" else ours[:, [0, 2, 1]] * [1, -1, 1]
        ours /= metres_per_unit(found["unit"])
        np.testing.assert_allclose(ours, list(joints.values()), atol=2e-4)


def test_a_figure_that_its_file_sinks_is_announced():
    """MakeHuman's root channels are zero, and only its OFFSET holds the height of the hips."""
    file = read_clip_file(shared("data/formats/bvh/makehuman_walk_zup.bvh"))
    assert re.search(r"feet 0\.8\d m below the floor", str(file.notes[-1]))


@pytest.mark.parametrize("name", OTHERS)
def test_the_other_samples_open(name):
    clip = read_clip(shared(f"data/formats/{name}"), animation=0)
    assert (len(clip.skeleton), len(clip), clip.fps) == OTHERS[name]
    assert abs(clip.positions()[..., 1].min()) < 0.04


@pytest.mark.parametrize("name", [*(f"bvh/{name}" for name in BVHS), *OTHERS])
def test_a_sample_survives_every_format(tmp_path, name):
    clip = read_clip(shared(f"data/formats/{name}"), animation=0)
    clip = clip[:: len(clip) // 20 + 1]
    for suffix in (".bvh", ".htr", ".glb", ".npz"):
        write_clip(clip, path := tmp_path / f"clip{suffix}")
        assert_same_motion(read_clip(path), clip, HALF_MM / 100)


def test_the_creatures_two_sides_mirror_each_other():
    """Only the right reading of HTR's base rotations makes them do so."""
    skeleton = read_clip(shared("data/formats/htr/egnaro_skel_anim.htr")).skeleton
    left = [name for name in skeleton.joint_names if name.startswith("L_")]
    rest = skeleton.rest_positions()
    right = rest[skeleton.indices(f"R{name[1:]}" for name in left)]
    assert len(left) > 20
    np.testing.assert_allclose(rest[skeleton.indices(left)], right * [-1, 1, 1], atol=1e-4)


def test_holosomas_links_are_where_we_put_them():
    path = shared("data/formats/g1-qpos/holosoma_largebox_50hz.npz")
    with np.load(path) as file:
        theirs = file["body_pos_w"][:, file["body_names"].tolist().index("left_ankle_roll_link")]
    ours = read_clip(path).positions()[:, g1.SKELETON.index("left_ankle_roll_skel")]
    np.testing.assert_allclose(ours, theirs[:, [1, 2, 0]], atol=1e-3)


def test_kimodos_clips_have_their_stored_positions():
    paths = sorted(shared("data/kimodo").glob("*/*/motion.npz"))
    assert len(paths) == 10
    for path in paths:
        clip = read_clip(path)
        assert clip.skeleton.name == {"g1": "g1skel34", "soma": "somaskel30"}[path.parts[-3]]
        with np.load(path) as file:
            np.testing.assert_allclose(clip.positions(), file["posed_joints"], atol=1e-5)
            np.testing.assert_array_equal(clip.contacts, file["foot_contacts"])


def test_kimodos_bvh_is_soma_in_the_standard_pose():
    folder = shared("data/kimodo/soma/08_stylized_text")
    clip = read_clip(folder / "motion.bvh")
    assert clip.skeleton is soma.FULL
    assert_same_motion(clip, soma.resized(read_clip(folder / "motion.npz")), HALF_MM)


@pytest.mark.parametrize(
    ("corpus", "unit"), [("cmu", "cmu"), ("100style", "cm"), ("snu-walk", None)]
)
def test_whole_corpora_open_in_the_right_unit(corpus, unit):
    folder = shared(f"data/{corpus}")
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        found = inferred(read_clip_file(folder / row["file"]))
        assert found["up"] == "y"
        assert metres_per_unit(found["unit"]) == metres_per_unit(unit or row["metres_per_unit"])
