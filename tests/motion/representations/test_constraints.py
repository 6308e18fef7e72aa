import json

import numpy as np
import pytest

from motionserve.motion import FormatError, InputError, g1, soma
from motionserve.motion.geometry import rotations
from motionserve.motion.representations import Constraint, KimodoRepresentation, read_constraints
from motionserve.motion.skeletons import skeleton_with
from support import shared
from support.poses import wandering

KIMODO = KimodoRepresentation(g1.SKELETON)
PATH = {"type": "root2d", "frame_indices": [3, 0], "smooth_root_2d": [[1, 2], [0, 0.5]]}


def posed(kind, clip, frames, **more):
    turns = rotations.xyzw_to_axis_angle(clip.local_rotation_xyzw[frames])
    return {
        "type": kind,
        "frame_indices": frames,
        "local_joints_rot": turns.tolist(),
        "root_positions": clip.root_translation[frames].tolist(),
    } | more


def read(tmp_path, entries, skeleton=g1.SKELETON, encoding="utf-8"):
    (tmp_path / "c.json").write_text(json.dumps(entries, indent=1), encoding, newline="\r\n")
    return read_constraints(tmp_path / "c.json", skeleton)


def test_constraints_taken_from_a_motion_agree_with_its_features(tmp_path):
    clip = wandering(g1.SKELETON, 12)
    features = KIMODO.encode_clip(clip)
    smooth = KIMODO.root_position(features)[:, ::2].tolist()
    entries = [
        posed("fullbody", clip, [9, 2], smooth_root_2d=[smooth[9], smooth[2]]),
        posed("left-foot", clip, [4], smooth_root_2d=[smooth[4]]),
        posed("end-effector", clip, [5], smooth_root_2d=[smooth[5]], joint_names=["Hips"]),
        PATH
        | {"frame_indices": [7], "smooth_root_2d": [smooth[7]]}
        | {"global_root_heading": [features[7, 3:5].tolist()]},
    ]
    observed, mask = KIMODO.conditions(read(tmp_path, entries), 12)
    assert mask.sum(-1).tolist() == [0, 0, 107, 0, 17, 14, 0, 4, 0, 107, 0, 0]
    np.testing.assert_allclose(observed, features * mask, atol=1e-9)


def test_a_later_root_moves_the_reference_but_not_the_joint():
    hand = Constraint([1], root_xz=[[0, 0]], positions={25: [[1, 1, 1]]})
    observed, _ = KIMODO.conditions([hand, Constraint([1], root_xz=[[0.25, 0.5]])], 2)
    assert KIMODO.layout.view(observed, "positions")[1, 25].tolist() == [0.75, 1, 0.5]


def test_batches_share_one_list_or_take_one_each():
    first, third = Constraint([0], heading=[0.0]), Constraint([2], root_height=[0.7])
    assert KIMODO.batch_conditions([first], [1, 3])[1].sum(-1).tolist() == [[2, 0, 0], [2, 0, 0]]
    assert KIMODO.batch_conditions([[], [third]], [1, 3])[1].sum(-1).tolist() == [
        [0] * 3,
        [0, 0, 1],
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Constraint([0.5]), "whole numbers"),
        (lambda: Constraint([-1]), "whole numbers from 0"),
        (lambda: Constraint([0, 1], root_xz=[[0, 0]]), r"root_xz of shape \[2, 2\]"),
        (lambda: Constraint([0], heading=[np.nan]), "finite heading"),
        (lambda: KIMODO.conditions([Constraint([5], heading=[0])], 5), "the last is 4"),
        (lambda: KIMODO.conditions([Constraint([0], positions={34: [[0] * 3]})], 5), "joint 34"),
        (lambda: KIMODO.conditions([Constraint([2], positions={3: [[0] * 3]})], 5), "Frame 2"),
        (lambda: KIMODO.conditions([], 10**9), "1,000,000 frames"),
        (lambda: KIMODO.batch_conditions([[], []], [3]), "one for each"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (path,) = read(tmp_path, [PATH], encoding=encoding)
    assert (path.frames.tolist(), path.root_xz.tolist()) == ([3, 0], PATH["smooth_root_2d"])


def test_poses_of_one_soma_skeleton_serve_for_the_other(tmp_path):
    small = wandering(soma.SMALL)
    for source, target in ((small, soma.resized(small)), (soma.resized(small), small)):
        (pose,) = read(tmp_path, [posed("fullbody", source, [4])], target.skeleton)
        np.testing.assert_allclose(
            np.concatenate([*pose.positions.values()]), target.positions()[4]
        )


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (PATH, "a list of constraints"),
        ([PATH, {"type": "head"}], "constraint 2: No type 'head'"),
        ([{"type": "root2d"}], "frame_indices is missing"),
        ([PATH | {"frame_indices": [0, 1.5]}], "whole numbers"),
        ([PATH | {"frame_indices": [0, 10**30]}], "only numbers"),
        ([PATH | {"smooth_root_2d": [[0, 0], [1]]}], "different lengths"),
        ([PATH | {"smooth_root_2d": [[0, 0], [1, "2"]]}], "only numbers.*not '2'"),
        ([PATH | {"smooth_root_2d": [[0, 0], [1, float("nan")]]}], "only numbers"),
        ([PATH | {"smooth_root_2d": [[0, 0]]}], r"shape \[2, 2\], not \[1, 2\]"),
        ([posed("fullbody", wandering(soma.SMALL), [0])], "30 joints, but g1skel34 has 34"),
        ([posed("end-effector", wandering(g1.SKELETON), [0], joint_names=[[]])], "LeftHand"),
    ],
)
def test_a_faulty_file_is_refused_by_its_fault(tmp_path, entries, message):
    with pytest.raises(FormatError, match=message):
        read(tmp_path, entries)


def test_seeded_damage_gives_constraints_or_a_clear_error(tmp_path):
    whole = json.dumps([PATH, posed("left-hand", wandering(g1.SKELETON), [1])]).encode()
    random, refused = np.random.default_rng(0), 0
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[random.integers(300)] = random.choice(list(b'[]{}",-e09 \xff'))
        (tmp_path / "c.json").write_bytes(damaged)
        try:
            assert len(read_constraints(tmp_path / "c.json", g1.SKELETON)) == 2
        except FormatError:
            refused += 1
    assert refused > 100


def test_kimodos_example_motions_meet_their_constraints():
    paths = sorted(shared("data/kimodo").glob("*/*/constraints.json"))
    assert len(paths) == 5
    for path in paths:
        with np.load(path.with_name("motion.npz")) as motion:
            positions, world = motion["posed_joints"], motion["global_rot_mats"]
        kimodo = KimodoRepresentation(skeleton_with(positions.shape[1]))
        observed, mask = kimodo.conditions(read_constraints(path, kimodo.skeleton), len(positions))
        features = kimodo.encode(positions, world)
        missed, backwards = (np.abs(f - observed)[mask].mean() for f in (features, features[::-1]))
        assert missed < backwards / 4  # generated motion only comes near its constraints
