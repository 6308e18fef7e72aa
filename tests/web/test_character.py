"""A visitor's own character: the server's fit, and the client's posing of a Three.js skeleton."""

import pytest

from motionserve.motion.skeletons import named_skeleton

HUMAN = named_skeleton("smplx22")
RIG = {
    "names": HUMAN.joint_names,
    "parents": HUMAN.parents.tolist(),
    "positions": HUMAN.rest_positions().tolist(),
}


def test_a_rig_is_fitted_in_its_own_unit(service):
    centimetres = RIG | {"positions": (100 * HUMAN.rest_positions()).tolist()}
    small, large = (service.http.post("/v1/rig", json=rig).json() for rig in (RIG, centimetres))
    assert HUMAN.joint_names[small["parts"]["left_knee"]] == "left_knee"
    assert 1 < small["scale"] < 1.5
    assert large["scale"] == pytest.approx(100 * small["scale"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"names": []}, "for each joint"),
        ({"parents": [-1] * 22}, "one root"),
        ({"parents": [-1, *[21] * 21]}, "parents before children"),
        ({"skinned": [22]}, "from 0 to 21"),
        ({"positions": [[1, 1, 1]] * 22}, "not all in one"),
        ({"names": ["tail"] * 22, "parents": list(range(-1, 21))}, "no humanoid's legs"),
    ],
)
def test_a_bad_rig_is_refused_with_the_cause(service, change, message):
    response = service.http.post("/v1/rig", json=RIG | change)
    assert response.status_code == 422
    assert message in response.json()["error"]["message"]
