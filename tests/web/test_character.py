"""A visitor's own character: the server's fit, and the client's posing of a Three.js skeleton."""

import numpy as np
import pytest

import support
from motionserve.motion import g1
from motionserve.motion.features import FPS
from motionserve.planner import Command
from support.browser import js
from support.characters import HUMAN, character

RIG = {
    "names": HUMAN.joint_names,
    "parents": HUMAN.parents.tolist(),
    "positions": HUMAN.rest_positions().tolist(),
}
POINTS = [f"{side}_{part}" for side in ("left", "right") for part in ("ankle", "toe")]
POINTS += ["left_hip", "right_hip", "left_knee", "left_wrist"]
POSE = """
globalThis.self = globalThis;
const robot = await connect(given.url);
const results = [];
for (const hex of given.files) {
  const loader = new GLTFLoader().register(() => ({ name: "none", loadTexture: async () => null }));
  const gltf = await loader.parseAsync(new Uint8Array(Buffer.from(hex, "hex")).buffer, "");
  const hero = await robot.wear(gltf);
  gltf.scene.scale.multiplyScalar(2);
  results.push(given.qpos.map((qpos) => {
    hero.pose({ qpos });
    const place = (part) => hero.nodes[part].getWorldPosition(new Vector3());
    return given.points.map((part) => [...place(part).divideScalar(hero.scale)]);
  }));
}
await robot.close();
return results;
"""


@pytest.fixture(scope="module")
def walk(starter):
    agent = starter.agent()
    commands = [Command(move=(0, 1)), Command("jog", move=(1, 0)), Command()]
    clips = [agent.play(command, 50) for command in commands]
    return np.vstack([c.qpos() for c in clips]), np.vstack([c.contacts for c in clips])


def posed(service, qpos, files):
    """[files, F, POINTS, 3] in the G1's metres."""
    given = {"url": service.url, "qpos": qpos.tolist(), "points": POINTS}
    imports = ["vendor/three.min.js", "vendor/gltf-loader.min.js"]
    return np.array(js(POSE, given | {"files": [file.hex() for file in files]}, imports=imports))


def slide(feet, contacts):
    """The mean ground speed in m/s of the stiller end of each planted foot [F, 4, 3]."""
    speeds = FPS * np.linalg.norm(np.diff(feet[..., ::2], axis=0), axis=-1)
    stiller = np.where(contacts[1:] & contacts[:-1], speeds, np.inf).reshape(-1, 2).min(axis=1)
    return stiller[np.isfinite(stiller)].mean()


def assert_follows(points, qpos, contacts):
    feet, (left_hip, right_hip, knee, _) = points[:, :4], points[:, 4:].swapaxes(0, 1)
    assert slide(feet, contacts) < 0.015
    assert -0.01 < feet[..., 1].min() < 0.06
    assert (
        np.linalg.norm(((left_hip + right_hip) / 2)[:, ::2] - qpos[:, [1, 0]], axis=1).max() < 0.15
    )
    heading = g1.heading(qpos)
    forward = np.stack([np.sin(heading), 0 * heading, np.cos(heading)], axis=1)
    across = (left_hip - right_hip) / np.linalg.norm(left_hip - right_hip, axis=1, keepdims=True)
    assert np.vecdot(np.cross(across, [0, 1, 0]), forward).min() > 0.95
    assert np.vecdot(knee - (left_hip + feet[:, 0]) / 2, forward).mean() > 0.02
    assert np.ptp(np.linalg.norm(knee - feet[:, 0], axis=1)) < 1e-4, "the shin keeps its length"


def test_any_proportions_axes_and_units_walk_with_planted_feet(service, walk):
    backward_in_cm = {"rotation": [0, 1, 0, 0], "scale": [100] * 3}
    files = [
        character(),
        character(wrapper=backward_in_cm, vrm=True),
        character(legs=0.5, hips=1.6),
        character(feet_on_root=True),
    ]
    plain, *others = posed(service, walk[0], files)
    for points in (plain, *others):
        assert_follows(points, *walk)
    np.testing.assert_allclose(others[0], plain, atol=1e-3)


@pytest.mark.slow
def test_real_characters_walk_with_planted_feet(service, walk):
    names = ["failing/kaykit_rig", "failing/bunny_rig", "formats/glb/CesiumMan"]
    files = [support.shared(f"data/{name}.glb").read_bytes() for name in names]
    for points in posed(service, walk[0], files):
        assert_follows(points, *walk)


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
