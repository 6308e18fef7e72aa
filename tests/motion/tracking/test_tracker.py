from dataclasses import replace

import numpy as np
import pytest

from motionserve.benchmarks.tracking import contortions, score, solve_with_mink, tracking_with
from motionserve.motion import (
    AssumptionWarning,
    Clip,
    FormatError,
    InputError,
    g1,
    metrics,
    read_clip,
)
from motionserve.motion.edit import at_rest, concatenate, with_root_track
from motionserve.motion.geometry import rotations
from motionserve.motion.ik import preset_rig
from motionserve.motion.quality import judge
from motionserve.motion.tracking import (
    BodyTracker,
    Calibration,
    Options,
    Trackers,
    build_posture_graph,
    builtin_posture_graph,
    read_posture_graph,
    rigged,
    track,
    trackers_of,
    write_posture_graph,
)
from motionserve.motion.tracking.posture_rig import PostureRig
from support import shared
from support.poses import renamed, standing_qpos
from support.walks import accelerations, captured_walk, human_walk

G1, SMPL = preset_rig("g1"), preset_rig("smplx22")
UNSEEN = ["cmu/09_12.bvh.gz", "100style/rushed.bvh.gz", "snu-walk/wd2_WalkTongTong00.bvh.gz"]


@pytest.fixture(scope="module")
def trackers():
    return trackers_of(human_walk(), SMPL)


def assert_tracks(figures):
    assert figures.missed < 0.005 and figures.middle_error < 0.04, figures
    assert figures.acceleration < 1.3, figures


def test_captures_that_the_graph_has_not_seen():
    takes = [rigged(read_clip(shared(f"data/{name}"))[-400:]) for name in UNSEEN]
    guided, bare = (
        score(takes, tracking_with(Options(floor=None, graph=graph)))
        for graph in (builtin_posture_graph(), None)
    )
    assert_tracks(guided)
    assert guided.middle_error < bare.middle_error


@pytest.mark.parametrize("solve", [tracking_with(Options()), solve_with_mink], ids=["ours", "mink"])
def test_the_robot(solve):
    assert_tracks(score([(captured_walk(), G1)], solve))


def test_live_tracking_gives_the_same_as_a_recording(trackers):
    live = BodyTracker(SMPL, trackers.fps)
    steps = [
        live.step(*pose) for pose in zip(trackers.positions, trackers.rotations_xyzw, strict=True)
    ]
    whole = track(trackers, SMPL).clip.positions()
    np.testing.assert_allclose([step.clip.positions()[0] for step in steps], whole, atol=1e-9)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("lost", [[0], [1], [2], [4], range(6)], ids=str)
def test_a_lost_tracker_is_estimated_until_it_returns(trackers, lost, live):
    places, turns = trackers.positions.copy(), trackers.rotations_xyzw.copy()
    places[30:38, lost] = turns[30:38, lost] = np.nan
    if live:
        tracker = BodyTracker(SMPL, 30)
        steps = [tracker.step(*pose) for pose in zip(places, turns, strict=True)]
        positions = np.concatenate([step.clip.positions() for step in steps])
        errors = np.concatenate([step.position_errors for step in steps])
    else:
        tracked = track(Trackers(places, turns, 30), SMPL)
        positions, errors = tracked.clip.positions(), tracked.position_errors
    assert (np.isnan(errors) == np.isnan(places[..., 0])).all()
    assert errors[50:].max() < 0.01
    assert np.linalg.norm(np.diff(positions, axis=0), axis=-1).max() < 0.25
    assert np.linalg.norm(positions - human_walk().positions(), axis=-1)[30:38].mean() < 0.12


