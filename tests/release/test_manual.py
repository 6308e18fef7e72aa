"""Every name, command, flag, route and setting that the manual of version 0.1.0 shows exists."""

import ast
import importlib
import inspect
import operator
import re
import tomllib
import typing
from pathlib import Path

import numpy as np
import pytest
import yaml
from websockets.sync.client import connect

from motionserve.client import AsyncClient, Client
from motionserve.core.folders import cache_folder, data_folder
from motionserve.deployments.settings import load_settings
from motionserve.motion import read_clip_file
from motionserve.motion.ik import FloorGoal, preset_rig, solve
from motionserve.motion.reference import robot_states
from motionserve.motion.representations import KimodoRepresentation
from motionserve.motion.skeletons import joint_groups
from motionserve.motion.statistics import Statistics
from motionserve.motion.tracking import BodyTracker
from motionserve.planner import Command, Key, Keyframe
from motionserve.planner.graph import GraphPlanner
from motionserve.styles.authoring import author_style
from support import cli

HERE = Path(__file__).parent
MANUAL = tomllib.loads((HERE / "manual.toml").read_text("utf-8"))


def assert_offers(owner, entries):
    """`owner` has each entry: a name such as `a.b`, or a call such as `a.b(_, key=_)`."""
    for entry in entries:
        member = operator.attrgetter(entry.partition("(")[0])(owner)
        call = ast.parse(entry, mode="eval").body
        if isinstance(call, ast.Call):
            keywords = {keyword.arg: None for keyword in call.keywords}
            signature = inspect.signature(member)
            bound = signature.bind_partial(*call.args, **keywords)
            for name, parameter in signature.parameters.items():
                if parameter.kind is parameter.VAR_KEYWORD and name in bound.arguments:
                    (options,) = typing.get_args(parameter.annotation)  # Unpack[a TypedDict]
                    assert bound.arguments[name].keys() <= options.__annotations__.keys(), entry


@pytest.mark.parametrize("module", MANUAL["imports"])
def test_imports(module):
    assert_offers(importlib.import_module(module), MANUAL["imports"][module])


@pytest.fixture(scope="module")
def objects(starter):
    clip_file = read_clip_file(HERE / "data" / "planned.npz")
    clip, url = clip_file.clip, "http://127.0.0.1:8000"  # no request is sent
    representation = KimodoRepresentation(clip.skeleton)
    features = representation.encode_clip(clip)
    with Client(url) as client:
        yield {
            "agent": starter.agent(),
            "async_client": AsyncClient(url),
            "authored": author_style("mine", [clip]),
            "client": client,
            "clip": clip,
            "clip_file": clip_file,
            "decoded": representation.decode(features),
            "graph_agent": GraphPlanner.load().agent(),
            "inbetween": starter.inbetween([Keyframe(Key(position=(0, 1)), frame=60)]),
            "joint_groups": joint_groups(clip.skeleton),
            "plan": starter.agent().plan(Command(move=(0, 1))),
            "planner": starter,
            "representation": representation,
            "robot_state": next(iter(robot_states(clip.qpos(), 50))),
            "skeleton": clip.skeleton,
            "statistics": Statistics.fit([features]),
        }


@pytest.mark.parametrize("name", MANUAL["members"])
def test_members(objects, name):
    assert_offers(objects[name], MANUAL["members"][name])


@pytest.mark.slow  # numba compiles the solver
def test_members_of_ik_results(objects):
    rig = preset_rig("g1")
    solution = solve(rig, [FloorGoal("left_toe_base")], guess=objects["clip"])
    assert_offers(solution, MANUAL["ik_members"]["solution"])
    positions = [[0, 1, 0], [0, 0.75, 0], *([x, y, 0] for y in (0.7, 0.05) for x in (0.15, -0.15))]
    tracked = BodyTracker(rig, fps=90).step(np.array(positions), np.tile([0.0, 0, 0, 1], (6, 1)))
    assert_offers(tracked, MANUAL["ik_members"]["tracked"])


@pytest.mark.parametrize("command", MANUAL["commands"])
def test_commands_and_flags(command):
    text = cli.succeeds(*command.split(), "--help").stdout
    listed = re.findall(r"^  (-\S.*?)(?:  |$)", text, re.MULTILINE)
    shown = MANUAL["commands"][command].format(**MANUAL["flag_groups"])
    assert set(shown.split()) <= set(re.findall(r"--?\w[\w-]*", " ".join(listed)))


def test_scripts():
    for package, names in MANUAL["scripts"].items():
        for name in names:
            source = inspect.getsource(importlib.import_module(f"{package}.{name}"))
            assert '__name__ == "__main__"' in source, name


def test_settings_are_read_from_a_file_and_from_the_environment(tmp_path, monkeypatch):
    (tmp_path / "serve.yaml").write_text(yaml.safe_dump(MANUAL["settings"]))
    settings = load_settings(file=tmp_path / "serve.yaml")
    given = settings.model_dump(mode="json", exclude_unset=True)
    converted = {"redis_url", "api_key", "admin_key", "trusted_proxies"}
    for name, value in MANUAL["settings"].items():
        assert given[name] == value or name in converted

    monkeypatch.setenv("MOTIONSERVE_POSE__CPUS", "3")
    monkeypatch.setenv("MOTIONSERVE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("MOTIONSERVE_DATA_DIR", str(tmp_path / "data"))
    assert load_settings().pose.cpus == 3
    assert (cache_folder(), data_folder()) == (tmp_path / "cache", tmp_path / "data")


def test_routes(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    routes = {
        f"{method.upper()} {re.sub(r'{.*?}', '{}', path)}"
        for path, methods in paths.items()
        for method in methods
    }
    assert set(MANUAL["service"]["routes"]) <= routes
    for page in MANUAL["service"]["pages"]:
        assert service.http.get(page).is_success


def test_websocket_routes_take_a_browsers_handshake(service):
    with Client(service.url) as client, client.agent() as agent:
        url = f"{service.url.replace('http', 'ws')}/v1/sessions/{agent.credentials.id}"
        protocols = ["motionserve.v1", f"token.{agent.credentials.token}"]
        options = {"subprotocols": protocols, "origin": service.url, "proxy": None}
        with connect(f"{url}/stream", **options) as stream:
            assert stream.subprotocol == "motionserve.v1"
            assert stream.recv(30).startswith(b"MSRV")
        with connect(f"{url}/room", **options) as room:
            assert "no_room" in room.recv(30)  # it has joined none


def test_members_of_a_served_agent(service):
    with Client(service.url) as client, client.agent() as agent, agent.stream() as stream:
        for name, owner in {"agent": agent, "stream": stream, "frame": stream.tick()}.items():
            assert_offers(owner, MANUAL["served_members"][name])
