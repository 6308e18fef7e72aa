"""Precisions, devices and threads, on the starter model."""

import subprocess
import sys
from functools import cache

import numpy as np
import onnx
import pytest

from motionserve.inference import ModelError, cpus, open_model
from motionserve.inference.onnx import matmul, networks, providers
from motionserve.inference.onnx.builder import Graph, pack
from motionserve.inference.options import RuntimeOptions
from motionserve.inference.request import infer, split
from motionserve.planner import Command, Planner
from motionserve.planner.neural import engine


@cache
def starter(precision="float32"):
    return Planner.load("starter", precision=precision)


@pytest.fixture(scope="module")
def batch():
    planner = starter()
    commands = [Command(move=(np.sin(n), np.cos(n)), durations=(n,)) for n in (11, 6, 16, 9)]
    return engine.build_request([planner.agent().state] * 4, commands, planner.styles).request


def has_cuda():
    try:
        providers.require_cuda()
    except ModelError:
        return False
    return True


def assert_near_float32(stages, batch, tolerance):
    """Each stage is given float32's inputs, so that a changed code does not hide the others."""
    exact = infer(starter().stages, batch)
    rough = {name: array for stage in stages for name, array in stage(exact).items()}
    for name in ("root_path", "code_logits", "motion"):
        error = np.sqrt(np.mean((rough[name] - exact[name]) ** 2)) / exact[name].std()
        assert 0 < error < tolerance, name
    return rough, exact


def test_int8_is_near_float32_and_keeps_the_durations_exact(batch):
    rough, exact = assert_near_float32(starter("int8").stages, batch, 0.05)
    np.testing.assert_array_equal(rough["duration_logits"], exact["duration_logits"])


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("factor", [1e4, np.nan])
def test_a_wild_request_does_not_disturb_its_batch(batch, precision, factor):
    wild = batch | {"poses": batch["poses"] * np.float32([1, factor, 1, 1])[:, None, None]}
    answers = (infer(starter(precision).stages, request) for request in (batch, wild))
    calm, disturbed = (split(answer, answer["tokens"]) for answer in answers)
    for plan in (0, 2, 3):
        np.testing.assert_array_equal(calm[plan]["motion"], disturbed[plan]["motion"])


def test_the_float16_graphs_are_near_float32_on_the_cpu_provider(batch, monkeypatch):
    monkeypatch.setattr(matmul, "_best_int8", matmul.Float16Matmul)
    assert_near_float32(Planner.load("starter", precision="int8").stages, batch, 0.005)


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_cuda_graphs_have_only_standard_operators(precision):
    bundle = open_model("starter")
    g = Graph(bundle.weights("root"), matmul.choose_matmul("cuda", precision))
    networks.path_network(g, bundle.architecture, bundle.statistics)
    assert {node.domain for node in g.nodes} == {""}
    onnx.shape_inference.infer_shapes(g.model(), check_type=True, strict_mode=True)


def test_a_bound_run_equals_a_plain_one(batch, monkeypatch):
    expected = infer(starter().stages, batch)

    def bound(self, arrays):
        results = self._run_bound({name: arrays[name] for name in self._inputs}, "cpu")
        return dict(zip(self._outputs, results, strict=True))

    monkeypatch.setattr(providers.Network, "__call__", bound)
    for name, array in infer(starter().stages, batch).items():
        np.testing.assert_array_equal(array, expected[name])


def test_cuda_runs_or_is_refused_with_the_remedy(batch, capfd):
    if has_cuda():
        stages = Planner.load("starter", device="cuda").stages
        assert {stage.provider for stage in stages} == {"CUDAExecutionProvider"}
        assert_near_float32(stages, batch, 1e-4)
    else:
        with pytest.raises(ModelError, match=r"pip install 'motionserve\[cuda\]'"):
            Planner.load("starter", device="cuda")
        assert capfd.readouterr() == ("", "")


def test_an_onnx_runtime_without_cuda_is_named(monkeypatch):
    monkeypatch.setattr(providers.onnxruntime, "get_available_providers", list)
    with pytest.raises(ModelError, match="built without CUDA"):
        providers.require_cuda.__wrapped__()


@pytest.mark.parametrize(("device", "precision"), [("cpu", "float16"), ("cuda", "int8")])
def test_a_precision_that_would_be_slower_is_refused(device, precision):
    with pytest.raises(ModelError, match=f"{precision} is for the device"):
        RuntimeOptions(device=device, precision=precision)


def test_a_small_model_takes_one_thread():
    stages = Planner.load("starter", threads=8).stages
    assert [(s.provider, s.threads) for s in stages] == [("CPUExecutionProvider", 1)] * 3


def test_two_threads_give_the_same_answer(batch, monkeypatch):
    expected = infer(starter().stages, batch)["motion"]
    monkeypatch.setattr(cpus, "stage_threads", lambda *_: 2)
    stages = Planner.load("starter").stages
    assert (
        stages[1].threads == stages[1]._network._session.get_session_options().intra_op_num_threads
    )
    np.testing.assert_allclose(infer(stages, batch)["motion"], expected, atol=1e-4)


def test_a_graph_without_large_constants_runs():
    g = Graph({})
    g.output("y", g.Mul(g.input("x", np.float32, 1), 3.0))
    assert providers.Network(pack(g))({"x": np.float32([2])})["y"].tolist() == [6]


@pytest.mark.parametrize(
    ("foot_lock", "absent"), [(True, "torch=None"), (False, "torch=None, numba=None")]
)
def test_planning_needs_no_torch_and_numba_only_for_corrections(foot_lock, absent):
    script = (
        f"import sys; sys.modules.update({absent})\n"
        "from motionserve.planner import Command, Planner\n"
        f"agent = Planner.load(precision='int8').agent(foot_lock={foot_lock})\n"
        "print(len(agent.plan(Command(durations=[7]))))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("28\n", "")


def test_a_gpu_without_kernels_is_not_told_to_get_a_driver():
    cause = "CUDA failure 209: no kernel image is available for execution on the device ; GPU=0"
    message = str(providers._cuda_error(RuntimeError(cause)))
    assert "no kernel image" in message and "V100" in message and "driver" not in message
