"""From a folder of clips to a corpus, a gait and a model."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from motionserve.motion import (
    AssumptionWarning,
    Clip,
    InputError,
    g1,
    metrics,
    write_clip,
)
from motionserve.motion.retarget import retarget
from motionserve.planner.evaluation.naturalness import is_walking
from motionserve.training.data.corpus import action_name, clean_segments, load_corpus
from motionserve.training.data.sampler import WindowSampler
from motionserve.training.gait.parameters import SPEEDS, Gait
from motionserve.training.gait.strides import BODY, BODY_CYCLE, STEP
from motionserve.training.gait.whole_body import to_qpos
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
    assert action_name(Path("clips", name)) == action


def test_bad_clips_are_named(corpus):
    assert corpus.clips == 21
    assert [Path(line.split(":")[0].split(",")[0]).name for line in corpus.skipped] == [
        "blink.npz",
        "torn.bvh",
    ]


@pytest.mark.slow
def test_any_humanoid_is_retargeted(tmp_path):
    write_clip(retarget(Clip.from_qpos(walked(0.9)), "smplx22"), tmp_path / "person.bvh", fps=60)
    (person,) = load_corpus([tmp_path]).training
    assert len(person.qpos) == pytest.approx(240, abs=2)
    assert not metrics.limit_excess(person.qpos).any()


def test_whole_actions_are_held_out_but_never_the_only_one_of_its_kind(corpus):
    held, trained = ({take.action for take in part} for part in (corpus.held_out, corpus.training))
    assert held
    assert not held & trained
    assert "back" in trained


def test_a_second_reading_comes_from_the_cache(folder, corpus):
    read = []
    again = load_corpus([folder / "back.npz"], read=read.append)
    assert not read
    assert again.clips == 1
    assert load_corpus([folder]).fingerprint == corpus.fingerprint != again.fingerprint


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONSERVE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache/takes-v2"


def assumed(path, **options):
    """The corpus of one clip, and the messages of its warnings."""
    with pytest.warns(AssumptionWarning) as seen:
        corpus = load_corpus([path], **options)
    return corpus, [str(each.message) for each in seen]


@pytest.fixture
def table(tmp_path):
    """A clip whose rate must be assumed."""
    write_clip(Clip.from_qpos(walked(0.5)), path := tmp_path / "walk.csv")
    return path


def test_what_was_assumed_is_said_on_every_read_under_the_files_name(cache, table):
    first = assumed(table)[1]
    assert any("30 FPS" in message for message in first)
    renamed = table.rename(table.with_name("stroll.csv"))
    assert assumed(renamed, read=pytest.fail)[1] == [
        m.replace("walk.csv", "stroll.csv") for m in first
    ]


@pytest.mark.parametrize("notes", [b"", b'{"a": 1}'])
def test_a_take_with_damaged_notes_is_made_again(notes, cache, table):
    messages = assumed(table)[1]
    next(cache.glob("*.json")).write_bytes(notes)
    assert assumed(table)[1] == assumed(table, read=pytest.fail)[1] == messages


def test_frames_that_cleaning_cuts_out_are_reported(cache, tmp_path):
    qpos = walked(0.8)
    qpos[180:, 2] -= 0.2
    write_clip(Clip.from_qpos(qpos), path := tmp_path / "walk.npz")
    for _ in range(2):
        (message,) = assumed(path)[1]
        assert re.search(r"walk\.npz: 2\.\d\d s of 8\.00 s are left out", message)


def test_a_folder_without_a_usable_clip_is_refused(folder, tmp_path):
    with pytest.raises(InputError, match=r"None of the 1 clips .*torn\.bvh"):
        load_corpus([folder / "torn.bvh"])
    with pytest.raises(InputError, match="no folder"):
        load_corpus([tmp_path / "absent"])


def test_a_glitch_and_a_fall_through_the_floor_are_cut_out():
    qpos = walked(0.8)
    qpos[80, 0] += 0.5
    qpos[200:, 2] -= 0.2
    first, second = clean_segments(qpos)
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
    step, body_cycle = PLAIN.step.copy(), PLAIN.body_cycle.copy()
    step[:, STEP["cadence"]] -= 0.2
    step[:, STEP["toe_out"]] += 0.2
    BODY.view(BODY_CYCLE.view(body_cycle, "waves"), "arms")[:] *= 2
    odd = replace(PLAIN, step=step, body_cycle=body_cycle)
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
    sampler = WindowSampler([walked(0, frames=30)])
    np.testing.assert_allclose(sampler.gait.step, PLAIN.step, atol=1e-9)
    assert all(len(batch.qpos) == 8 for batch in sampler(np.random.default_rng(0), 8))


@pytest.mark.slow
def test_people_land_on_the_heel_and_leave_from_the_toe():
    folder = shared("data/snu-walk")
    corpus = load_corpus(sorted(folder.glob("wd2_WalkForwardNormal0*")))
    sampler = WindowSampler([take.qpos for take in corpus.training + corpus.held_out])
    track = walk(0.7, gait=sampler.gait)[60:]
    assert track.pitch.min() < -0.2
    assert track.pitch.max() > 0.7
    qpos = to_qpos(track, sampler.gait)
    assert 0.02 < np.ptp(qpos[:, 1]) < 0.08
    captured = [np.ptp(take.qpos[is_walking(take.qpos), 22]) for take in corpus.training]
    assert np.ptp(qpos[:, 22]) > 0.6 * np.median(captured)
    assert metrics.slide(g1.forward_kinematics(qpos)[0], 30).mean() < 0.005
    idle, everyday = (style.qpos[0] for style in sampler.styles[:2])
    np.testing.assert_allclose(everyday[19:], sampler.gait.walking[1:], atol=1e-5)
    np.testing.assert_array_equal(idle, everyday)


@pytest.mark.slow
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


def test_a_leap_is_kept_whole_and_a_stay_on_a_platform_is_not():
    qpos = walked(0.8)
    qpos[40:64, 2] += 0.55 * np.sin(np.linspace(0, np.pi, 24))
    assert [len(segment) for segment in clean_segments(qpos)] == [len(qpos)]
    qpos[120:, 2] += np.minimum(0.02 * np.arange(120), 0.5)
    assert len(*clean_segments(qpos)) < 140
