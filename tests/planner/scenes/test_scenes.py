"""Scenes, played by the starter model."""

import json

import numpy as np
import pytest

from motionserve.benchmarks.scenes import doorway, measure, plaza
from motionserve.motion import Clip, InputError, g1, metrics, write_clip
from motionserve.motion.geometry.rotations import rotate
from motionserve.motion.physics import link_frames
from motionserve.motion.physics.links import LINKS
from motionserve.motion.quality import judge
from motionserve.planner import Command, play_script
from motionserve.planner.actions import builtin_actions
from motionserve.planner.graph import GraphPlanner
from motionserve.planner.scenes import parse_scene, play_scene, read_scene
from motionserve.planner.script import parse_script
from support import REPOSITORY
from support.motion_files import human

TABLE = {"box": [0, 3, 2, 1, 0.3]}


def alone(planner, *script, start=(0, 0, 0), folder=".", character=None, **props):
    agent = {"name": "a", "start": list(start), "script": list(script), "character": character}
    scene = parse_scene(props | {"agents": [agent]}, folder)
    return play_scene(planner, scene)["a"], scene


def ground(clip):
    return clip.root_translation[:, 2] + 1j * clip.root_translation[:, 0]


def nearest(clip, scene):
    return scene.props.floor.distances(ground(clip))[0].min()


def capsule_points(qpos):
    """Points [F, P, 3] in MuJoCo's axes along every link's capsules, and their radii [P]."""
    frames, points, radii = link_frames(qpos), [], []
    for index, link in enumerate(LINKS):
        for *ends, radius in link.capsules:
            for point in np.linspace(ends[:3], ends[3:], 5):
                points.append(frames[:, index, 4:] + rotate(frames[:, index, :4], point))
                radii.append(radius)
    return np.stack(points, 1), np.array(radii)


def test_with_nothing_in_the_way_an_agent_does_as_its_script_alone(starter):
    script = [{"go_to": [1, 3, 1]}, {"action": "punch"}, {"seconds": 1.5, "move": [1, 0]}]
    clip, _ = alone(starter, *script)
    expected = play_script(starter.agent(), parse_script(script))
    assert len(clip) == pytest.approx(len(expected), abs=12)
    assert abs(ground(clip)[-1] - ground(expected)[-1]) < 0.15


@pytest.mark.parametrize("style", ["walk", "jog", "march"])
def test_a_go_to_finds_its_way_round_without_a_stop(starter, style):
    obstacles = [TABLE, {"circle": [1.6, 4.5, 0.6]}]
    clip, scene = alone(starter, {"go_to": [0.5, 7, 2], "style": style}, obstacles=obstacles)
    assert abs(ground(clip)[-1] - (7 + 0.5j)) < 0.01 and nearest(clip, scene) > 0.2
    assert 3 * np.abs(ground(clip)[40:-70] - ground(clip)[30:-80]).min() > 0.3
    assert judge(clip).passed, judge(clip).reasons


def test_a_path_goes_round_what_lies_between_its_places(starter):
    path = [[0, 1], [0, 5], [3, 5]]
    clip, scene = alone(starter, {"path": path}, obstacles=[TABLE])
    gaps = np.abs(ground(clip)[:, None] - [complex(z, x) for x, z in path])
    assert gaps.min(0).max() < 0.45 and gaps[-1, -1] < 0.01 and nearest(clip, scene) > 0.2


@pytest.mark.parametrize(("style", "heading"), [("walk", 0.0), ("walk", 0.5), ("jog", 0.5)])
def test_steering_slides_along_a_wall_and_does_not_enter(starter, style, heading):
    step = {"seconds": 7, "move": [0, 1], "style": style}
    clip, scene = alone(starter, step, obstacles=[{"box": [0, 3, 30, 0.2, heading]}])
    assert 0.2 < nearest(clip, scene) < 0.45
    assert (abs(ground(clip)[-1].imag) > 1) == bool(heading)


def test_the_graph_engine_walks_round_too():
    clip, scene = alone(GraphPlanner.load(), {"go_to": [0, 8]}, obstacles=[{"circle": [0, 4, 0.5]}])
    assert abs(ground(clip)[-1] - 8) < 0.6 and nearest(clip, scene) > 0


