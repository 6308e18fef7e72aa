"""The WebSocket of the running service."""

import contextlib
import itertools
import json
import math
import socket
import struct

import httpx
import numpy as np
import pytest
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from motionserve.client import Client, ServiceError
from motionserve.client.protocol.wire import Chunk
from motionserve.motion import InputError
from motionserve.planner import Command
from support.service import eventually

FORWARD = Command(move=(0, 1))


@pytest.fixture
def agent(service):
    with Client(service.url) as client, client.agent() as agent:
        yield agent


def dial(service, agent, token=None, **options):
    url = f"ws{service.url[4:]}/v1/sessions/{agent.credentials.id}/stream"
    offered = ["motionserve.v1", f"token.{token or agent.credentials.token}"]
    return connect(url, **{"subprotocols": offered, "proxy": None, "max_queue": None} | options)


def receive(stream):
    message = stream.recv(60)
    return Chunk.decode(message) if isinstance(message, bytes) else json.loads(message)


def steer(sequence, frame=0, ack=1, **command):
    fields = {"sequence": sequence, "frame": frame, "ack": ack, "command": command}
    return json.dumps({"type": "steer", **fields})


def last_words(stream):
    """The last message before the server closed the stream, and its close code."""
    message = None
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            message = receive(stream)
    return message, closed.value.rcvd.code


def test_a_plan_is_made_when_the_command_changes_or_one_is_due(service, agent, starter):
    with dial(service, agent) as stream:
        assert stream.subprotocol == "motionserve.v1"
        assert receive(stream).replan_at is None
        chunks = []
        for sequence, (frame, move) in enumerate(
            [(2, [0, 1]), (10, [0, 1]), (18, [0, 1]), (21, [1, 0]), (30, [0, 0]), (60, [0, 0])], 1
        ):
            stream.send(steer(sequence, frame, ack=sequence, move=move))
            chunks.append(receive(stream))
    assert [chunk.playhead.plan.start for chunk in chunks] == [2, 2, 18, 21, 30, 30]
    assert [chunk.replan_at for chunk in chunks] == [18, 18, 34, 37, None, None]
    local = starter.agent()
    local.advance(2)
    np.testing.assert_allclose(chunks[0].playhead.plan.qpos, local.plan(FORWARD).qpos, atol=1e-6)


def test_stale_and_malformed_messages_are_dropped(service, agent):
    with dial(service, agent) as stream:
        receive(stream)
        stream.send(steer(5, move=[0, 1]))
        planned = receive(stream)
        stream.send(steer(4, move=[1, 0]))
        assert receive(stream)["code"] == "stale"
        assert receive(stream).playhead.plan.command == FORWARD
        for bad in ("{", b"\x00\x01", steer(6, ack=5, style="moonwalk"), steer(6, speed=99)):
            stream.send(bad)
            assert receive(stream)["code"] == "bad_request"
        stream.send(steer(5, move=[0, 1]))  # a retry
        np.testing.assert_array_equal(
            receive(stream).playhead.plan.qpos, planned.playhead.plan.qpos
        )


def test_a_client_that_acknowledges_nothing_gets_nothing_more(service, agent):
    with dial(service, agent) as stream:
        receive(stream)
        for sequence in range(1, 8):
            stream.send(steer(sequence, ack=0, move=[0, 1 / sequence]))
            receive(stream)
        for sequence in (8, 9):
            stream.send(steer(sequence, ack=0, move=[1, 0]))
        with pytest.raises(TimeoutError):
            stream.recv(0.5)
        stream.send(json.dumps({"type": "ack", "ack": 8}))
        assert receive(stream).sequence == 9


def test_what_closes_a_stream(service, agent):
    with dial(service, agent, token="guess") as stream:
        assert last_words(stream)[1] == 4401
    with dial(service, agent, subprotocols=["motionserve.v2"]) as stream:
        assert "motionserve.v1" in last_words(stream)[0]["message"]
    with pytest.raises(InvalidStatus, match="403"):
        dial(service, agent, origin="https://elsewhere.example").close()
    for size, code in [(20_000, 4413), (100_000, 1009)]:
        with dial(service, agent) as stream:
            stream.send(" " * size)
            assert last_words(stream)[1] == code
    with dial(service, agent) as stream:
        with contextlib.suppress(ConnectionClosed):
            for _ in range(100_000):
                stream.send('{"type": "ack", "ack": 0}')
        assert last_words(stream)[0]["code"] == "too_fast"

    with contextlib.ExitStack() as stack:
        streams = []
        for _ in range(5):
            streams.append(stack.enter_context(dial(service, agent)))
            receive(streams[-1])
        assert last_words(streams[0])[0]["code"] == "too_many_sessions"
        assert len(agent.plan(FORWARD)) >= 24
        agent.close()
        assert last_words(streams[-1])[1] == 4404


