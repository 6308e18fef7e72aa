"""The self-check's mechanism. The published figures themselves need the real weights."""

from dataclasses import replace

import numpy as np
import pytest

from motionserve.inference.release import convert_release, published
from motionserve.inference.request import infer
from motionserve.motion.geometry import rotations
from motionserve.planner import Planner
from motionserve.planner.evaluation import self_check
from motionserve.styles import StyleLibrary
from support import releases


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    """A planner of tiny weights that count as the published ones."""
    folder = tmp_path_factory.mktemp("self-check")
    source = releases.write_release(folder / "source", "gguf", releases.Model.tiny())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(published, "G1", releases.as_published({"gguf": source}))
        return Planner.load(convert_release(source, folder / "bundle").bundle)


def failed(figures):
    return [figure.name for figure in figures if not figure.passed]


def test_the_request_is_the_published_one():
    request = {name: array[0] for name, array in self_check.reference_request().items()}
    for n in range(8):
        root = (0.01 * n, 0.78 + 0.001 * n, 0.02 * n, np.cos(0.01 * n), np.sin(0.01 * n))
        assert request["global_root"][n] == pytest.approx(root)
        assert request["local_root"][n] == pytest.approx((0.05 * n, 0.1, 0.02, 0.78))
        assert request["poses"][n].tolist() == [0] * 99 + [1, 0, 0, 0, 1, 0] * 34
    assert np.flatnonzero(~request["has_local_root"]).tolist() == [3]
    for flags in ("has_global_root", "has_poses", "decode_poses", "allowed_tokens"):
        assert request[flags].all()
    assert (request["fixed_tokens"], request["temperature"], request["noise_seed"]) == (0, 1, 1)


def test_the_answer_is_read_as_the_published_one_was(stand_in):
    arrays = infer(stand_in.stages, self_check.reference_request())
    answer = self_check.reference_output(stand_in.stages)

    state, noise = 1, []
    for _ in range(arrays["code_logits"].size):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        noise.append(-np.log(-np.log(((z ^ z >> 31) >> 40) / 2**24)))
    codes = (arrays["code_logits"].ravel() + noise).reshape(-1, 10).argmax(-1)
    assert "".join(answer.codes) == "".join(map(str, codes))
    assert {len(token) for token in answer.codes} == {8}

    first, second = arrays["motion"].reshape(-1, 413)[:2]
    roots = [[0, first[3], 0], [first[1] / 30, second[3], first[2] / 30]]
    np.testing.assert_allclose(answer.root_positions, roots, atol=1e-6)
    pelvis, hip = rotations.matrix_from_6d(first[103:115].reshape(2, 6))
    local = rotations.xyzw_to_matrix(np.array(answer.rotations_xyzw))
    np.testing.assert_allclose(local, [pelvis, pelvis.T @ hip], atol=1e-5)


def test_published_weights_are_held_to_the_published_answer(stand_in, monkeypatch):
    result = self_check.check_model(stand_in)
    assert {"duration_logits", "codes", "root_position", "rotations"} <= set(failed(result.numeric))
    assert not replace(result, walk=[]).passed

    recorded = {"answer": self_check.reference_output(stand_in.stages)}
    monkeypatch.setattr(published, "G1", published.G1.model_copy(update=recorded))
    result = self_check.check_model(Planner.load(stand_in.bundle.folder))
    assert len(result.numeric) == 5
    assert replace(result, walk=[]).passed


@pytest.mark.parametrize(
    ("field", "tolerance", "figure"),
    [
        ("duration_logits", 2e-3, "duration_logits"),
        ("root_positions", 1e-3, "root_position"),
        ("rotations_xyzw", 2e-3, "rotations"),
    ],
)
def test_any_number_beyond_its_tolerance_fails(field, tolerance, figure):
    expected = published.G1.answer
    for index in range(np.size(getattr(expected, field))):
        for change, failures in [(0.9, []), (-1.1, [figure]), (np.nan, [figure])]:
            values = np.array(getattr(expected, field))
            values.flat[index] += change * tolerance
            actual = expected.model_copy(update={field: values.tolist()})
            assert failed(self_check.compare(actual, expected)) == failures


def test_codes_must_be_equal_but_a_quaternions_sign_need_not():
    expected = published.G1.answer

    def failures(**changes):
        return failed(self_check.compare(expected.model_copy(update=changes), expected))

    assert failures(codes=[*expected.codes[:-1], "23175259"]) == ["codes"]
    assert failures(codes=expected.codes[:-1]) == ["duration", "codes"]
    assert failures(rotations_xyzw=(np.array(expected.rotations_xyzw) * [[1], [-1]]).tolist()) == []


def test_reduced_precision_is_not_held_to_the_answer(stand_in):
    result = self_check.check_model(stand_in, float32=False)
    assert result.numeric == []
    assert "float32" in result.numeric_skipped


def test_random_weights_do_not_walk(stand_in):
    assert "speed_error" in failed(self_check.check_walk(stand_in))


def test_the_starter_walks_whatever_styles_its_user_has():
    planner = Planner.load("starter")
    planner.styles = StyleLibrary([planner.styles["idle"]])
    result = self_check.check_model(planner)
    assert result.passed, result
    assert [figure.name for figure in result.walk] == list(self_check.WALK_LIMITS)
    assert result.numeric_skipped == "these are not the published weights"