@pytest.mark.parametrize(
    ("height", "start"),
    [
        (0.3, (0, -2, 0)),
        (0.38, (2, 0, 1)),
        (0.45, (0, 2, 3)),
        (0.5, (-0.6, -0.2, 0)),
        (0.55, (-1, 1, 2)),
    ],
)
def test_it_sits_from_any_side_stays_and_stands_up_clear_of_the_seat(starter, height, start):
    seat = {"name": "bench", "at": [0, 0, 0], "height": height}
    steps = {"sit": "bench", "seconds": 2}, {"go_to": [1, 1]}
    clip, scene = alone(starter, *steps, start=start, seats=[seat])
    qpos = clip.qpos()
    seated = np.flatnonzero(np.linalg.norm(qpos[:, :3] - [0, 0, height + 0.165], axis=1) < 0.01)
    assert 60 <= len(seated) == np.ptp(seated) + 1 < 110
    assert abs(g1.heading(qpos[seated[30]])) < 0.01
    assert g1.forward_kinematics(qpos[seated])[0][:, g1.FOOT_POINTS[1::2], 1].max() < 0.01
    points, radii = capsule_points(qpos)
    beside = scene.props.floor.distances((points[..., 0] + 1j * points[..., 1]).ravel())[0]
    apart = np.hypot(beside.reshape(points.shape[:2]).clip(0), (points[..., 2] - height).clip(0))
    assert -0.02 < (apart - radii).min() < 0.02, "it touches the seat, and does not sink in"
    assert abs(ground(clip)[-1] - (1 + 1j)) < 0.01 and judge(clip).passed


def test_an_object_has_an_action_of_the_users_own(starter, tmp_path):
    write_clip(Clip.from_qpos(own := builtin_actions()["reach"].qpos), tmp_path / "press.npz")
    button = {"name": "button", "at": [0, 2.2, 0], "action": "press.npz", "shape": TABLE}
    clip, _ = alone(starter, {"use": "button"}, start=(0, 5, 0), folder=tmp_path, objects=[button])
    start = np.abs(clip.qpos()[:, 7:] - own[0, 7:]).max(-1).argmin()
    assert abs(ground(clip)[start] - 2.2) < 0.01


def test_scripts_and_keyframes_mix(starter):
    keys = [
        {"seconds": 2, "position": [0.5, 3.2]},
        {"seconds": 4, "position": [1, 4], "pose": "idle"},
    ]
    clip, _ = alone(starter, {"seconds": 2, "move": [0, 1]}, {"keys": keys}, {"go_to": [0, 4]})
    np.testing.assert_allclose(ground(clip)[[120, 180, -1]], [3.2 + 0.5j, 4 + 1j, 4], atol=0.02)
    assert metrics.acceleration(clip.positions(), 30).max() < 70


def test_the_shot_hits_its_marks_on_a_character_and_stops_only_to_sit(starter, tmp_path):
    shot = json.loads((REPOSITORY / "examples/shot.json").read_text())
    write_clip(human(1), tmp_path / "hero.glb")
    shot["agents"][0]["character"] = "hero.glb"
    clip = play_scene(starter, scene := parse_scene(shot, tmp_path))["hero"]
    assert clip.skeleton.joint_names == human(1).skeleton.joint_names
    (seat,), mark = shot["seats"], shot["agents"][0]["script"][-1]["go_to"]
    path = ground(clip)
    on_seat = np.flatnonzero(np.abs(path - complex(*seat["at"][1::-1])) < 0.05)
    assert len(on_seat) > 45 and abs(path[-1] - complex(*mark[1::-1])) < 0.05
    slow = np.flatnonzero(3 * np.abs(path[10:] - path[:-10]) < 0.2)
    is_asked = (slow < 15) | (slow > len(path) - 75) | (np.abs(path[slow] - path[on_seat[0]]) < 0.8)
    assert is_asked.all()
    assert scene.props.floor.distances(path)[0][:, 0].min() > 0.2


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(plaza(12, seed=1), id="plaza of 12"),
        pytest.param(doorway(8, 1.0), id="doorway of 8"),
        pytest.param(plaza(50), id="plaza of 50", marks=pytest.mark.slow),
        pytest.param(doorway(24, 1.4), id="doorway of 24", marks=pytest.mark.slow),
    ],
)
def test_a_crowd_arrives_and_keeps_apart(starter, scene):
    figures = measure(starter, scene)
    assert figures.worst_miss < 0.05
    assert figures.nearest_pair > 0.4 and figures.nearest_obstacle > 0.2
    assert figures.slide < 0.03


