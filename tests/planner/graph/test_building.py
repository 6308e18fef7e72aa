import zipfile
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from motionserve.motion import FormatError, InputError, metrics, read_clip
from motionserve.motion.edit import resampled, scaled
from motionserve.planner import Command
from motionserve.planner.graph import (
    GraphPlanner,
    Source,
    build_graph,
    describe,
    file,
    random_walk,
    read_graph,
    walk_labels,
    write_graph,
)
from motionserve.planner.graph.build.pruning import frames_on_cycles
from motionserve.planner.graph.route import motion_along
from motionserve.planner.graph.walks import random_route
from support import shared
from support.poses import wandering
from support.walks import captured_walk, human_walk, shipped


@pytest.mark.parametrize("seed", range(20))
def test_pruning_agrees_with_a_transitive_closure(seed):
    random = np.random.default_rng(seed)
    clip = np.sort(random.integers(0, 6, 60))
    label, (departures, arrivals) = clip % 2, random.integers(0, 60, (2, 14))
    reaches = np.diag(clip[1:] == clip[:-1], 1)
    reaches[departures, arrivals] |= label[departures] == label[arrivals]
    for via in range(60):  # Warshall's algorithm
        reaches |= reaches[:, [via]] & reaches[via]
    mutual, on_cycle = reaches & reaches.T, frames_on_cycles(clip, label, departures, arrivals)
    for each in (0, 1):
        kept, largest = on_cycle & (label == each), mutual[label == each].sum(1).max()
        assert kept.sum() == (largest if largest > 1 else 0)
        assert mutual[np.ix_(kept, kept)].all()


def test_captures_of_three_kinds_join_without_lurching():
    names = ["woddy2_walk_turn_180", "wd2_2foot_walk_turn", "wd2_u-turn_1", "wd2_left_turn"]
    clips = [read_clip(shared(f"data/snu-walk/{name}.bvh.gz")) for name in names]
    graph, report = build_graph(clips)
    route, frames = random_route(graph, [("", 9000)], seed=0)
    assert len(route.transitions) >= 100 and report.seconds > 0.9 * sum(c.seconds for c in clips)

    def worst(clip):
        steps = np.linalg.norm(np.diff(clip.root_translation, axis=0), axis=-1)
        return steps.max(), metrics.slide(clip.positions(), 30, graph.body.feet).max()

    starts = graph.clip_starts
    sources = np.max(
        [worst(graph.frames.clip(slice(*ends))) for ends in pairwise(starts)],
        0,
    )
    assert (worst(motion_along(graph, route, frames)) < 1.5 * sources).all()


def test_one_clip_of_any_skeleton_is_steered(tmp_path):
    walk = resampled(human_walk("somaskel30", 150), 60)
    graph, report = build_graph([walk], mirror=True)
    assert (report.clips, report.stands_still) == (2, False)
    pairs = set(zip(graph.transitions.source, graph.transitions.target, strict=True))
    assert sum((b, a) in pairs for a, b in pairs) > len(pairs) / 3
    write_graph(graph, tmp_path / "own.graph")
    agent = GraphPlanner.load(tmp_path / "own.graph").agent()
    clip = agent.play(Command(move=(0, 1)), 300)
    assert clip.skeleton is walk.skeleton and clip.root_translation[-1, 2] > 7
    np.testing.assert_array_equal(
        random_walk(agent.planner.graph, 9).positions(), random_walk(graph, 9).positions()
    )


def test_the_report_tells_what_was_dropped_and_what_cannot_be_reached():
    walk = captured_walk(150)
    aloft = replace(walk, root_translation=walk.root_translation + np.array([0, 1, 0]))
    stray = wandering(walk.skeleton, 30)
    graph, report = build_graph(
        [Source(walk, "a"), Source(aloft, "b", "fly"), Source(walk[:9], "c"), Source(stray, "d")]
    )
    assert [(it.name, it.reason[:15]) for it in report.dropped] == [
        ("c", "it is too short"),
        ("d", "it is on no cyc"),
    ]
    assert {it.label: it.cannot_reach for it in report.labels} == {
        "walk": ("fly",),
        "fly": ("walk",),
    }
    with pytest.raises(InputError, match="no way from 'walk' to 'fly'"):
        walk_labels(graph, [("walk", 1), ("fly", 1)])


def test_useful_messages():
    walk, human = captured_walk(150), human_walk()
    for clips, options, message in [
        ([], {}, "at least one clip"),
        ([walk[:30]], {}, "is the only clip, and it never comes back"),
        ([walk[:9], walk[:20]], {}, "too short.* 0.67 s"),
        ([walk, human], {}, "mixed skeletons.* --to"),
        ([human, scaled(human, 1.2)], {}, "other bones"),
        ([walk], {"window": 1}, "3 to 30 frames"),
    ]:
        with pytest.raises(InputError, match=message):
            build_graph(clips, **options)


def test_a_threshold_that_connects_nothing_names_one_that_does():
    walk = captured_walk(90)
    with pytest.raises(InputError, match="Nothing connects") as refusal:
        build_graph([walk], threshold=0.0002)
    suggested = float(str(refusal.value).partition("--threshold ")[2].split()[0])
    assert len(build_graph([walk], threshold=suggested)[0].transitions)


def test_a_damaged_or_later_file_is_refused(tmp_path):
    graph, path = build_graph([captured_walk(150)])[0], tmp_path / "a.graph"
    write_graph(graph, path)
    with np.load(path) as stored:
        arrays = dict(stored)
    later = arrays["graph"].tobytes().replace(b'"version": 1', b'"version": 2')
    random = np.random.default_rng(0)
    for changes, message in [
        ({"graph": np.frombuffer(later, np.uint8)}, "graph format 2"),
        ({"target": random.integers(0, 256, arrays["target"].shape, np.uint8)}, "damaged"),
        ({"rotations": arrays["rotations"][:, :-1]}, "damaged"),
    ]:
        with path.open("wb") as stored:
            np.savez(stored, **arrays | changes)
        with pytest.raises(FormatError, match=message):
            read_graph(path)
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(FormatError, match="not a motion graph"):
        read_graph(path)


def test_the_shipped_graph_is_small_and_its_labels_reach_each_other():
    report = describe(shipped().graph)
    assert file.DEFAULT_GRAPH.stat().st_size < 2e6 and report.stands_still
    assert {it.label: it.cannot_reach for it in report.labels} == {
        "walk": (),
        "sneak": (),
        "march": (),
    }