def test_the_python_stream_walks_and_reports_a_bad_command(agent):
    with agent.stream() as stream:
        stream.steer(FORWARD)
        eventually(lambda: next(stream).qpos[0] > 0.5)
        stream.steer(Command("moonwalk"))
        with pytest.raises(InputError, match="No style 'moonwalk'"):
            list(itertools.islice(stream, 900))
        eventually(lambda: next(stream).qpos[0] > 1)
        stream.reset()
        eventually(lambda: abs(next(stream).qpos[0]) < 0.1)
    assert agent.plan(FORWARD).start == 0
    with pytest.raises(ServiceError, match="was ended"), agent.stream() as stream:
        agent.close()
        list(itertools.islice(stream, 900))


def abort(connection):
    """Vanish without a goodbye."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def test_clients_that_vanish_leave_nothing_behind(service):
    port = httpx.URL(service.url).port
    upgrade = (
        "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Protocol: motionserve.v1\r\n"
    )
    before = service.metrics()["plans_total"]

    def request(agent, line, rest):
        connection = socket.create_connection(("127.0.0.1", port), 60)
        start = line.format(f"/v1/sessions/{agent.credentials.id}")
        authorization = f"Authorization: Bearer {agent.credentials.token}"
        connection.sendall(
            f"{start} HTTP/1.1\r\nHost: localhost\r\n{authorization}\r\n{rest}".encode()
        )
        return connection

    with Client(service.url) as client:
        agents = [client.agent() for _ in range(20)]
        for number, agent in enumerate(agents * 5):
            body = '{"move": [0, 1]}'[: 16 if number % 4 else 5]
            request(agent, "POST {}/plan", f"Content-Length: 16\r\n\r\n{body}").close()
        for agent in agents:
            connection = request(agent, "GET {}/stream", upgrade + "\r\n")
            assert b" 101 " in connection.recv(4096)
            message = steer(1, move=[1, 0]).encode()
            connection.sendall(bytes([0x81, 0x80 | len(message), 0, 0, 0, 0]) + message)
            abort(connection)
        eventually(lambda: service.metrics()["plans_total"] > before)
        ours = {agent.credentials.id for agent in agents}
        for agent in agents:
            agent.close()

    assert ours <= {event["session"] for event in service.events("session_created")}
    counts = ("streams", "requests_in_flight", "unstored_sessions", "active_sessions")
    eventually(lambda: not any(map(service.metrics().get, counts)))
    assert "Traceback" not in service.log()
    assert not service.events("request_failed")


def test_the_session_goes_on_from_where_its_stream_was_closed(agent):
    with agent.stream() as stream:
        stream.steer(FORWARD)
        buffer = stream.buffer
        for _ in stream:  # until the newest plan has begun, and the next is not yet asked for
            is_quiet = not (buffer.wants_to_send(math.inf) or buffer.in_flight)
            if is_quiet and buffer.playhead > max(buffer.chunk.playhead.frame, 20):
                break
    assert agent.playhead.frame == buffer.playhead


def test_states_end_in_a_stop_before_they_raise(agent):
    """The session ends under the stream, which to a client is a server that is gone for good."""
    speeds, marks = [], []
    with agent.stream() as stream, pytest.raises(ServiceError) as caught:
        stream.steer(Command("jog", move=(0, 1), speed=2.3))
        for state in stream.states(50):
            if len(speeds) == 75:
                agent.close()
            speeds.append(np.hypot(*state.qvel[:2]))
            marks.append(state.emergency_stop)
    assert caught.value.code == "no_session"
    assert max(speeds) > 2 and speeds[-1] < 0.02 and marks[-1]
    assert np.abs(np.diff(speeds)).max() * 50 < 15


def test_states_take_a_push_in_gradually_and_cut_at_a_reset(agent):
    states = []
    with agent.stream() as stream:
        for state in stream.states(50):
            states.append(state)
            if len(states) == 1:
                stream.push(by=(0.3, 0))
            elif states[-2].qpos[1] < 0.28 <= state.qpos[1]:
                stream.reset()
            elif state.qpos[1] < states[-2].qpos[1] - 0.2 or state.time > 30:
                break
    assert abs(state.qpos[1]) < 0.01 < 0.28 < states[-2].qpos[1]
    assert max(np.abs(each.qvel[:3]).max() for each in states) < 0.5
    np.testing.assert_allclose(np.diff([each.time for each in states]), 0.02)


def test_a_steer_with_a_context_goes_on_from_that(service, agent, starter):
    context = starter.agent().play(FORWARD, 64).qpos()[-4:]
    with dial(service, agent) as stream:
        receive(stream)
        message = json.loads(steer(1, 300, move=[0, 1]))
        stream.send(json.dumps(message | {"context": context[:3].tolist()}))
        assert "4 frames" in receive(stream)["message"]
        stream.send(json.dumps(message | {"context": context.tolist()}))
        chunk = receive(stream)
    assert (chunk.take, chunk.playhead.plan.start) == (0, 300)
    np.testing.assert_allclose(chunk.playhead.plan.qpos[0, :3], context[0, :3], atol=0.01)
