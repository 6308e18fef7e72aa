import pytest

from motionserve.core import InputError, MotionServeError
from motionserve.deployments.ingress import answers
from motionserve.deployments.jobs.simulation import MAX_SECONDS, simulate_take
from motionserve.motion.physics import pulled_policy_path
from support import shared
from support.poses import standing_qpos


def rows(frames):
    return standing_qpos(frames).astype("<f4").tobytes()


def test_bad_and_long_takes_are_refused_first():
    for body, words in [(b"123", "float32"), (rows(30 * MAX_SECONDS + 2), "up to 60 s")]:
        with pytest.raises(InputError, match=words):
            simulate_take(body)


def test_a_missing_policy_is_named_without_the_servers_paths():
    with pytest.raises(MotionServeError, match=r"^[^/]*model pull g1-policy[^/]*$"):
        simulate_take(rows(10))


def test_the_route_is_offered_once_the_policy_is_there(service):
    def offered():
        return service.http.get("/v1/model").json()["simulation"]

    def simulate(query=""):
        return service.http.post(f"/v1/simulate{query}", content=rows(45)).json()

    policy = shared("data/physics/wbc-policy.onnx")
    assert not offered() and simulate()["error"]["code"] == "not_offered"
    pulled_policy_path().parent.mkdir(parents=True, exist_ok=True)
    pulled_policy_path().symlink_to(policy)
    try:
        take = answers.SimulatedTake(**simulate())
        assert offered() and (take.followed, take.fell, len(take.qpos)) == (True, False, 45)
        shoved = simulate("?shove=0.1,0,-1500")
        assert shoved["fell"] and shoved.keys() == answers.SimulatedTake.model_fields.keys()
        assert "shove" in simulate("?shove=1,2")["error"]["message"]
    finally:
        pulled_policy_path().unlink()
