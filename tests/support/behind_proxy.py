"""What must hold behind either of Ray Serve's proxies. `url` has 127.0.0.1 as a trusted proxy."""

import contextlib
import json
import socket

import httpx
import numpy as np
import pytest
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from motionserve.client import Client
from motionserve.client.protocol.messages import MAX_MESSAGE_BYTES, PROTOCOL, TOKEN_PREFIX
from motionserve.client.protocol.wire import Chunk
from motionserve.planner import Command, Planner
from support.service import eventually

API_KEY = "the-api-key-for-tests"
SECONDS = 120
SMALL_STORE = {"max_stored": 800, "idle_seconds": 300}
"""Under `sessions`: a client may store 8, and none of them gives way during a test."""


def http_client(url, **options):
    options |= {"headers": {"X-API-Key": API_KEY}, "verify": False}  # spares loading certificates
    return httpx.Client(base_url=url, timeout=SECONDS, trust_env=False, **options)


def is_ready(url):
    with contextlib.suppress(httpx.TransportError), http_client(url) as http:
        return http.get("/readyz").is_success


def _create(http, forwarded_for):
    """A new session's answer, once the rate limit lets it through."""

    def attempt():
        response = http.post("/v1/sessions", headers={"X-Forwarded-For": forwarded_for})
        code = response.json().get("error", {}).get("code")
        return code not in ("too_fast", "full") and response

    return eventually(attempt, SECONDS)


@contextlib.contextmanager
def open_stream(url, session, token=None, **options):
    address = f"{url.replace('http', 'ws')}/v1/sessions/{session['id']}/stream"
    offered = [PROTOCOL, TOKEN_PREFIX + (token or session["token"])]
    with connect(
        address, subprotocols=offered, open_timeout=SECONDS, proxy=None, **options
    ) as stream:
        yield stream


def new_session(url):
    with http_client(url) as http:
        return _create(http, "198.51.100.1").raise_for_status().json()


def close_code(stream):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            stream.recv(SECONDS)
    return closed.value.rcvd and closed.value.rcvd.code


def check_rest(url):
    command = Command(move=(0, 1))
    with Client(url, api_key=API_KEY, patience=SECONDS) as client, client.agent(seed=3) as agent:
        served = agent.plan(command)
    own = Planner.load("starter").agent(seed=3).plan(command)
    np.testing.assert_allclose(served.clip.qpos(), own.clip.qpos(), atol=1e-5)

    with http_client(url) as http:
        viewer = http.get("/")
        assert "<html" in viewer.text
        assert "default-src 'self'" in viewer.headers["content-security-policy"]
        assert http.get("/", headers={"Host": "other.example"}).status_code == 403
        refused = http.post("/v1/sessions", headers={"X-API-Key": "wrong"})
        assert (refused.status_code, refused.json()["error"]["code"]) == (401, "unauthorized")
        assert http.post("/v1/sessions", content=b" " * 2 * MAX_MESSAGE_BYTES).status_code == 413


def check_stream(url):
    session = new_session(url)
    with open_stream(url, session, origin=url) as stream:
        assert stream.subprotocol == PROTOCOL
        assert Chunk.decode(stream.recv(SECONDS)).sequence == 0
        steer = {"type": "steer", "sequence": 1, "ack": 1, "frame": 0, "command": {"move": [0, 1]}}
        stream.send(json.dumps(steer))
        chunk = Chunk.decode(stream.recv(SECONDS))
        assert (chunk.sequence, *chunk.to_json()["command"]["move"]) == (1, 0, 1)
        stream.send("not JSON")
        assert json.loads(stream.recv(SECONDS))["code"] == "bad_request"
        stream.send(" " * (MAX_MESSAGE_BYTES + 1))
        assert close_code(stream) == 4413

    with open_stream(url, session, token=new_session(url)["token"]) as stream:
        assert json.loads(stream.recv(SECONDS))["code"] == "unauthorized"
        assert close_code(stream) == 4401

    foreign = open_stream(url, session, origin="https://elsewhere.example")
    with pytest.raises(InvalidStatus) as refusal, foreign:
        pass
    assert refusal.value.response.status_code == 403
    ours = socket.create_connection(("127.0.0.1", httpx.URL(url).port))
    rebound = open_stream("http://other.example", session, origin="http://other.example", sock=ours)
    with ours, pytest.raises(InvalidStatus, match="403"), rebound:
        pass

    with open_stream(url, session) as stream, http_client(url) as http:
        stream.recv(SECONDS)
        eventually(lambda: "motionserve_streams 1.0" in http.get("/metrics").text, SECONDS)
        stream.close_socket()  # without a goodbye
        eventually(lambda: "motionserve_streams 0.0" in http.get("/metrics").text, SECONDS)


def check_clients_are_told_apart(url):
    with http_client(url) as http:
        for made_up in range(8):
            assert _create(http, f"192.0.2.{made_up}, 203.0.113.7").status_code == 201
        assert _create(http, "203.0.113.7").json()["error"]["code"] == "too_many_sessions"
        assert _create(http, "203.0.113.8").status_code == 201


def check_a_stranger_is_not_believed(url):
    """For the Python proxy only. HAProxy hides the address of whoever connects to it."""
    with http_client(url, transport=httpx.HTTPTransport(local_address="127.0.0.2")) as http:
        for made_up in range(8):
            assert _create(http, f"192.0.2.{made_up}").status_code == 201
        assert _create(http, "192.0.2.99").json()["error"]["code"] == "too_many_sessions"
