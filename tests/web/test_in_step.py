"""The viewer's modules against their Python counterparts, in Chromium."""

import json

import numpy as np
import pytest

from motionserve.client.buffer import StreamBuffer
from motionserve.client.messages import PROTOCOL, TOKEN_PREFIX, parse_stream_message
from motionserve.client.wire import Chunk
from motionserve.motion import Clip, g1
from motionserve.planner import Command, Plan, Planner, envelope
from motionserve.planner.plan import Playhead

MODULES = ["buffer", "keyboard", "player", "qpos", "skeleton", "steering", "wire"]


@pytest.fixture(scope="module")
def js(browser, service):
    """Runs a function body with the modules' exports, `given` and `chunk(bytes)` in scope."""
    page = browser.new_page()
    page.goto(service.url.rstrip("/") + "/docs")
    page.evaluate(
        """async (names) => {
          for (const name of names) Object.assign(window, await import(`./static/${name}.js`));
          window.chunk = (hex) =>
            decodeChunk(Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16)).buffer);
        }""",
        MODULES,
    )
    return lambda body, given=None: page.evaluate(f"(given) => {{ {body} }}", given)


@pytest.fixture(scope="module")
def planner():
    return Planner.load("starter", threads=1)


def straight(planner, start, x=0.0, heading=0.0, frames=40):
    """A chunk that glides ahead by a centimetre a frame."""
    qpos = np.tile(planner.agent().playhead.plan.qpos[0], (frames, 1))
    qpos[:, 0], qpos[:, 1] = 0.01 * np.arange(start, start + frames), x
    qpos[:, 3:7] = np.cos(heading / 2), 0, 0, np.sin(heading / 2)
    plan = Plan(qpos, np.zeros((frames, 4), bool), qpos[:4], Command(move=(0, 1)), start)
    return Chunk(Playhead(plan)).encode().hex()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_decodes_what_python_encodes(js, planner, dtype):
    agent = planner.agent()
    agent.plan(Command(move=(1, 0), face=(0, 1)))
    agent.advance(5)
    data = Chunk(agent.playhead, 7, 2, False, {"root": 1.5}).encode(dtype)
    header, arrays = envelope.unseal(data)
    arrays = {"unknown": np.ones((3, 1), np.uint8), **arrays}  # three bytes need padding

    decoded = js(
        """const plain = (_, value) => (ArrayBuffer.isView(value) ? [...value] : value);
        return JSON.parse(JSON.stringify(chunk(given), plain));""",
        envelope.seal(header, arrays).hex(),
    )
    assert decoded == header | {name: array.tolist() for name, array in arrays.items()}
    assert js("return [PROTOCOL, TOKEN_PREFIX]") == [PROTOCOL, TOKEN_PREFIX]


def test_it_refuses_other_bytes(js):
    newer = envelope.seal({"type": "chunk", "version": 2}, {})
    attempt = "try { chunk(given) } catch (error) { return error.message }"
    assert "version 1 only" in js(attempt, newer.hex())
    assert "other than a chunk" in js(attempt, b"<html></html>".hex())


