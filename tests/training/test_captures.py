"""From a folder of clips to a corpus, a gait and a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from motionserve.motion import Clip, InputError, g1, metrics, write_clip
from motionserve.motion.retarget import retarget
from motionserve.planner.naturalness import is_walking
from motionserve.training.body import to_qpos
from motionserve.training.corpus import action_of, clean_stretches, load_corpus
from motionserve.training.gait import SPEEDS, Gait
from motionserve.training.strides import BODY, CARRIAGE, STEP
from motionserve.training.teacher import Teacher
from support import cli, shared
from support.gaits import PLAIN, walk


def walked(velocity, frames=240, gait=PLAIN):
    return to_qpos(walk(velocity, frames=frames, gait=gait), gait)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    for number, name in enumerate("abcdefghij"):
        for take in (1, 2):
            clip = Clip.from_qpos(walked(0.5 + 0.05 * number + 0.01 * take))
            write_clip(clip, folder / f"walk_{name}_{take:02}.npz")
    write_clip(Clip.from_qpos(walked(-0.5)), folder / "back.npz")
    write_clip(retarget(Clip.from_qpos(walked(0.9)), "smplx22"), folder / "person.bvh", fps=60)
    write_clip(Clip.from_qpos(walked(1.0, frames=10)), folder / "blink.npz")
    (folder / "torn.bvh").write_text("HIERARCHY\nROOT Hips\n{")
    return folder


@pytest.fixture(scope="module")
def corpus(folder):
    return load_corpus([folder])


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("Walk_slow_03.bvh.gz", "walk_slow"),
        ("WalkSoldier00.bvh", "walksoldier"),
        ("jump take 2.glb", "jump"),
        ("jump (2).glb", "jump"),
        ("35_01.bvh", "35"),
        ("7.bvh", "clips/7"),
    ],
)
def test_takes_of_one_action_share_its_name(name, action):
    assert action_of(Path("clips", name)) == action


def test_bad_clips_are_named_and_any_humanoid_is_taken(corpus):
    assert corpus.clips == 22
    assert [Path(line.split(":")[0].split(",")[0]).name for line in corpus.skipped] == [
        "blink.npz",
        "torn.bvh",
    ]
    (person,) = (take for take in corpus.training + corpus.held_out if take.action == "person")
    assert len(person.qpos) == pytest.approx(240, abs=2)
    assert not metrics.limit_excess(person.qpos).any()


def test_whole_actions_are_held_out_but_never_the_only_one_of_its_kind(corpus):
    held, trained = ({take.action for take in part} for part in (corpus.held_out, corpus.training))
    assert held
    assert not held & trained
    assert "back" in trained


def test_a_second_reading_comes_from_the_cache(folder, corpus):
    read = []
    again = load_corpus([folder / "person.bvh"], read=read.append)
    assert not read
    assert again.clips == 1
    assert load_corpus([folder]).fingerprint == corpus.fingerprint != again.fingerprint


def test_a_folder_without_a_usable_clip_is_refused(folder, tmp_path):
    with pytest.raises(InputError, match=r"None of the 1 clips .*torn\.bvh"):
        load_corpus([folder / "torn.bvh"])
    with pytest.raises(InputError, match="no folder"):
        load_corpus([tmp_path / "absent"])


def test_a_glitch_and_a_fall_through_the_floor_are_cut_out():
    qpos = walked(0.8)
    qpos[80, 0] += 0.5
    qpos[200:, 2] -= 0.2
    first, second = clean_stretches(qpos)
    assert 70 < len(first) < 80
    assert 105 < len(second) < 120


def test_mirroring_qpos_reflects_every_joint():
    qpos = walked(0.5 + 0.3j, frames=40)
    names = g1.SKELETON.joint_names
    swap = {"left": "right", "right": "left"}
    twins = [names.index("_".join(swap.get(w, w) for w in name.split("_"))) for name in names]
    ours, theirs = (g1.forward_kinematics(q)[0] for q in (qpos, g1.mirrored(qpos)))
    np.testing.assert_allclose(theirs[:, twins] * (-1, 1, 1), ours, atol=1e-3)


def test_a_gait_is_recovered_from_walks_in_it():
    step, carriage = PLAIN.step.copy(), PLAIN.carriage.copy()
    step[:, STEP["cadence"]] -= 0.2
    step[:, STEP["toe_out"]] += 0.2
    BODY.view(CARRIAGE.view(carriage, "waves"), "arms")[:] *= 2
    odd = replace(PLAIN, step=step, carriage=carriage)
    takes = [walked(speed, 400, odd) for speed in (0.6, 0.9)]
    found = Gait.of([*takes, *map(g1.mirrored, takes)])
    rows = np.isin(SPEEDS, (0.6, 0.9))
    for name, tolerance in (("cadence", 0.02), ("toe_out", 0.02), ("duty", 0.05), ("lift", 0.01)):
        np.testing.assert_allclose(
            found.step[rows, STEP[name]], step[rows, STEP[name]], atol=tolerance
        )
    swings = (np.ptp(walked(0.9, gait=gait)[90:, 22]) for gait in (found, odd))
    assert next(swings) == pytest.approx(next(swings), rel=0.1)
    np.testing.assert_allclose(found.step[SPEEDS == 0], PLAIN.step[SPEEDS == 0], atol=1e-9)


def test_captures_without_strides_leave_the_plain_gait():
    teacher = Teacher([walked(0, frames=30)])
    np.testing.assert_allclose(teacher.gait.step, PLAIN.step, atol=1e-9)
    assert all(len(batch.qpos) == 8 for batch in teacher(np.random.default_rng(0), 8))


def test_people_land_on_the_heel_and_leave_from_the_toe():
    folder = shared("data/snu-walk")
    corpus = load_corpus(sorted(folder.glob("wd2_WalkForwardNormal0*")))
    teacher = Teacher([take.qpos for take in corpus.training + corpus.held_out])
    track = walk(0.7, gait=teacher.gait)[60:]
    assert track.pitch.min() < -0.2
    assert track.pitch.max() > 0.7
    qpos = to_qpos(track, teacher.gait)
    assert 0.02 < np.ptp(qpos[:, 1]) < 0.08
    captured = [np.ptp(take.qpos[is_walking(take.qpos), 22]) for take in corpus.training]
    assert np.ptp(qpos[:, 22]) > 0.6 * np.median(captured)
    assert metrics.slide(g1.forward_kinematics(qpos)[0], 30).mean() < 0.005
    idle, everyday = (style.qpos[0] for style in teacher.styles[:2])
    np.testing.assert_allclose(everyday[19:], teacher.gait.walking[1:], atol=1e-5)
    np.testing.assert_array_equal(idle, everyday)


def test_the_command_goes_from_a_folder_to_a_measured_model(folder, tmp_path):
    pytest.importorskip("torch")
    done = cli.succeeds(
        "train", "--data", folder, "-o", tmp_path / "mine", "--steps", "2", "--threads", "1"
    )
    assert "Skipped" in done.stderr
    assert "torn.bvh" in done.stderr
    assert "Held out: " in done.stderr
    assert "joints from an unseen end pose" in done.stdout
    assert (tmp_path / "mine.losses.png").read_bytes().startswith(b"\x89PNG")
    assert "minutes of captures" in (tmp_path / "mine/manifest.json").read_text()


def test_the_cache_follows_a_rate_in_the_files_name(tmp_path):
    write_clip(Clip.from_qpos(walked(0.5)), tmp_path / "walk.csv")
    before = load_corpus([tmp_path]).minutes
    (tmp_path / "walk.csv").rename(tmp_path / "walk_60hz.csv")
    assert load_corpus([tmp_path]).minutes == pytest.approx(before / 2, rel=0.02)


def test_links_are_followed_once_and_broken_files_are_named(tmp_path):
    (clips := tmp_path / "clips").mkdir()
    (tmp_path / "elsewhere").mkdir()
    write_clip(Clip.from_qpos(walked(0.5)), tmp_path / "elsewhere" / "walk.npz")
    links = {
        "more": "../elsewhere",
        "same": "../elsewhere",
        "loop": ".",
        "up": "..",
        "gone.csv": "x",
    }
    for name, target in links.items():
        (clips / name).symlink_to(target)
    (clips / "pointer.csv").write_text("version https://git-lfs.github.com/spec/v1\n")
    corpus = load_corpus([clips])
    assert corpus.clips == 1
    gone, pointer = corpus.skipped
    assert "gone.csv" in gone and "Git LFS" in pointer
