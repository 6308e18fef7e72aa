import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from motionserve.inference import Bundle, ModelError
from motionserve.inference.architecture import STAGES
from motionserve.inference.bundle import write_bundle
from motionserve.inference.models import STARTER
from motionserve.inference.onnx import graph_cache, loader, matmul, providers
from motionserve.inference.onnx.builder import Graph, pack
from motionserve.inference.options import RuntimeOptions
from motionserve.inference.stages import RootStage, VqStage
from motionserve.planner import Command, Planner


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONSERVE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphs"


@pytest.fixture
def reads(monkeypatch):
    """The stages whose weights were read."""
    stages, weights = [], Bundle.weights
    monkeypatch.setattr(Bundle, "weights", lambda b, s: stages.append(s) or weights(b, s))
    return stages


def walk(planner):
    return planner.agent().plan(Command(move=(0, 1))).qpos


def constant(value, size=1000):
    """Makes a graph that adds `value`, in about 4 × `size` bytes."""
    g = Graph({})
    g.output("y", g.Add(g.input("x", np.float32, 1), np.full(size, float(value))))
    return lambda: pack(g)


def value_of(prepared):
    return providers.Network(prepared)({"x": np.zeros(1, np.float32)})["y"].mean()


def test_weights_are_read_once_and_then_not_at_all(graphs, reads):
    first = walk(Planner.load())
    assert reads == ["root", "pose", "vq"]
    np.testing.assert_array_equal(walk(Planner.load()), first)
    assert len(reads) == 3


def test_a_start_from_the_cache_does_not_import_onnx(graphs):
    script = "import sys, motionserve.planner as p; p.Planner.load(); print('onnx' in sys.modules)"
    starts = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert starts == ["True\n", "False\n"]


def test_precisions_share_only_the_duration_network(graphs):
    RootStage(Bundle(STARTER), RuntimeOptions())
    RootStage(Bundle(STARTER), RuntimeOptions(precision="int8"))
    assert len(list(graphs.iterdir())) == 3


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (providers, "VERSION", "99.0"),
        (loader, "_code_hash", lambda: "edited"),
        (graph_cache, "VERSION", 99),
        (matmul, "_best_float32", lambda: matmul.BlockedMatmul(4096)),  # another CPU
    ],
)
def test_a_graph_is_made_again_when_its_maker_changes(
    graphs, reads, monkeypatch, module, name, value
):
    VqStage(Bundle(STARTER), RuntimeOptions())
    monkeypatch.setattr(module, name, value)
    VqStage(Bundle(STARTER), RuntimeOptions())
    assert reads == ["vq", "vq"]


@pytest.mark.parametrize("changed", ["weights", "statistics"])
def test_another_model_does_not_get_the_cached_graph(graphs, tmp_path, changed):
    starter = Bundle(STARTER)
    weights, statistics = {stage: starter.weights(stage) for stage in STAGES}, starter.statistics
    if changed == "weights":
        weights["vq"]["decoder.model.6.bias"] = weights["vq"]["decoder.model.6.bias"] + 0.5
    else:
        statistics = type(statistics)(statistics.mean + 0.1, statistics.std)
    fields = starter.manifest.model_dump(include={"name", "source", "licence"})
    other = write_bundle(
        tmp_path / "other",
        **fields,
        architecture=starter.architecture,
        weights=weights,
        statistics=statistics,
        styles=starter.styles,
    )
    assert np.abs(walk(Planner.load())[:20] - walk(Planner.load(other))[:20]).max() > 1e-3


@pytest.mark.parametrize("name", ["pose", "statistics"])
@pytest.mark.parametrize("fault", ["damaged", "mixed", "missing"])
def test_a_cached_graph_does_not_hide_a_bad_bundle(graphs, tmp_path, name, fault):
    folder = shutil.copytree(STARTER, tmp_path / "model")
    Planner.load(folder)
    path = folder / f"{name}.safetensors"
    if fault == "missing":
        path.unlink()
    elif fault == "mixed":
        shutil.copy(folder / "vq.safetensors", path)
    else:
        path.write_bytes(path.read_bytes()[:-4] + b"oops")
    with pytest.raises(ModelError, match=f"{name}.safetensors"):
        Planner.load(folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:5],
        lambda data: data[:-1],
        lambda data: data + b"\n",
        lambda data: bytes(len(data)),
        lambda data: data[:100] + b"\x7f" + data[101:],
    ],
)
def test_a_damaged_file_is_made_again(graphs, damage):
    graph_cache.cached("key", constant(1))
    (path,) = graphs.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert value_of(graph_cache.cached("key", constant(1))) == 1
    assert path.read_bytes() == whole


def test_a_file_under_anothers_name_is_not_used(graphs):
    for value in (1, 2):
        graph_cache.cached(str(value), constant(value))
    shutil.copy(*graphs.iterdir())
    assert [value_of(graph_cache.cached(str(v), constant(v))) for v in (1, 2)] == [1, 2]


def test_an_unwritable_cache_costs_only_a_warning(graphs, caplog):
    expected = walk(Planner.load())
    shutil.rmtree(graphs)
    graphs.write_text("a file, where the folder should be")
    np.testing.assert_array_equal(walk(Planner.load()), expected)
    assert caplog.text.count("not cached") == 1


def test_a_folder_in_a_files_place_leaves_nothing_half_written(graphs):
    graph_cache.cached("key", constant(1))
    (path,) = graphs.iterdir()
    path.unlink()
    (path / "inside").mkdir(parents=True)
    assert value_of(graph_cache.cached("key", constant(1))) == 1
    assert list(graphs.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps a mapped file")
def test_a_loaded_model_outlives_its_cache(graphs):
    planner = Planner.load()
    expected = walk(planner)
    shutil.rmtree(graphs)
    np.testing.assert_array_equal(walk(planner), expected)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 14_000), ("MAX_FILES", 3)])
def test_the_least_recently_used_files_make_room(graphs, monkeypatch, limit, value):
    monkeypatch.setattr(graph_cache, limit, value)
    for key in "abcad":
        graph_cache.cached(key, constant(1))
        for path in graphs.iterdir():  # a minute passes
            os.utime(path, (0, path.stat().st_mtime - 60))
    assert len(list(graphs.iterdir())) == 3
    assert [value_of(graph_cache.cached(key, constant(2))) for key in "acdb"] == [1, 1, 1, 2]


def test_what_a_killed_writer_left_is_removed_once_it_is_old(graphs):
    graphs.mkdir(parents=True)
    old, fresh, foreign = (graphs / name for name in (".1.a.graph", ".2.a.graph", "notes.txt"))
    for path in (old, fresh, foreign):
        path.touch()
    for path in (old, foreign):
        os.utime(path, (0, 0))
    graph_cache.cached("key", constant(1))
    assert [path.exists() for path in (old, fresh, foreign)] == [False, True, True]


def test_processes_that_race_agree(graphs):
    script = (
        "from motionserve.planner import Command, Planner\n"
        "print(flush=True), input()\n"
        "print(Planner.load().agent().plan(Command(move=(0, 1))).qpos.sum())"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    racers = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.flush()
    results = [racer.communicate(timeout=120) for racer in racers]
    assert len(list(graphs.iterdir())) == 4
    assert {(float(out), err) for out, err in results} == {(walk(Planner.load()).sum(), b"")}
