"""`motionserve bench`. These check what it reports, never how fast the machine is."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from motionserve.benchmarks import bench, roofline, timing
from motionserve.benchmarks.accuracy import measure_error
from motionserve.benchmarks.random_model import write_random_model
from motionserve.inference import open_model
from motionserve.inference.architecture import RELEASED
from motionserve.inference.onnx import builder, providers
from motionserve.motion import InputError
from motionserve.planner import Command, Planner
from support import cli, reference

QUICK = ["--model", "starter", "--batch", 1, "--batch", 2, "--rounds", 1]


@pytest.mark.slow
def test_the_speed_report_adds_up():
    pytest.importorskip("torch")
    result = cli.succeeds("bench", *QUICK, "--part", "speed", "--json")
    (model,) = json.loads(result.stdout)["models"]
    (speed,) = model["speed"]
    assert "uses 1 of 2 threads" in result.stderr
    assert speed["codes_equal_baseline"] is True
    rows = {(row["engine"], row["batch"]): row for row in speed["rows"]}
    assert list(rows) == [(e, b) for e in ("pytorch", "float32", "int8") for b in (1, 2)]
    for (engine, batch), row in rows.items():
        whole = row["whole_ms"]
        assert row["plans_per_second"] == pytest.approx(1e3 * batch / whole)
        assert row["times_baseline"] == pytest.approx(rows["pytorch", batch]["whole_ms"] / whole)
        assert row["times_lone"] == pytest.approx(batch * rows[engine, 1]["whole_ms"] / whole)
        assert all(0 < row[f"{stage}_ms"] < whole for stage in ("root", "pose", "vq"))
        assert (row["floor_ms"] is None) == ("outside_ms" not in row) == (engine == "pytorch")


@pytest.mark.slow
def test_the_whole_report_as_text():
    text = cli.succeeds("bench", *QUICK, "--no-baseline").stdout
    for words in ("plans/s", "agents walking", "GB/s", "0 durations", "s cached", "stage holds"):
        assert words in text
    assert "\npytorch" not in text


def test_without_torch_the_baseline_is_left_out(monkeypatch):
    monkeypatch.setattr(bench, "has_torch", lambda: False)
    notes, cache = [], os.environ["MOTIONSERVE_CACHE_DIR"]
    report = bench.Bench(["starter"], ["speed"], batches=[2], rounds=1).run(notes.append)
    assert "baseline is left out" in notes[0]
    rows = report["models"][0]["speed"][0]["rows"]
    assert [(row["engine"], row["times_baseline"]) for row in rows] == [
        ("float32", None),
        ("int8", None),
    ]
    assert os.environ["MOTIONSERVE_CACHE_DIR"] == cache


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"parts": ["sped"]}, "Choose from: speed"),
        ({"batches": [1, 0]}, "batch must be from 1 to 32, not 0"),
        ({"threads": [99]}, "threads must be"),
        ({"rounds": 0}, "rounds must be"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        bench.Bench(**options)


def test_a_wrong_model_is_refused_before_any_timing():
    assert "nowhere" in cli.refuses("bench", "--model", "starter", "--model", "nowhere")


def test_the_cost_of_the_released_model():
    model = SimpleNamespace(architecture=RELEASED, statistics=open_model("starter").statistics)
    exact, int8 = (roofline.plan_cost(model, 11, precision) for precision in ("float32", "int8"))
    assert 0.98 < exact.weight_bytes / (4 * RELEASED.parameter_count()) < 1
    assert exact.operations["float32"] == sum(int8.operations.values())
    assert 0.25 < int8.weight_bytes / exact.weight_bytes < 0.32


def test_the_floor_counts_the_operations_that_the_graphs_do(monkeypatch):
    planner, affine, run = Planner.load(), builder.Graph.affine, providers.Network.__call__
    work, inputs, counted = roofline.plan_cost(planner.bundle, 7, "float32"), {}, []

    def shown(g, rows, matrix, bias, name, *, inner):
        value = affine(g, rows, matrix, bias, name, inner=inner)
        if "_proj_pose_token_emb" not in name:  # folded into a constant
            g.outputs.append(value)
            inputs[value] = matrix.shape[1]
        return value

    def counting(network, arrays):
        results = run(network, arrays)
        counted.extend(
            2 * results.pop(name).size * inputs[name] for name in inputs.keys() & results
        )
        return results

    monkeypatch.setattr(builder.Graph, "affine", shown)
    monkeypatch.setattr(
        "motionserve.inference.onnx.graph_cache.cached", lambda _, prepare: prepare()
    )
    planner = Planner.load()
    monkeypatch.setattr(providers.Network, "__call__", counting)
    planner.agent().plan(Command(durations=[7]))
    assert sum(counted) == work.operations["float32"]


def test_the_floor_is_the_longer_of_reading_and_multiplying():
    work, rates = roofline.PlanCost(0, {"float32": 10, "int8": 40}), {"float32": 10.0, "int8": 20.0}
    assert [work.seconds(batch, 5.0, rates) for batch in (1, 2)] == [5.0, 6.0]


def test_reading_covers_the_weights_on_any_number_of_threads():
    with ThreadPoolExecutor(3) as pool:
        reading = roofline.BandwidthProbe(4000, 3, pool)
        reading()
    assert sum(part.nbytes for part in reading._parts) == 4000


def test_workloads_take_turns_and_give_medians():
    order = []

    def workload(name, seconds):
        return timing.Workload(
            lambda: order.append(name) or {"whole": seconds.pop()}, min_seconds=0
        )

    times = timing.interleave({"a": workload("a", [1, 9, 2]), "b": workload("b", [5, 4, 3])}, 3)
    assert "".join(order) == "ababab"
    assert times == {"a": {"whole": 2}, "b": {"whole": 4}}


def test_random_weights_plan_and_only_int8_shows_an_error(tmp_path):
    bundle = write_random_model(tmp_path / "model", reference.SMALL)
    exact = Planner.load(bundle)
    assert np.isfinite(exact.agent().plan(Command(move=(0, 1))).qpos).all()
    same = measure_error(exact, exact)
    assert same["codes_changed"] == same["joint_worst_mm"] == 0
    error = measure_error(exact, Planner.load(bundle, precision="int8"))
    assert error["durations_changed"] == 0
    assert 0 < error["joint_mean_mm"] < error["joint_p99_mm"] < error["joint_worst_mm"] < 50
