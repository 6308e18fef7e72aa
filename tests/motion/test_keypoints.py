import numpy as np
import pytest

from motionserve.motion import FormatError, InputError, read_clip, read_clip_file
from motionserve.motion.edit import world_xyzw
from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.directions import unrotate
from motionserve.motion.keypoints import fit_keypoints
from motionserve.motion.metrics import slide
from motionserve.motion.retarget import lock_feet_with_report
from motionserve.motion.skeletons import SKELETONS, joint_groups
from support import shared
from support.motion_files import LIMBS, estimated_points
from support.walks import human_walk

SMPL = SKELETONS["smplx22"]


def degrees_between(a, b):
    return np.degrees(rotations.angle_between(a, b))


def mean_error(clip, points):
    return np.linalg.norm(clip.positions() - points[:, :22], axis=-1).mean()


@pytest.mark.parametrize("noise", [0, 0.004])
def test_joints_land_on_their_keypoints(noise):
    points = 1.1 * human_walk().positions()
    points += np.random.default_rng(0).normal(0, noise, points.shape)
    clip = fit_keypoints(points, 30)
    assert mean_error(clip, points) < (0.01 if noise else 1e-9)
    lengths = [np.linalg.norm(each.offsets[1:], axis=-1) for each in (clip.skeleton, SMPL)]
    np.testing.assert_allclose(lengths[0], 1.1 * lengths[1], atol=0.003)


@pytest.mark.parametrize("degrees", [179, 180, 270])
def test_the_heading_does_not_matter(degrees):
    walk = human_walk()
    ahead, turned = (
        fit_keypoints(c.positions(), 30) for c in (walk, walk.turned(np.radians(degrees)))
    )
    assert (
        degrees_between(ahead.local_rotation_xyzw, turned.local_rotation_xyzw)[:, 1:].max() < 0.01
    )


def test_two_full_turns_twist_no_foot_and_no_head():
    walk = human_walk()
    turns = rotations.heading_to_xyzw(np.linspace(0, 4 * np.pi, len(walk)))[:, None]
    clip = fit_keypoints(rotations.rotate(turns, walk.positions()), 30)
    local, own = clip.local_rotation_xyzw, walk.local_rotation_xyzw
    unturned = fit_keypoints(walk.positions(), 30).local_rotation_xyzw
    assert degrees_between(local, unturned)[:, 1:].max() < 0.5
    assert degrees_between(local[1:], local[:-1]).max() < degrees_between(own[1:], own[:-1]).max()
    truth = rotations.multiply_xyzw(turns, world_xyzw(SMPL, own))
    errors = degrees_between(world_xyzw(clip.skeleton, local), truth)
    assert errors[:, SMPL.indices(["left_ankle", "right_ankle", "head", "left_hip"])].max() < 25


def test_averaging_smooths_twists_and_moves_no_joint(monkeypatch):
    points = human_walk().positions()
    points += np.random.default_rng(0).normal(0, 0.004, points.shape)
    steady = fit_keypoints(points, 30)
    monkeypatch.setattr("motionserve.motion.keypoints.TWIST_SECONDS", 0)
    raw = fit_keypoints(points, 30)
    np.testing.assert_allclose(steady.positions(), raw.positions(), atol=1e-9)
    shaking = [
        np.abs(np.diff(c.local_rotation_xyzw[:, 1], 2, axis=0)).mean() for c in (raw, steady)
    ]
    assert shaking[1] < 0.8 * shaking[0]


def test_foot_locking_stops_a_drift_and_leaves_the_arms():
    points = human_walk().positions() + np.arange(90)[:, None, None] * [0.003, 0, 0]
    clip = fit_keypoints(points, 30)
    locked, feet = lock_feet_with_report(clip).clip, joint_groups(SMPL).foot_points
    before, after = (slide(each.positions(), 30, feet).mean() for each in (clip, locked))
    assert after < 0.02 < 0.06 < before
    np.testing.assert_array_equal(
        locked.local_rotation_xyzw[:, 12:], clip.local_rotation_xyzw[:, 12:]
    )


def test_momasks_array_gives_the_joints_of_its_own_bvh():
    path = shared("data/formats/keypoints/momask_generated_22.npy")
    clip = read_clip(path)
    assert clip.fps == 20 and mean_error(clip, np.load(path)) < 0.001


def test_smpl_with_z_up_is_stood_up_and_looks_where_its_nose_is():
    path = shared("data/formats/keypoints/smpl_45_zup.npy")
    clip, points = read_clip(path), np.load(path)[..., [0, 2, 1]] * [1, 1, -1]
    assert mean_error(clip, points) < 0.001
    ahead = clip.forward_kinematics()[1][:, SMPL.index("head"), :, 2]
    assert np.vecdot(ahead, rotations.normalize(points[:, 24] - points[:, 15])).min() > 0.7


