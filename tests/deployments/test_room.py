"""Rooms, and the relay between ingress replicas, without a server."""

from dataclasses import replace

import pytest

from motionserve.client.protocol.errors import ServiceError
from motionserve.deployments.rooms.relay import Relay
from motionserve.deployments.rooms.visitors import MAX_VISITORS, Rooms, RoomUpdate


class Replica:
    def __init__(self, name):
        self.name, self.rooms = name, Rooms()

    def exchange(self, relay):
        self.rooms.apply_update(relay.exchange(self.name, self.rooms.outgoing_update()))
        return sorted((each.name, each.chunk) for each in self.rooms.inside("lobby"))


def test_visitors_get_spots_of_their_own_until_the_room_is_full():
    rooms = Rooms()
    places = {rooms.join(str(n), "lobby", "A", b"").place for n in range(MAX_VISITORS)}
    assert len(places) == MAX_VISITORS
    with pytest.raises(ServiceError, match="32 visitors"):
        rooms.join("late", "lobby", "B", b"")
    before = rooms.find("5")
    assert rooms.join("5", "lobby", "Renamed", b"") == replace(before, name="Renamed")
    assert rooms.join("late", "other", "B", b"").spot == 0
    rooms.leave("3")
    assert rooms.join("late", "lobby", "B", b"").spot == 3
    assert not rooms.inside("other")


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