@pytest.mark.parametrize("start", [10, 16, 22, 42])
def test_a_walker_goes_on_when_every_tracker_is_lost(trackers, start):
    places, turns = trackers.positions[: start + 8].copy(), trackers.rotations_xyzw[: start + 8]
    places[start:] = np.nan
    tracker = BodyTracker(SMPL, 30)
    *_, last = (tracker.step(*pose) for pose in zip(places, turns, strict=True))
    before, after = trackers.positions[[start - 1, start + 7], 1, 2]
    assert last.clip.root_translation[0, 2] - before > 0.6 * (after - before)


def test_trackers_that_come_late_do_not_fly_in_from_the_origin(trackers):
    places, turns = trackers.positions[:30] + 3 * np.eye(3)[0], trackers.rotations_xyzw[:30].copy()
    places[:20] = turns[:20] = np.nan
    recorded, live = track(Trackers(places, turns, 30), SMPL), BodyTracker(SMPL, 30)
    assert np.abs(np.diff(recorded.clip.root_translation, axis=0)).max() < 0.06
    steps = [live.step(*pose) for pose in zip(places, turns, strict=True)]
    assert max(step.position_errors.max() for step in steps[20:]) < 0.01


def test_a_wrist_out_of_reach_misses_alone(trackers):
    places = trackers.positions[:10].copy()
    places[:, 2, 0] += 2
    tracked = track(Trackers(places, trackers.rotations_xyzw[:10], 30), SMPL)
    assert tracked.missed.all() and tracked.position_errors[:, 2].min() > 1
    assert np.delete(tracked.position_errors, 2, axis=1).max() < 0.03
    wrists = tracked.clip.positions()[:, SMPL.skeleton.index("left_wrist")]
    np.testing.assert_allclose(
        np.linalg.norm(wrists - places[:, 2], axis=-1), tracked.position_errors[:, 2]
    )


def test_feet_stay_above_the_floor():
    sunk = trackers_of(captured_walk(30), G1)
    clip = track(replace(sunk, positions=sunk.positions - [0, 0.06, 0]), G1).clip
    assert clip.positions()[:, g1.FOOT_POINTS, 1].min() > -0.002
    assert metrics.limit_excess(clip.qpos()).max() < 1e-9


@pytest.mark.parametrize("live", [False, True])
def test_the_robot_gives_way_to_its_body_the_floor_and_its_motors(live):
    qpos, frames = standing_qpos(40), np.arange(40)
    qpos[:, 23] = np.interp(frames, [0, 10, 20], [0.3, -0.1, 0.3])  # a hand into its hip
    qpos[:, 25] = 1.3
    qpos[30:, 29] = -1.8  # the other snaps up
    qpos[:, 2] += 0.47
    given = trackers_of(Clip.from_qpos(qpos), G1)
    bare = judge(track(given, G1, Options(floor=0.5, clear=False)).clip, floor=0.5)
    assert {"self_collision", "joint_speed"} <= bare.failures.keys()
    if live:
        tracker = BodyTracker(G1, 30, Options(floor=0.5))
        parts = [*map(tracker.step, given.positions, given.rotations_xyzw)]
    else:
        parts = [track(given, G1, Options(floor=0.5))]
    clip = concatenate([part.clip for part in parts])
    assert judge(clip, floor=0.5).reasons == []
    off = np.linalg.norm(trackers_of(clip, G1).positions - given.positions, axis=-1)
    np.testing.assert_allclose(np.vstack([part.position_errors for part in parts]), off, atol=1e-6)
    assert 0.02 < np.vstack([part.gave_way for part in parts])[10, 2] < 0.2


def test_restarts_free_solves_that_stick():
    jumps, free = trackers_of(contortions(60), G1), Options(floor=None, clear=False)
    stuck = track(jumps, G1, replace(free, restarts=False))
    restarted = track(jumps, G1, free)
    assert restarted.restarted.any() and not stuck.restarted.any()
    assert restarted.missed.sum() < stuck.missed.sum() / 2


