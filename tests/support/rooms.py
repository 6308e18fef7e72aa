"""Visiting a room of the running service."""

import contextlib
import json

from websockets.sync.client import connect

from motionserve.core import envelope


def dial(service, agent, kind, token=None, **options):
    url = f"ws{service.url[4:]}/v1/sessions/{agent.credentials.id}/{kind}"
    offered = ["motionserve.v1", f"token.{token or agent.credentials.token}"]
    return connect(url, subprotocols=offered, proxy=None, **options)


def heard(socket):
    message = socket.recv(60)
    return (
        json.loads(message)
        if isinstance(message, str)
        else {k: v for part in envelope.unpack(message) for k, v in part.items()}
    )


@contextlib.contextmanager
def visiting(service, agent, name, room):
    with dial(service, agent, "stream") as stream:
        heard(stream)
        stream.send(json.dumps({"type": "join", "ack": 1, "room": room, "name": name}))
        stream.send(json.dumps({"type": "reset", "ack": 1, "sequence": 1}))
        heard(stream)
        yield stream