def test_joints_are_where_python_puts_them(js, service):
    random = np.random.default_rng(0)
    qpos = random.normal(size=(8, g1.QPOS_WIDTH))
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    positions = js(
        """const skeleton = new Skeleton(given.joints);
        return given.qpos.map((row) => skeleton.pose(row).map((m) => m.elements.slice(12, 15)));""",
        {"qpos": qpos.tolist(), **service.http.get("/v1/model").json()["skeleton"]},
    )
    np.testing.assert_allclose(positions, Clip.from_qpos(qpos).positions(), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_buffer_plays_and_asks_as_pythons_does(js, planner, seed):
    """Both meet the same commands, resets, refusals and late answers."""
    random, agent, take = np.random.default_rng(seed), planner.agent(), 0
    first = Chunk(agent.playhead).encode()
    buffer, answer_at = StreamBuffer(Chunk.decode(first)), None
    commands = [Command(), Command(move=(0, 1)), Command(move=(0.6, 0.8), face=(0, 1))]
    ticks, requests, frames = [], [], []
    for tick in range(250):
        events = {"now": (now := tick / 32)}
        if random.random() < 0.06:
            buffer.steer(command := commands[random.integers(len(commands))])
            events["command"] = command.to_json()
        elif random.random() < 0.01:
            buffer.reset()
            events["reset"] = True
        if tick == answer_at and random.random() < 0.15:
            events["refused"] = [0.25, None][random.integers(2)]
            buffer.refused(now, events["refused"])
        elif tick == answer_at:
            if (asked := buffer.in_flight).type == "reset":
                agent.reset()
                take += 1
            else:
                agent.advance(max(asked.frame - agent.playhead.frame, 0))
                agent.plan(asked.command)
            data = Chunk(agent.playhead, asked.sequence, take).encode()
            buffer.receive(Chunk.decode(data), now)
            events["chunk"] = data.hex()
        if request := buffer.request(now, ack=tick):
            answer_at = tick + random.choice([1, 1, 2, 6, 14])
        ticks.append(events)
        requests.append(request)
        frames.append(buffer.tick().qpos)

    played = js(
        """const buffer = new StreamBuffer(chunk(given.first));
        return given.ticks.map((events, tick) => {
          if (events.command) buffer.command = events.command;
          if (events.reset) buffer.reset();
          if ("refused" in events) buffer.refused(events.now, events.refused);
          if (events.chunk) buffer.receive(chunk(events.chunk), events.now);
          const request = buffer.request(events.now);
          return [request && encodeRequest(request, tick), JSON.stringify([...buffer.tick()])];
        });""",
        {"first": first.hex(), "ticks": ticks},
    )
    assert sum(map(bool, requests)) > 8
    assert [text and parse_stream_message(text) for text, _ in played] == requests
    np.testing.assert_allclose([json.loads(row) for _, row in played], frames, atol=1e-5)


@pytest.mark.parametrize("late_frames", [40, 6], ids=["overlapping", "played out"])
def test_a_late_chunk_fades_in_at_the_displays_rate(js, planner, late_frames):
    # The two headings are close, but their quaternions have opposite signs.
    early = straight(planner, 0, heading=np.pi - 0.05)
    late = straight(planner, 2, x=0.2, heading=0.05 - np.pi, frames=late_frames)
    shown = js(
        """const [buffer, player] = [new StreamBuffer(chunk(given[0])), new Player()];
        return Array.from({ length: 140 }, (_, draw) => {
          if (draw === 40) buffer.receive(chunk(given[1]), 0);
          player.advance(buffer, 1 / 120);
          return [...player.qpos.slice(0, 7)];
        });""",
        [early, late],
    )
    steps = np.diff(shown, axis=0)
    np.testing.assert_allclose(steps[4:38, 0], 0.01 / 4, atol=1e-6)
    assert np.abs(steps).max() < 0.015
    assert shown[-1][1] == pytest.approx(0.2, abs=0.002)


def test_a_dragged_camera_steers_in_steps_but_a_key_acts_at_once(js):
    moves, turned = js(
        """const steering = new Steering();
        const at = (now) => steering.command(now, { bearing: 2 * now, dragging: true }).move;
        steering.hold([1, 1], [0, 0]);
        const moves = Array.from({ length: 180 }, (_, tick) => at(tick / 60));
        steering.hold([-1, -1], [0, 0]);
        return [moves, at(179 / 60)];"""
    )
    headings = np.arctan2(*np.transpose(moves))
    np.testing.assert_allclose(np.linalg.norm(moves, axis=1), 1)
    np.testing.assert_allclose(np.sin(24 * headings), 0, atol=1e-9)
    assert 12 <= np.count_nonzero(np.diff(headings)) <= 3 * 6
    assert np.dot(turned, moves[-1]) < -0.9


def test_facing_lasts_while_its_key_is_down_or_the_robot_stands(js):
    none, ahead, left = [0, 0], [0, 1], [-1, 0]
    held = [(none, none), (none, left), (none, none), (ahead, none), (ahead, left), (ahead, none)]
    before, *commands = js(
        """const steering = new Steering();
        return given.map((sticks) => {
          steering.hold(...sticks);
          return steering.command(0, { bearing: 0, dragging: false });
        });""",
        held,
    )
    assert before is None
    assert [command["style"] for command in commands] == ["idle"] * 2 + ["walk"] * 3
    assert ["face" in command for command in commands] == [True, True, False, True, False]
    assert commands[3]["move"] + commands[3]["face"] == pytest.approx([0, 1, 1, 0])


def test_styles_without_a_free_key_get_a_digit(js):
    keys = {"idle": "", "a": "x", "b": "x", "c": "w", "d": "2", "walk": "", "walk_left": ""}
    styles = [{"name": name, "key": key} for name, key in keys.items()]
    codes = js("return keyedStyles(given).map(({ name, code }) => `${name} ${code}`)", styles)
    assert codes == ["walk Digit1", "a KeyX", "b Digit3", "c Digit4", "d Digit2"]
