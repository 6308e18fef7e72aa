"""The viewer's modules in Node, where there is no DOM, and against their Python counterparts."""

import re

import numpy as np
import pytest

from motionserve.client.buffer import StreamBuffer
from motionserve.client.protocol.messages import PROTOCOL, TOKEN_PREFIX, parse_stream_message
from motionserve.client.protocol.wire import Chunk
from motionserve.core import envelope
from motionserve.motion import Clip, g1
from motionserve.planner import Command, Plan, Push, with_idle_motion
from motionserve.planner.plan import Playhead
from support.browser import WEB, js


def test_the_client_imports_nothing_outside_its_folder():
    sources = "".join(path.read_text() for path in WEB.glob("client/*.js"))
    imported = set(re.findall(r'^(?:import|export|\}) .*from "([^"]+)"', sources, re.MULTILINE))
    assert imported
    assert imported <= {f"./{path.name}" for path in WEB.glob("client/*.js")}


def gliding_chunk(starter, start, x=0.0, heading=0.0, frames=40):
    """A chunk that glides ahead by a centimetre a frame."""
    qpos = np.tile(starter.agent().playhead.plan.qpos[0], (frames, 1))
    qpos[:, 0], qpos[:, 1] = 0.01 * np.arange(start, start + frames), x
    qpos[:, 3:7] = np.cos(heading / 2), 0, 0, np.sin(heading / 2)
    plan = Plan(qpos, np.zeros((frames, 4), bool), qpos[:4], Command(move=(0, 1)), start)
    return Chunk(Playhead(plan)).encode().hex()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_decodes_what_python_encodes(starter, dtype):
    agent = starter.agent()
    agent.plan(Command(move=(1, 0), face=(0, 1)))
    agent.advance(5)
    data = Chunk(agent.playhead, 7, 2, False, {"root": 1.5}).encode(dtype)
    header, arrays = envelope.unpack(data)
    arrays = {"unknown": np.ones((3, 1), np.uint8), **arrays}  # three bytes need padding

    decoded = js("return chunk(given)", envelope.pack(header, arrays).hex())
    assert decoded == header | {name: array.tolist() for name, array in arrays.items()}
    assert js("return [PROTOCOL, TOKEN_PREFIX]") == [PROTOCOL, TOKEN_PREFIX]


def test_it_refuses_other_bytes():
    newer = envelope.pack({"type": "chunk", "version": 2}, {})
    attempt = "try { chunk(given) } catch (error) { return error.message }"
    assert "version 1 only" in js(attempt, newer.hex())
    assert "other than a chunk" in js(attempt, b"<html></html>".hex())


