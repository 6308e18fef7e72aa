"""The three stages against what NVIDIA's code computed from the same weights."""

import numpy as np
import onnxruntime
import pytest

from motionserve.inference import packing, sampling
from motionserve.inference.architecture import RELEASED, STAGES
from motionserve.inference.onnx import networks
from motionserve.inference.onnx.builder import Graph
from motionserve.inference.request import global_motion, infer, join, split
from motionserve.motion.features import DUAL, GLOBAL, LOCAL
from support import reference
from support.reference import CASES, INFERENCE_ONLY_CASES, assert_close, recorded_plan


def test_the_released_architecture_has_the_published_size():
    assert RELEASED.parameter_count() == 183_148_382
    assert [len(RELEASED.shapes(stage)) for stage in STAGES] == [150, 209, 51]


def test_every_recorded_case_is_tested():
    for size in ("small", "full"):
        names = [case["name"] for case in reference.description(f"plans-{size}")]
        assert names == CASES + INFERENCE_ONLY_CASES


@pytest.mark.parametrize("name", CASES + INFERENCE_ONLY_CASES)
@pytest.mark.parametrize("size", ["small", pytest.param("full", marks=pytest.mark.slow)])
def test_network_boundaries(recipe_planner, size, name):
    case, recorded = recorded_plan(size, name)
    root, pose, vq = recipe_planner(size).stages
    arrays = infer([root, pose], reference.recorded_request(case, recorded))

    unmasked = np.isfinite(recorded["root/duration_logits"])
    assert_close(arrays["duration_logits"][0, unmasked], recorded["root/duration_logits"][unmasked])
    assert arrays["tokens"].tolist() == recorded["root/tokens"].tolist() == [case["frames"] // 4]
    path = arrays["root_path"].reshape(-1, 5)
    assert_close(path, recorded["root/global_root"])
    assert_close(path[:, [0, 2, 3, 4]], recorded["pose/in_root"])
    assert_close(arrays["root_velocity"].reshape(-1, 2), recorded["vq/in_root_velocity"])
    assert_close(arrays["code_logits"], recorded["pose/logits"])

    if case.get("sampling") == "gumbel":
        noise = sampling.gumbel(recorded["pose/uniforms"][: len(arrays["codes"])])
        arrays["codes"] = (arrays["code_logits"] + noise).argmax(-1)
    np.testing.assert_array_equal(arrays["codes"], recorded["pose/codes"])

    arrays |= vq(arrays)
    statistics = reference.statistics()
    local = statistics[DUAL.columns(LOCAL)].normalize(arrays["motion"].reshape(-1, LOCAL.width))
    assert_close(local, recorded["vq/local_motion"])
    result, expected = global_motion(arrays), recorded["result/global_414"]
    assert_close(result, expected)
    for block in ("root_position", "positions"):
        np.testing.assert_allclose(result[:, GLOBAL[block]], expected[:, GLOBAL[block]], atol=1e-4)


def all_values(bundle, stage, build, arrays, wanted):
    """Those of the `wanted` intermediate values that the graph has."""
    graph = Graph(bundle.weights(stage))
    build(graph, bundle.architecture, bundle.statistics)
    graph.outputs += [node.name for node in graph.nodes if node.name in wanted]
    session = onnxruntime.InferenceSession(
        graph.model().SerializeToString(), providers=["CPUExecutionProvider"]
    )
    values = session.run(None, {name: arrays[name] for name in graph.inputs})
    return dict(zip(graph.outputs, values, strict=True))


def test_every_recorded_layer(recipe_planner):
    planner = recipe_planner("small")
    case, plan = recorded_plan("small", "longest")
    arrays = infer(planner.stages, reference.recorded_request(case, plan))
    arrays["hint"] = np.array([12])
    recorded = dict(reference.tensors("layers-small"))
    recorded["vq/code_vectors"] = plan["vq/in_embeddings"]
    for name in ("global_root", "local_root", "poses"):
        recorded[f"root/normalized_{name}"] = plan[f"root/in_{name}"]

    computed = {}
    for stage, build, tokens, prefix in [
        ("root", networks.duration_network, 0, networks.ROOT_PREFIX),
        ("root", networks.path_network, 16, networks.ROOT_PREFIX),
        ("pose", networks.pose_network, 16, 0),
        ("vq", networks.vq_network, 16, 0),
    ]:
        wanted = {key.split("/")[1] for key in recorded if key.startswith(stage)}
        inputs = arrays | packing.indices((tokens,), prefix)
        values = all_values(planner.bundle, stage, build, inputs, wanted)
        arrays["frame_embeddings"] = values.get("frame_embeddings")
        computed |= {f"{stage}/{name}": value for name, value in values.items()}

    for key, expected in recorded.items():
        if ".model." in key:  # convolutions were recorded channels first
            expected = expected.T
        elif "target_cond_blocks" in key or key == "pose/_proj_local_pose":
            expected = expected[[0, 1, 2, 3, -4, -3, -2, -1]]  # only key frames are projected here
        assert_close(*np.broadcast_arrays(computed[key], expected))


def test_a_batch_of_mixed_lengths_gives_each_plan_its_own_answer(recipe_planner):
    stages = recipe_planner("small").stages
    names = CASES + INFERENCE_ONLY_CASES
    requests = [reference.recorded_request(*recorded_plan("small", name)) for name in names]
    batch = infer(stages, join(requests))
    assert len(set(batch["tokens"])) > 5
    for together, request in zip(split(batch, batch["tokens"]), requests, strict=True):
        alone = infer(stages, request)
        np.testing.assert_array_equal(together["codes"], alone["codes"])
        np.testing.assert_allclose(together["motion"], alone["motion"], atol=1e-4)
