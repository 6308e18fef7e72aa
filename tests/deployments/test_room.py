"""Rooms, and the relay between ingress replicas, without a server."""

from dataclasses import replace

import numpy as np
import pytest

from motionserve.client.protocol import Chunk
from motionserve.client.protocol.errors import ServiceError
from motionserve.core import envelope
from motionserve.deployments.rooms.relay import Relay
from motionserve.deployments.rooms.visitors import MAX_VISITORS, Rooms, RoomUpdate
from motionserve.planner import Command


class Replica:
    def __init__(self, name):
        self.name, self.rooms = name, Rooms()

    def exchange(self, relay):
        self.rooms.apply_update(relay.exchange(self.name, self.rooms.outgoing_update()))
        return sorted((each.name, each.chunk) for each in self.rooms.inside("lobby"))


def test_visitors_get_spots_of_their_own_until_the_room_is_full():
    rooms = Rooms()
    places = {rooms.join(str(n), "ours", "A", b"").place for n in range(MAX_VISITORS)}
    assert len(places) == MAX_VISITORS
    with pytest.raises(ServiceError, match="32 visitors"):
        rooms.join("late", "ours", "B", b"")
    before = rooms.find("5")
    assert rooms.join("5", "ours", "Renamed", b"") == replace(before, name="Renamed")
    assert rooms.join("late", "other", "B", b"").spot == 0
    rooms.leave("3")
    assert rooms.join("late", "ours", "B", b"").spot == 3
    assert not rooms.inside("other")


def test_a_full_lobby_overflows_and_a_plan_reaches_only_its_own():
    rooms, heard = Rooms(), []
    names = [rooms.join(str(n), "lobby", "A", b"").room for n in range(2 * MAX_VISITORS + 1)]
    assert names == ["lobby"] * MAX_VISITORS + ["lobby-2"] * MAX_VISITORS + ["lobby-3"]
    rooms.leave("0")
    assert rooms.join("40", "lobby", "Renamed", b"").room == "lobby-2"
    assert rooms.join("new", "lobby", "B", b"").room == "lobby"
    with rooms.listening("lobby-2", heard.append):
        for visitor in ("1", "40", "64"):
            rooms.show(visitor, b"plan")
    assert heard == ["40"]


def test_replicas_learn_of_each_others_visitors_even_from_a_new_relay(monkeypatch):
    one, two, relay = Replica("one"), Replica("two"), Relay("first")
    one.rooms.join("a", "lobby", "Ann", b"1")
    two.rooms.join("b", "lobby", "Bob", b"1")
    one.exchange(relay)
    assert two.exchange(relay) == one.exchange(relay) == [("Ann", b"1"), ("Bob", b"1")]
    assert relay.exchange("two", two.rooms.outgoing_update()).changed == []

    relay = Relay("restarted")
    one.rooms.show("a", b"2")
    for _ in range(2):
        seen = two.exchange(relay), one.exchange(relay)
    assert seen[0] == seen[1] == [("Ann", b"2"), ("Bob", b"1")]

    monkeypatch.setattr("motionserve.deployments.rooms.relay.FORGET_SECONDS", 0)
    assert relay.exchange("two", RoomUpdate([], [])).present == []


def test_a_visitor_returns_to_its_spot_and_is_shown_where_it_has_played_to(starter):
    rooms, agent = Rooms(), starter.agent()
    plan = agent.plan(Command(move=(0, 1)))
    assert rooms.join("a", "lobby", "Ann", Chunk(agent.playhead).encode(), spot=7).spot == 7

    def shown(frame, paused_qpos):
        rooms.set_playback("a", frame, paused_qpos)
        header, arrays = envelope.unpack(rooms.find("a").encode())
        return header["paused"], arrays["qpos"][header["cursor"] :]

    for frame, pose, expected in [(9, None, plan.qpos[9:]), (9, plan.qpos[8], plan.qpos[8:9])]:
        paused, qpos = shown(frame, pose)
        assert paused == (pose is not None)
        np.testing.assert_allclose(qpos, expected, atol=1e-6)
    assert len(shown(10**9, None)[1]) == 1
