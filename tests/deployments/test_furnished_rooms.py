"""Actions in the service, and rooms with props, seats and other visitors."""

import asyncio
import contextlib
import json
import uuid

import numpy as np
import pytest

from motionserve.client import Client
from motionserve.client.buffer import StreamBuffer
from motionserve.client.protocol import Chunk
from motionserve.core import FormatError, envelope
from motionserve.deployments.catalog import Catalog
from motionserve.deployments.rooms.layout import RoomLayout
from motionserve.deployments.sessions import planning
from motionserve.motion import metrics
from motionserve.planner import Command, Neighbour, Surroundings
from motionserve.planner.scenes import parse_scene, plan_among, plan_crowd
from support.rooms import dial

ROOM = RoomLayout.load()
FLOOR = ROOM.floor()
TABLE, SEAT = ROOM.props["obstacles"][0]["box"], ROOM.props["objects"][1]


@pytest.fixture
def client(service):
    with Client(service.url) as opened:
        yield opened


class Visitor:
    """The Python client's logic on a stream, which is answered before the next frame is played."""

    def __init__(self, socket, room=None, spot=0):
        self.socket, self.received, self.origin = socket, 1, np.array(ROOM.spots[spot])
        self.buffer = StreamBuffer(Chunk.decode(socket.recv(60)))
        self.frames, self.plans, self.errors = [], [], []
        if room:
            self.socket.send(
                json.dumps({"type": "join", "ack": 1, "room": room, "name": "Ann", "spot": spot})
            )

    def tick(self):
        if request := self.buffer.request(0, self.received):
            self.socket.send(request.model_dump_json())
            answer, self.received = self.socket.recv(60), self.received + 1
            if isinstance(answer, str):
                self.errors.append(json.loads(answer)["message"])
                self.buffer.refused(0, None)
            else:
                self.buffer.receive(Chunk.decode(answer), 0)
                self.plans.append(self.buffer.chunk.playhead.plan)
        self.frames.append(self.buffer.tick().qpos)

    def play(self, command, frames=None):
        """Places are the room's. Without `frames`, it plays until the robot rests."""
        self.buffer.steer(command.shifted(*-self.origin))
        for _ in range(frames or 900):
            self.tick()
            if not frames and self.buffer.is_at_rest:
                break
        assert frames or self.buffer.is_at_rest

    @property
    def ground(self):
        return np.array(self.frames)[:, :2] @ [1, 1j] + complex(*self.origin[::-1])


@pytest.fixture
def visit(service, client):
    with contextlib.ExitStack() as stack:

        def visit(*arguments):
            agent = stack.enter_context(client.agent())
            return Visitor(stack.enter_context(dial(service, agent, "stream")), *arguments)

        yield visit


def test_the_actions_are_listed(client):
    actions = {each["name"]: each for each in client.actions()}
    assert len({each["key"] for each in actions.values()}) == len(actions) >= 12
    assert actions["wave"]["gesture"] and actions["sit"]["held"] and actions["stand_up"]["seated"]
    assert not any(actions["jump"][kind] for kind in ("gesture", "held", "seated"))
    assert client.actions("graph") == []


def test_served_actions_are_the_local_ones(client, starter):
    steps = [
        (Command(action="wave", move=(0, 1)), 40),
        (Command(action="dance", loop=True), 30),
        (Command(action="sit", at=(0.3, 2, 0), height=0.4), None),
        (Command(), 100),
    ]
    with client.agent() as served:
        local = starter.agent()
        for step in steps:
            np.testing.assert_array_equal(served.play(*step).qpos(), local.play(*step).qpos())
            assert served.playhead.plan.action == local.playhead.plan.action


def test_a_stream_rests_on_a_seat_and_gets_up_for_an_idle_command(visit):
    alone = visit()
    alone.play(Command(action="sit"))
    alone.play(Command(action="cheer"))
    assert len(alone.plans) == 2 and alone.frames[-1][2] < 0.6
    alone.play(Command())
    assert [plan.action and plan.action.body for plan in alone.plans[2:]] == ["exit", None]
    assert alone.frames[-1][2] > 0.7 and alone.buffer.underruns == 0


def test_only_a_visitor_is_kept_out_of_the_props(visit):
    visitor, alone = visit(uuid.uuid4().hex, 1), visit(None, 1)
    way = np.array(TABLE[:2]) - visitor.origin
    for each in (visitor, alone):
        each.play(Command(move=tuple(way / np.linalg.norm(way))), 150)
    assert FLOOR.distances(alone.ground)[0].min() < 0 and not any(p.avoids for p in alone.plans)
    assert FLOOR.distances(visitor.ground)[0].min() > 0.2 and visitor.buffer.underruns == 0
    assert not visitor.plans[0].avoids and any(plan.avoids for plan in visitor.plans)

    visitor.play(Command(go_to=TABLE[:2]), 1)
    assert visitor.errors == ["(4.3, -3.8) is inside an obstacle."]
    visitor.play(Command(go_to=(4, -5)))
    assert abs(visitor.ground[-1] - (-5 + 4j)) < 0.05
    assert FLOOR.distances(visitor.ground)[0].min() > 0.2


