from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, g1, read_clip, soma
from motionserve.motion.geometry import rotations
from motionserve.planner import Command, Planner
from motionserve.styles import write_style
from motionserve.styles.authoring import author_style, source_hash, trim_style
from support import shared
from support.poses import gliding_qpos, gliding_style, wandering


def glide(frames=40, *, fps=30, **options):
    return Clip.from_qpos(gliding_qpos(frames, fps=fps, **options), fps=fps)


def raised(clip, metres):
    return replace(clip, root_translation=clip.root_translation + np.array([0, metres, 0]))


def sideways(clip):
    """Still facing +Z, but going along +X, to its left."""
    return replace(clip, root_translation=clip.root_translation[:, ::-1])


def test_several_clips_keep_their_poses_and_their_boundaries():
    clips = [glide(10), glide(6, seed=1)]
    style = author_style("two", clips, key="7", durations=[9, 8], source_sha256=["a", "b"]).style
    assert (style.clip_starts, style.durations, style.key) == ((0, 10), (8, 9), "7")
    assert style.source_sha256 == ("a", "b")
    np.testing.assert_allclose(style.qpos, np.concatenate([c.qpos() for c in clips]), atol=1e-6)


def test_the_tips_get_the_identity_whatever_the_clip_has():
    clip = glide()
    local = clip.local_rotation_xyzw.copy()
    local[:, g1.TIPS] = rotations.axis_angle_to_xyzw(np.array([1.0, 0.5, 0]))
    style = author_style("tips", [replace(clip, local_rotation_xyzw=local)]).style
    assert (style.rotations[:, g1.TIPS] == np.eye(3)).all()


@pytest.mark.parametrize("degrees", [90, 180, 250])
def test_the_clips_place_and_heading_do_not_matter(degrees):
    plain, turned = (author_style("s", [glide().turned(np.radians(d))]) for d in (0, degrees))
    assert turned.notes == plain.notes
    np.testing.assert_allclose(turned.style.poses, plain.style.poses, atol=1e-6)


@pytest.mark.parametrize(("frames", "fps"), [(4, 30), (200, 30), (200, 120), (50, 24)])
def test_the_speed_is_measured_at_any_length_and_rate(frames, fps):
    authored = author_style("s", [glide(frames, fps=fps, speed=0.8)])
    assert authored.style.speed == 0.8
    assert len(authored.style) == (frames - 1) * 30 // fps + 1
    assert any("resampled" in note for note in authored.notes) == (fps != 30)


def test_sway_and_standing_about_do_not_count_as_speed():
    qpos = gliding_qpos(600, speed=0.8)
    qpos[:, 0] = np.maximum(qpos[:, 0], qpos[300, 0])
    qpos[:, 1] = 0.04 * np.sin(np.arange(600) / 5)
    assert author_style("s", [Clip.from_qpos(qpos)]).style.speed == pytest.approx(0.8, abs=0.05)
    standing = author_style("s", [Clip.from_qpos(qpos[:300])])
    assert standing.style.speed == 0
    assert "stands still" in standing.notes[0]
    assert author_style("s", [Clip.from_qpos(qpos)], speed=0.3).style.speed == 0.3


def test_a_sideways_clip_is_noticed_and_can_face_its_travel():
    clip = sideways(glide())
    assert "travels 90°" in author_style("s", [clip]).notes[0]
    for correction in ("travel", np.pi / 2):
        authored = author_style("s", [clip], heading_correction=correction)
        np.testing.assert_allclose(authored.style.headings, np.pi / 2, atol=1e-6)
        assert not any("travels" in note for note in authored.notes)


def test_a_clip_that_goes_to_and_fro_has_no_way_of_travel():
    qpos = gliding_qpos(200, speed=0)
    qpos[:, 1] = np.sin(np.arange(200) / 20)
    assert not any("travels" in note for note in author_style("s", [Clip.from_qpos(qpos)]).notes)


def test_a_style_brings_its_settings_unless_others_are_given():
    old = gliding_style(speed=0.3, key="g", durations=(6, 7))
    old = replace(old, headings=old.headings + 1.0)
    same = author_style("new", [old])
    assert (same.style.speed, same.style.key, same.style.durations) == (0.3, "g", (6, 7))
    assert same.notes == ()
    np.testing.assert_array_equal(same.style.headings, old.headings)
    changed = author_style("new", [old, glide(5)], speed=0, key="").style
    assert (changed.speed, changed.key, changed.clip_starts) == (0, "", (0, 12))