def test_joints_are_where_python_puts_them(service):
    random = np.random.default_rng(0)
    qpos = random.normal(size=(8, g1.QPOS_WIDTH))
    qpos[:, 3:7] /= np.linalg.norm(qpos[:, 3:7], axis=1, keepdims=True)
    positions = js(
        """return given.qpos.map((row) =>
          Object.values(forwardKinematics(given.joints, row)).map(({ position }) => position));""",
        {"qpos": qpos.tolist(), **service.http.get("/v1/model").json()["skeleton"]},
    )
    np.testing.assert_allclose(positions, Clip.from_qpos(qpos).positions(), atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_buffer_plays_and_requests_like_the_python_buffer(starter, seed):
    """Both get the same commands, pushes, resets, refusals and late answers."""
    random, agent, take = np.random.default_rng(seed), starter.agent(), 0
    first = Chunk(agent.playhead).encode()
    buffer, answer_at = StreamBuffer(Chunk.decode(first)), None
    commands = [Command(), Command(move=(0, 1)), Command(move=(0.6, 0.8), face=(0, 1))]
    ticks, requests, frames = [], [], []
    for tick in range(250):
        events = {"now": (now := tick / 32)}
        if random.random() < 0.06:
            buffer.steer(command := commands[random.integers(len(commands))])
            events["command"] = command.to_json()
        elif random.random() < 0.05:
            buffer.push(Push((0.1, 0), 0.25))
            events["push"] = {"by": [0.1, 0], "turn": 0.25}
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
                if asked.type == "push":
                    agent.push(asked.push.by, asked.push.turn)
                else:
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
          if (events.push) buffer.push(events.push);
          if (events.reset) buffer.reset();
          if ("refused" in events) buffer.refused(events.now, events.refused);
          if (events.chunk) buffer.receive(chunk(events.chunk), events.now);
          const request = buffer.request(events.now);
          return [request && encodeRequest(request, tick), buffer.tick()];
        });""",
        {"first": first.hex(), "ticks": ticks},
    )
    assert sum(map(bool, requests)) > 8
    assert [text and parse_stream_message(text) for text, _ in played] == requests
    np.testing.assert_allclose([row for _, row in played], frames, atol=1e-5)


@pytest.mark.parametrize("late_frames", [40, 6], ids=["overlapping", "played out"])
def test_a_late_chunk_fades_in_at_the_displays_rate(starter, late_frames):
    # The two headings are close, but their quaternions have opposite signs.
    early = gliding_chunk(starter, 0, heading=np.pi - 0.05)
    late = gliding_chunk(starter, 2, x=0.2, heading=0.05 - np.pi, frames=late_frames)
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


def test_a_dragged_camera_steers_in_steps_but_a_key_acts_at_once():
    moves, turned = js(
        """const steering = new Steering();
        const at = (now) => steering.command(now, { azimuth: 2 * now, dragging: true }).move;
        steering.setSticks([1, 1], [0, 0]);
        const moves = Array.from({ length: 180 }, (_, tick) => at(tick / 60));
        steering.setSticks([-1, -1], [0, 0]);
        return [moves, at(179 / 60)];""",
        imports=["input/steering.js"],
    )
    headings = np.arctan2(*np.transpose(moves))
    np.testing.assert_allclose(np.linalg.norm(moves, axis=1), 1)
    np.testing.assert_allclose(np.sin(24 * headings), 0, atol=1e-9)
    assert 12 <= np.count_nonzero(np.diff(headings)) <= 3 * 6
    assert np.dot(turned, moves[-1]) < -0.9


def test_facing_lasts_while_its_key_is_down_or_the_robot_stands():
    none, ahead, left = [0, 0], [0, 1], [-1, 0]
    held = [(none, none), (none, left), (none, none), (ahead, none), (ahead, left), (ahead, none)]
    before, *commands = js(
        """const steering = new Steering();
        return given.map((sticks) => {
          steering.setSticks(...sticks);
          return steering.command(0, { azimuth: 0, dragging: false });
        });""",
        held,
        imports=["input/steering.js"],
    )
    assert before is None
    assert [command["style"] for command in commands] == ["idle"] * 2 + ["walk"] * 3
    assert ["face" in command for command in commands] == [True, True, False, True, False]
    assert commands[3]["move"] + commands[3]["face"] == pytest.approx([0, 1, 1, 0])


def test_styles_without_a_free_key_get_a_digit():
    keys = {"idle": "", "a": "x", "b": "x", "c": "m", "d": "2", "walk": "", "walk_left": ""}
    styles = [{"name": name, "key": key} for name, key in keys.items()]
    codes = js(
        "return assignStyleKeys(given).map(({ name, code }) => `${name} ${code}`)",
        styles,
        imports=["input/keyboard.js"],
    )
    assert codes == ["walk Digit1", "a KeyX", "b Digit3", "c Digit4", "d Digit2"]


def test_a_command_has_a_speed_only_if_one_is_set_and_a_move_of_at_most_one():
    own_pace, with_speed, to_a_goal = js(
        """const steering = new Steering();
        const at = (step) => steering.command(step, { azimuth: step / 50, dragging: false });
        steering.setSticks([1, 1], [0, 0]);
        const commands = Array.from({ length: 1000 }, (_, step) => at(step));
        steering.speed = 0.6;
        const withSpeed = at(0);
        steering.speed = null;
        steering.setGoal({ go_to: [1, 2] });
        return [commands, withSpeed, at(0)];""",
        imports=["input/steering.js"],
    )
    assert not any("speed" in command for command in [*own_pace, to_a_goal])
    assert with_speed["speed"] == 0.6
    moves = [command["move"] for command in own_pace]
    np.testing.assert_allclose(np.linalg.norm(moves, axis=1), 1)
    # The buffer would ask again and again for a command that comes back changed.
    assert [list(Command.from_json(command).move) for command in own_pace] == moves


def test_a_room_waits_for_the_stream_and_skips_ahead_when_it_falls_behind():
    behind, joins = js(
        """const [socket, sent] = [{ close() {} }, []];
        const connection = { credentials: {}, status: {}, send: (message) => sent.push(message) };
        const room = new Room({ openSocket: () => socket }, connection, { room: "a", name: "b" });
        room.join();
        connection.status.state = "live";
        while (!socket.onmessage) await new Promise((go) => setTimeout(go));
        for (let start = 0; start <= 320; start += 16) {
          const qpos = Array.from({ length: 44 }, (_, n) =>
            [start + n, 0, 0, 1, ...Array(32).fill(0)]);
          const plan = { type: "visitor", id: "a", place: [0, 0], take: 0, cursor: 0, age: 0 };
          socket.onmessage({ data: JSON.stringify({ ...plan, start, qpos }) });
          room.advance(1 / 30);
        }
        return [320 - room.visitors[0].qpos[0], sent];"""
    )
    assert behind < 50
    assert joins == [{"type": "join", "room": "a", "name": "b"}]


def test_a_script_says_single_plan_only_where_it_must():
    chunks = [(0, "a"), (16, "a"), (32, "a"), (49, "a"), (65, "a"), (70, "b"), (70, "c"), (80, "c")]
    script = js(
        """const recorder = new Recorder(0);
        for (const [start, style] of given) {
          const [command, qpos] = [{ style }, Array(44)];
          const arrays = { qpos, contacts: qpos, clips: [] };
          const chunk = { take: 1, start, replan_at: start + 16, command, ...arrays };
          recorder.receive(chunk);
          recorder.tick({ chunk, playhead: start + 3, buffered: 40 });
        }
        return recorder.finish().script;""",
        chunks,
    )
    steps = [(round(30 * s["seconds"]), s["style"], "single_plan" in s) for s in script]
    assert steps == [
        (32, "a", False),
        (17, "a", True),
        (16, "a", True),
        (5, "a", False),
        (0, "b", True),
        (10, "c", False),
        (3, "c", True),
    ]


def test_idle_motion_is_the_same_as_in_python(starter):
    agent = starter.agent()
    parts = [(Command(move=(1, 0)), 20), (Command(), 150), (Command(move=(0, 1)), 30)]
    qpos = np.concatenate([agent.play(*part).qpos() for part in parts])
    drawn = js(
        """const idle = new IdleMotion(5);
        return given.map((row) => idle.apply(new Float64Array(row), 1 / FPS));""",
        qpos.tolist(),
    )
    np.testing.assert_allclose(
        drawn, with_idle_motion(Clip.from_qpos(qpos), seed=5).qpos(), atol=1e-6
    )
    assert np.abs(drawn - qpos).max() > 0.02