@pytest.mark.parametrize("how", ["height", "t_pose"])
def test_a_taller_person_is_calibrated(trackers, how):
    body, straps = (
        PostureRig(SMPL),
        rotations.axis_angle_to_xyzw(np.linspace(-1, 1, 18).reshape(6, 3)),
    )

    def worn(own):
        turns = own.rotations_xyzw
        turns = rotations.multiply_xyzw(turns, straps) if how == "t_pose" else turns
        return Trackers(1.2 * own.positions, turns, own.fps)

    known = {"height": 1.2 * body.height, "t_pose": worn(body.trackers(body.t_pose.turned(1.0)))}
    tracked = track(worn(trackers), SMPL, Options(calibration=Calibration(**{how: known[how]})))
    assert not tracked.missed.any()
    assert (
        np.linalg.norm(tracked.clip.positions() - human_walk().positions(), axis=-1).mean() < 0.03
    )


def test_a_person_drives_the_robot(trackers):
    person = PostureRig(SMPL)
    calibration = Calibration(t_pose=person.trackers(person.t_pose))
    tracked = track(trackers, G1, Options(calibration=calibration))
    assert metrics.slide(tracked.clip.positions(), 30).mean() < 0.08
    assert accelerations(tracked.clip).max() < 100
    assert tracked.rotation_errors[:, 0].max() < 0.1  # it does not stoop to lower its hands
    assert not tracked.missed.any()


def test_a_graph_merges_postures_and_comes_back_from_its_file(tmp_path):
    walk = human_walk()
    graph = build_posture_graph([(walk, SMPL)], merge_degrees=7, credit="ours")
    twice = build_posture_graph([(walk, SMPL), (walk.turned(2.0), SMPL)], merge_degrees=7)
    assert 3 < len(graph.postures) == len(twice.postures) < len(walk) / 2
    assert len(graph.edges) >= len(graph.postures) - 1
    write_posture_graph(graph, tmp_path / "postures.npz")
    again = read_posture_graph(tmp_path / "postures.npz")
    assert (again.credit, again.edges.tolist()) == ("ours", graph.edges.tolist())
    assert rotations.angle_between(again.postures, graph.postures).max() < 1e-3
    assert_tracks(score([(walk, SMPL)], tracking_with(Options(graph=again))))

    with np.load(tmp_path / "postures.npz") as file:
        np.savez(tmp_path / "later.npz", **dict(file) | {"posture_graph_version": 2})
    with pytest.raises(FormatError, match="format 2"):
        read_posture_graph(tmp_path / "later.npz")


def test_a_capture_gets_a_rig_and_what_was_assumed_is_a_warning():
    walk = replace(human_walk(frames=30), contacts=None)
    walk = renamed(walk, (f"my_{name}" for name in walk.skeleton.joint_names))
    clip, rig = rigged(with_root_track(walk))  # its pelvis moves on its root, as a GLB's does
    assert len(clip) == 30 and "my_left_knee" in rig.limits
    with pytest.warns(AssumptionWarning, match="calibration pose"):
        assert len(rigged(concatenate([at_rest(walk.skeleton), walk]))[0]) == 30

    local, neck = walk.local_rotation_xyzw.copy(), walk.skeleton.index("my_neck")
    local[:, neck] = rotations.heading_to_xyzw(3.0)
    with pytest.warns(AssumptionWarning, match="no joint limits hold for my_neck"):
        assert "my_neck" not in rigged(replace(walk, local_rotation_xyzw=local))[1].limits


def test_bad_trackers_are_refused(trackers):
    places, turns = trackers.positions, trackers.rotations_xyzw
    for arguments, message in [
        ((places[:, :5], turns, 30), r"\[frames, 6, 3\]"),
        ((places, 0 * turns, 30), "head tracker in frame 0"),
        ((places, turns, 0), "fps"),
    ]:
        with pytest.raises(InputError, match=message):
            Trackers(*arguments)
    with pytest.raises(InputError, match="not a T-pose"):
        track(trackers, SMPL, Options(calibration=Calibration(t_pose=trackers)))