def test_one_who_stands_makes_way_and_goes_back_to_its_mark(starter):
    walls = [{"box": [x, 3, 0.2, 2]} for x in (-0.9, 0.9)] + [
        {"box": [x, 3, 8, 0.2]} for x in (-5, 5)
    ]
    agents = [
        {"name": "porter", "start": [0, 3.2, 0], "script": [{"go_to": [0, 3, 0]}]},
        {"name": "guest", "script": [{"go_to": [0, 6]}]},
    ]
    porter, guest = map(
        ground, play_scene(starter, parse_scene({"obstacles": walls, "agents": agents})).values()
    )
    assert np.abs(porter - guest).min() > 0.4
    assert abs(porter[-1] - 3) < 0.01 and abs(guest[-1] - 6) < 0.01


def test_a_scene_is_the_same_every_time(starter):
    first, second = (play_scene(starter, plaza(4))["a1"].qpos() for _ in range(2))
    np.testing.assert_array_equal(first, second)


def agent(*script, **fields):
    return {"agents": [{"name": "a", "script": list(script)} | fields]}


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ([], "A scene is an object"),
        ({"agent": []}, "no 'agent'"),
        ({"version": 2}, "version 1"),
        ({}, "no agents"),
        ({"obstacles": [TABLE, {"circle": [0, 1]}]}, r"obstacles\[1\]: An obstacle is"),
        ({"obstacles": [{"circle": [0, 1, -1]}]}, r"obstacles\[0\]: radius must be above 0"),
        ({"obstacles": [{"box": [0, float("nan"), 1, 1, 0]}]}, r"obstacles\[0\]: box must be"),
        ({"obstacles": [TABLE] * 257}, "limit is 256"),
        ({"seats": [{"name": "s", "at": [0, 1]}]}, r"seats\[0\]: at must be"),
        ({"seats": [{"name": "s", "at": [0, 1, 0]}] * 2}, "used twice"),
        ({"agents": [{"name": "a"}] * 4001}, "limit is 4,000"),
        ({"agents": [{"name": "a"}, {"name": "A", "start": [1, 1]}]}, r"agents\[1\].name: .*twice"),
        ({"agents": [{"name": "a"}, {"name": "b"}]}, r"agents\[1\].start: .*0.4 m of 'a'"),
        (agent(name="../a"), r"agents\[0\].name: A name is"),
        (agent(character="absent.glb"), r"agents\[0\].character: .*absent.glb"),
        (
            agent(start=[0, 3, 0]) | {"obstacles": [TABLE]},
            r"start: \(0, 3\) is inside obstacles\[0\]",
        ),
        (agent({"go_to": [0, 3]}) | {"obstacles": [TABLE]}, r"script\[0\]: \(0, 3\) is inside"),
        (agent({"seconds": 1}, {"sit": "sofa"}), r"agents\[0\].script\[1\]: No seat .*'sofa'"),
        (
            agent({"seconds": 1}, {"go_to": [1, 1], "style": "wlak"}),
            r"script\[1\]: No style 'wlak'",
        ),
        (agent({"action": "wavve"}), r"script\[0\]: No action"),
        (agent({"keys": [{"place": [0, 1]}]}), r"script\[0\]: Key 1"),
        (agent({"seconds": 3000}, {"seconds": 3000}), "at most 3,600 s"),
        (agent({"go_to": [0, 99000]}), r"script\[0\]: The way there takes"),
        (
            agent({"go_to": [0, 9]})
            | {"obstacles": [{"circle": [np.sin(n), np.cos(n), 0.6]} for n in range(7)]},
            r"agents\[0\].script\[0\]: No way leads",
        ),
        (
            agent({"sit": "bar"}) | {"seats": [{"name": "bar", "at": [0, 2, 0], "height": 0.9}]},
            r"script\[0\]: .*seats of 0.1 to 0.6 m",
        ),
    ],
)
def test_a_mistake_is_refused_by_its_place(starter, scene, message):
    with pytest.raises(InputError, match=message):
        play_scene(starter, parse_scene(scene))


def test_props_survive_their_json():
    props = read_scene(REPOSITORY / "examples/shot.json").props
    assert parse_scene(json.loads(json.dumps(props.to_json()))).props == props
    assert props.named("bench").command == Command(action="sit", at=(1.5, 6, 3.14), height=0.45)