def test_a_batch_of_one_in_millimetres(tmp_path):
    points = human_walk().positions()
    np.savez(path := tmp_path / "walk.npz", joints=1000 * points[None], fps=30)
    file = read_clip_file(path)
    assert (file.format, file.clip.fps) == ("HumanML3D keypoints", 30)
    assert mean_error(file.clip, points) < 1e-6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda points: points[:, ::-1], "SMPL's order"),
        (lambda points: 0 * points, "only zeros"),
        (lambda points: points[:, :17], "Human3.6M's or COCO's"),
        (lambda points: points[:, :18], "17, 22, 24, 33"),
        (lambda points: points[..., :2], r"\[frames, N, 3\]"),
        (lambda points: np.stack([points, points]), "2 animations.*--animation"),
        (lambda points: np.random.default_rng(0).normal(size=(9, 263)), r"Std \+ Mean"),
        (lambda points: points * (np.arange(90) != 7)[:, None, None], "7 to 7 hold only zeros"),
        (lambda points: points + np.where(np.arange(90) == 7, np.nan, 0)[:, None, None], "row 7"),
    ],
)
def test_other_arrays_are_refused(tmp_path, change, message):
    np.save(path := tmp_path / "joints.npy", change(human_walk().positions()))
    with pytest.raises(FormatError, match=message):
        read_clip(path)


@pytest.mark.parametrize("axes", [np.eye(3)[[0, 2, 1]], np.diag([1, -1, 1]), np.eye(3)[[1, 0, 2]]])
def test_left_handed_axes_do_not_turn_the_figure_backward(tmp_path, axes):
    points = human_walk().positions()
    np.save(tmp_path / "joints.npy", points @ axes)
    file, right = read_clip_file(tmp_path / "joints.npy"), fit_keypoints(points)
    assert any("left-handed" in note.message for note in file.notes)
    assert (
        degrees_between(file.clip.local_rotation_xyzw, right.local_rotation_xyzw)[:, 1:].max()
        < 0.01
    )
    with pytest.raises(InputError, match="left-handed"):
        fit_keypoints(points @ axes)


def saved(tmp_path, array, **options):
    np.save(path := tmp_path / "joints.npy", array)
    return read_clip_file(path, **options)


def test_a_motion_is_chosen_from_mdms_batch_and_cut_to_its_length(tmp_path):
    points = human_walk().positions()
    batch = np.moveaxis([points + 1, points], 1, -1)
    np.savez(path := tmp_path / "results.npz", motion=batch, lengths=[90, 40])
    assert mean_error(read_clip(path, animation=1), points[:40]) < 1e-6


def test_features_follow_a_figure_that_turns(tmp_path):
    heading = 0.05 * np.arange(90)
    turns = rotations.heading_to_xyzw(heading)
    points = rotations.rotate(turns[:, None], human_walk().positions())
    ground = points[:, 0] * [1, 0, 1]
    features = np.zeros((90, 263))
    features[:, 0] = -0.05 / 2
    features[:-1, 1:3] = unrotate(turns[1:], np.diff(ground, axis=0))[:, ::2]
    features[:, 3] = points[:, 0, 1]
    features[:, 4:67] = unrotate(turns[:, None], points[:, 1:] - ground[:, None]).reshape(90, -1)
    padded = np.vstack([features, np.zeros((6, 263))])
    for array in features, padded.T[None, :, None]:
        assert mean_error(saved(tmp_path, array).clip, points - ground[0]) < 1e-6


@pytest.mark.parametrize("layout", ["Human3.6M", "COCO", "MediaPipe"])
@pytest.mark.parametrize("axes", [[1, 1, 1], [1, -1, -1], [-1000, 1000, 1000]])
def test_an_estimators_limbs_are_met_and_its_figure_faces_forward(tmp_path, layout, axes):
    walk = human_walk().turned(2.0)
    file = saved(tmp_path, estimated_points(walk, layout) * axes)
    assert file.format == f"{layout} keypoints"
    errors = np.linalg.norm(file.clip.positions() - walk.positions(), axis=-1)
    assert errors[:, LIMBS].max() < 0.03 and errors.max() < 0.1


def test_mediapipes_world_landmarks_are_stood_on_the_floor(tmp_path):
    points = estimated_points(human_walk(), "MediaPipe")
    points = (points - points[:, 23:25].mean(axis=1, keepdims=True)) * [1, -1, -1]
    clip = saved(tmp_path, np.insert(points, 3, 0.9, axis=-1)).clip
    np.testing.assert_allclose(clip.positions()[..., 1].min(axis=1), 0, atol=1e-9)
    assert clip.root_translation[:, 1].min() > 0.8