def test_visitors_walk_round_each_other_and_a_seat_takes_one(visit):
    room, sit = uuid.uuid4().hex, Command(action="sit", at=SEAT["at"], height=SEAT["height"])
    ann, bob = visit(room, 0), visit(room, 1)
    bob.play(Command())
    ann.play(Command(go_to=tuple(2 * bob.origin)))
    assert abs(ann.ground - bob.ground[-1]).min() > 0.45
    ann.play(Command(go_to=tuple(bob.origin)))
    assert 0.45 < abs(ann.ground[-1] - bob.ground[-1]) < 1.2, "she stops short of him"

    ann.play(sit, 1)
    bob.play(sit, 1)
    ann.play(sit)
    ann.play(Command(action="cheer"), 1)
    bob.play(sit, 1)
    assert abs(ann.ground[-1] - complex(*SEAT["at"][1::-1])) < 0.05
    assert (ann.errors, bob.errors) == ([], ["That seat is taken by Ann."] * 2)


def test_a_batch_is_planned_as_each_alone_and_two_who_meet_keep_apart(starter):
    def planned(states, commands, surroundings):
        return starter.run(plan_among(starter.engine, FLOOR, states, commands, surroundings))

    def seen(state, x, z):
        (z0, x0), (z1, x1) = state.playhead.context()[[0, -1], :2]
        return Neighbour(x + x1, z + z1, 10 * (x1 - x0), 10 * (z1 - z0))

    origins, commands = [(0, 0), (0, 4)], [Command(go_to=(0, 4)), Command(go_to=(0, -4))]
    states, gaps = [starter.agent().state] * 2, []
    for _ in range(9):
        around = [Surroundings(origins[n], (seen(states[1 - n], *origins[1 - n]),)) for n in (0, 1)]
        alone = planned(states[:1], commands[:1], around[:1])[0].playhead.plan
        states = planned(states, commands, around)
        first, second = (state.playhead.plan.qpos for state in states)
        np.testing.assert_allclose(first, alone.qpos, atol=1e-4)
        gaps += [*np.linalg.norm(first[:16, :2] - second[:16, :2] - [4, 0], axis=1)]
        states = [state.advanced(16) for state in states]
    assert 0.45 < min(gaps) < 1 < gaps[-1]


def test_the_graph_stands_in_after_an_action_and_does_not_let_it_begin_again(starter, monkeypatch):
    catalog, agent = Catalog.load(starter.bundle), starter.agent()
    command = Command(action="jump", move=(0, 1))
    agent.advance(agent.plan(command).lasts)
    monkeypatch.setattr(planning, "SHORTEST_WAIT", 0.01)

    async def plan():
        planner = planning.BatchPlanner([starter.engine], lambda _: asyncio.sleep(60))
        engines = starter.engine, catalog.fallback
        return (await planner.plan_or_fall_back(*engines, agent.state, command))[0]

    agent.state = asyncio.run(plan())
    assert (agent.state.engine, agent.playhead.plan.command) == ("graph", command)
    agent.advance(16)
    assert agent.plan(command).source == "networks"


def test_spots_are_clear_of_props_and_inside_the_walls(tmp_path):
    walls = [
        {"box": [3 * x, 3 * z, 6, 0.2, 1.5708 * x]} for x, z in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    file = tmp_path / "scene.json"
    file.write_text(json.dumps({"obstacles": [{"circle": [0, 0, 0.5]}, *walls]}))
    spots = np.array(RoomLayout.load(file).spots)
    assert len(spots) > 2 and abs(spots).max() < 2.4 and np.hypot(*spots.T).min() > 1
    assert ROOM.spots[0] == (0, 0)

    file.write_text(json.dumps({"obstacles": [{"circle": [0, 0]}]}))
    with pytest.raises(FormatError, match=r"scene.json: obstacles\[0\]"):
        RoomLayout.load(file)


def test_a_scenes_agents_are_the_crowd_and_return_to_their_starts(starter):
    agent = {"name": "a", "start": [1, 1, 0], "script": [{"go_to": [1, 2]}]}
    (walk,), copies = starter.run(plan_crowd(starter.engine, parse_scene({"agents": [agent]})))
    assert copies == 1 and walk[:, 0].max() > 1.9
    np.testing.assert_allclose(walk[[0, -16], :2], 1, atol=0.05)


@pytest.mark.slow
def test_the_crowd_loops_and_keeps_clear_of_itself_and_the_props(service):
    header, arrays = envelope.unpack(service.http.get("/v1/crowd").content)
    walks = np.array(np.split(arrays["qpos"], np.cumsum(header["lengths"])[:-1]), float)
    assert max(metrics.joint_error(*walk[[0, -1]]) for walk in walks) < 1e-4
    assert np.ptp(walks[..., :2], axis=1).min() > 1
    ground = np.vstack([walks[..., :2] @ [1, 1j] * 1j**n for n in range(header["copies"])])
    assert len(ground) == 100 and FLOOR.distances(ground.ravel())[0].min() > 0.2
    first, second = np.triu_indices(100, 1)
    assert abs(ground[first] - ground[second]).min() > 0.4
