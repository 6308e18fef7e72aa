"""Passing each ingress replica's visitors on to the other replicas. It runs in the directory."""

import time

from .visitors import RoomUpdate, Visitor

FORGET_SECONDS = 5.0
"""The visitors of a replica that is silent for this long are dropped."""


class Relay:
    """Numbers every change, so that a replica gets only those since its last exchange."""

    def __init__(self, identity: str) -> None:
        self._identity, self._version = identity, 0
        self._seen_at: dict[str, float] = {}
        self._visitors: dict[str, dict[str, tuple[int, Visitor]]] = {}

    def exchange(self, replica: str, update: RoomUpdate) -> RoomUpdate:
        """Take an update on `replica`'s visitors, and return one on all the others'.

        If the relay lacks some of the replica's visitors, being new or having dropped them, the
        returned cursor names no relay, and the replica sends all of them next time.
        """
        now, self._version = time.monotonic(), self._version + 1
        for name in [name for name, at in self._seen_at.items() if now - at >= FORGET_SECONDS]:
            del self._seen_at[name], self._visitors[name]
        known = self._visitors.pop(replica, {}) | {v.id: (self._version, v) for v in update.changed}
        others = [entry for entries in self._visitors.values() for entry in entries.values()]
        self._visitors[replica] = {name: known[name] for name in update.present if name in known}
        self._seen_at[replica] = now
        since = update.cursor[1] if update.cursor[0] == self._identity else 0
        return RoomUpdate(
            [visitor.id for _, visitor in others],
            [visitor for version, visitor in others if version > since],
            (self._identity if known.keys() >= set(update.present) else "", self._version),
        )
