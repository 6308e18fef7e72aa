import numpy as np

from motionserve.client.protocol.messages import MAX_IK_BYTES
from motionserve.motion import Clip
from motionserve.motion.ik import preset_rig
from motionserve.motion.tracking import trackers_of
from support.walks import captured_walk


def test_trackers_are_solved_and_mistakes_are_named(service):
    walk = captured_walk(60)
    trackers = trackers_of(walk, preset_rig("g1"))
    body = {name: getattr(trackers, name).tolist() for name in ("positions", "rotations_xyzw")}
    body["positions"][5][2] = None
    answer = service.http.post("/v1/ik", json=body, timeout=120).raise_for_status().json()
    assert np.abs(Clip.from_qpos(answer["qpos"]).positions() - walk.positions()).mean() < 0.01
    assert answer["position_errors"][5][2] is None and max(answer["position_errors"][-1]) < 0.01

    for changes, message in [
        ({"skeleton": "/etc/passwd"}, "No skeleton"),
        ({"positions": body["positions"][:3]}, "3 frames of positions"),
        ({"positions": [[[0, 0, 0]]]}, "[frames, 6, 3]"),
        ({"positions": [[]] * 1001}, "at most 1000"),
        ({"height": 180}, "0.3 to 3 metres"),
    ]:
        refused = service.http.post("/v1/ik", json=body | changes)
        assert refused.status_code == 422 and message in refused.json()["error"]["message"]
    assert service.http.post("/v1/ik", content=b" " * (MAX_IK_BYTES + 1)).status_code == 413