def test_trimming_a_style_keeps_its_clips_apart():
    style = author_style("s", [glide(10), glide(10), glide(10)]).style
    assert trim_style(style, 5, -5).clip_starts == (0, 5, 15)
    assert trim_style(style, 10, 20).clip_starts == (0,)
    with pytest.raises(InputError, match="which has 30"):
        trim_style(style, 0, 31)


def bent(clip, joint, axis_angle):
    local = clip.local_rotation_xyzw.copy()
    local[:, g1.SKELETON.index(joint)] = rotations.axis_angle_to_xyzw(np.array(axis_angle))
    return replace(clip, local_rotation_xyzw=local)


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (raised(glide(), -0.1), "clip 2 goes 0.10 m below the floor"),
        (raised(glide(), 0.4), "clip 2 rises 0.40 m off the floor"),
        (bent(glide(), "waist_roll_skel", [0, 0, 0.72]), "waist_roll 0.20 rad beyond"),
        (bent(glide(), "left_elbow_skel", [0, 0.6, 0]), "from where the G1's hinges put it"),
    ],
)
def test_doubtful_clips_are_taken_with_a_note(clip, message):
    (note,) = author_style("s", [glide(), clip], speed=1).notes
    assert message in note


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([], {}, "at least one clip"),
        ([wandering(soma.SMALL)], {}, "'somaskel30' with 30 joints"),
        ([glide(3)], {}, "at least 4 frames"),
        ([glide(8, fps=120)], {}, "the clip has 2"),
        ([replace(glide(), fps=0.001)], {}, "at most 100,000 frames"),
        ([raised(glide(), 78)], {}, "Check --unit"),
        ([raised(glide(), -0.78)], {}, "below the floor"),
        ([bent(glide(), "left_hip_pitch_skel", [0, 0, 1.0])], {}, "hinges put it"),
        ([glide(speed=9)], {}, "travels at 9 m/s"),
        ([glide()], {"speed": float("nan")}, "speed is from 0"),
        ([glide()], {"key": "w"}, "viewer keeps"),
        ([glide()], {"key": "F1"}, "one lower-case letter or digit"),
        ([glide()], {"durations": [5]}, "from 6 to 16"),
        ([glide()], {"description": "two\nlines"}, "one line"),
        ([glide()], {"heading_correction": float("inf")}, "finite"),
        ([glide(speed=0)], {"heading_correction": "travel"}, "stays in one place"),
    ],
)
def test_what_cannot_be_a_style_is_refused(sources, options, message):
    with pytest.raises(InputError, match=message):
        author_style("s", sources, **options)


def test_a_folders_hash_follows_its_files(tmp_path):
    (tmp_path / "a.csv").write_text("1")
    before = source_hash(tmp_path)
    (tmp_path / "a.csv").write_text("2")
    assert len({before, source_hash(tmp_path), source_hash(tmp_path / "a.csv")}) == 3


def test_the_robot_moves_in_the_style_of_a_kimodo_clip(tmp_path):
    carrying = read_clip(shared("data/kimodo/g1/02_multi_text_ee_constraint/motion.npz"))[10:90]
    style = author_style("carry", [carrying]).style
    write_style(style, tmp_path / "carry.style")
    planner = Planner.load("starter", styles=tmp_path, threads=1)
    carried, walked = (
        planner.agent().play(Command(name, (1, 0), (1, 0), speed), 180)[60:].qpos()
        for name, speed in (("carry", None), ("walk", style.speed))
    )
    velocity = (carried[-1, g1.ROOT_GROUND] - carried[0, g1.ROOT_GROUND]) * 30 / 119
    np.testing.assert_allclose(velocity, [style.speed, 0], atol=0.15 * style.speed)

    def hands(qpos):
        """Their usual places, seen from the pelvis."""
        positions = g1.forward_kinematics(qpos)[0]
        reach = positions[:, g1.TIPS[2:]] - positions[:, :1]
        return (reach @ rotations.heading_to_matrix(g1.heading(qpos))).mean(axis=0)

    near, far = (np.linalg.norm(hands(qpos) - hands(style.qpos)) for qpos in (carried, walked))
    assert near < 0.6 * far
