import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motionserve.client import ServiceError
from motionserve.client.protocol.messages import SteerMessage, parse_stream_message
from motionserve.client.protocol.wire import Chunk
from motionserve.core import envelope
from motionserve.motion import FormatError
from motionserve.planner import Command

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=8), inner),
    max_leaves=8,
)
STEER = {"type": "steer", "ack": 1, "sequence": 1, "frame": 2, "command": {"move": [0, 1]}}


@pytest.fixture(scope="module")
def chunk(starter):
    agent = starter.agent()
    agent.play(Command(move=(0, 1), speed=0.7), 20)
    return Chunk(agent.playhead, sequence=7, take=2, stored=False, milliseconds={"root": 1.5})


def decodes_or_says_why(data):
    with contextlib.suppress(FormatError):
        playhead = Chunk.decode(data).playhead
        assert playhead.context().shape == (4, 36)
        assert np.isfinite(playhead.plan.qpos).all()


def test_a_chunk_comes_back_whole(chunk):
    assert Chunk.decode(chunk.encode(np.float64)).to_json() == chunk.to_json()
    small = Chunk.decode(chunk.encode())
    np.testing.assert_allclose(small.playhead.plan.qpos, chunk.playhead.plan.qpos, atol=1e-6)
    assert (small.playhead.frame, small.replan_at) == (20, 32)


def test_another_version_is_refused(chunk):
    with pytest.raises(FormatError, match="version 1"):
        Chunk.decode(chunk.encode().replace(b'"version":1', b'"version":2'))


@given(st.data())
def test_a_cut_off_chunk_is_refused(chunk, data):
    whole = chunk.encode()
    with pytest.raises(FormatError):
        Chunk.decode(whole[: data.draw(st.integers(0, len(whole) - 1))])


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 255)), min_size=1, max_size=4))
def test_changed_bytes_give_only_clear_errors(chunk, changes):
    data = bytearray(chunk.encode())
    for place, value in changes:
        data[place] = value
    decodes_or_says_why(bytes(data))


@settings(max_examples=300)
@given(st.data(), JSON)
def test_any_header_gives_only_clear_errors(chunk, data, value):
    whole = chunk.encode()
    end = 8 + int.from_bytes(whole[4:8], "little")
    header = json.loads(whole[8:end])
    part = data.draw(st.sampled_from([header, header["command"], *header["arrays"]]))
    part[data.draw(st.sampled_from(list(part) if isinstance(part, dict) else [0, 1, 2]))] = value
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    decodes_or_says_why(b"MSRV" + len(text).to_bytes(4, "little") + text + whole[end:])


def test_a_header_cannot_claim_more_than_was_sent():
    data = envelope.pack({}, {"a": np.zeros(10**3, np.uint8)}).replace(b"[1000]", b"[9999]")
    with pytest.raises(FormatError, match="does not fit"):
        envelope.unpack(data)


@settings(max_examples=300)
@given(st.sampled_from([*STEER, "underruns", "move", "face", "speed", "durations", "seed"]), JSON)
def test_any_stream_message_is_taken_or_refused_clearly(field, value):
    inner = field not in (*STEER, "underruns")
    message = STEER | ({"command": {field: value}} if inner else {field: value})
    try:
        parsed = parse_stream_message(json.dumps(message))
    except ServiceError as error:
        assert error.code == "bad_request"
    else:
        assert parse_stream_message(parsed.model_dump_json()) == parsed


def test_stream_messages_are_checked():
    assert parse_stream_message(json.dumps(STEER)) == SteerMessage(
        ack=1, sequence=1, frame=2, command=Command(move=(0, 1))
    )
    for text, message in [
        (b"\xff\xfe", "Invalid JSON"),
        (json.dumps(STEER | {"command": {"sped": 1}}), "sped"),
        (json.dumps(STEER | {"command": {"speed": float("nan")}}), "speed must"),
        (json.dumps(STEER) + " " * 2**14, "at most 16 KiB"),
    ]:
        with pytest.raises(ServiceError, match=message):
            parse_stream_message(text)
