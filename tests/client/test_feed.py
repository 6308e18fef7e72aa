import contextlib
import io
import json
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

from motionserve.client.feed import Feed, SonicPublisher, VmcSender
from motionserve.core import MotionServeError
from motionserve.motion import g1
from motionserve.motion.avatar import BONES, PARENTS
from motionserve.motion.reference import Trajectory
from motionserve.planner import Agent, Command, play_script, read_script
from support.cli import COMMAND, refuses, succeeds
from support.motion_files import robot_qpos
from support.service import eventually, free_port
from support.sonic import SonicStandIn

JOG = Command("jog", move=(0, 1))
KNEES = [9, 10]  # in Isaac Lab's order


def assert_played_smoothly_to_a_stop(sonic):
    wxyz, angles, speeds = sonic.motion()
    assert (sonic.jumps, sonic.revised) == (0, 0)
    assert np.ptp(angles[:, KNEES], axis=0).min() > 0.3
    assert np.abs(np.diff(wxyz, axis=0)).max() < 0.1
    steps = np.diff(angles, axis=0)
    assert np.abs(steps).max() < 0.4
    assert np.abs(steps - (speeds[1:] + speeds[:-1]) / 100).max() < 0.05
    assert np.abs(speeds[-10:]).max() < 1e-5
    # It has settled on both legs, and was not just frozen.
    last_moving = np.flatnonzero(np.abs(speeds).max(axis=1) > 1e-5)[-1]
    assert np.abs(speeds[last_moving - 5 :]).max() < 1.5
    assert abs(np.subtract(*angles[-1, KNEES])) < 0.3


def moves(sonic):
    return len(sonic.played) > 20 and np.ptp(np.array(sonic.played[-20:])[:, 4 + KNEES[0]]) > 0.4


@contextlib.contextmanager
def publishing(agent):
    reports = []
    with SonicPublisher(port=0) as output, SonicStandIn(output.address) as sonic:
        assert output.address.startswith("tcp://127.0.0.1:")
        with Feed(agent, output, reports.append) as feed:
            assert output.subscribed.wait(30)
            yield feed, sonic, reports


def test_abrupt_steering_and_an_error_in_mid_stride_end_in_a_stop(starter):
    with contextlib.suppress(ZeroDivisionError), publishing(starter.agent()) as (feed, sonic, _):
        for move in np.random.default_rng(0).normal(size=(6, 2)):
            feed.steer(Command(move=tuple(move)))
            feed.wait(0.2)
        feed.steer(JOG)
        feed.wait(0.8)
        eventually(lambda: moves(sonic))
        raise ZeroDivisionError
    assert_played_smoothly_to_a_stop(sonic)


def test_a_planner_that_hangs_stops_the_robot_until_it_answers(starter):
    answers = threading.Event()

    class Hanging(Agent):
        def play(self, *arguments):
            answers.wait(60)
            return super().play(*arguments)

    with publishing(Hanging(starter, starter.agent().state)) as (feed, sonic, reports):
        answers.set()
        feed.steer(Command("moonwalk"))
        eventually(lambda: any("No style 'moonwalk'" in report for report in reports))
        feed.steer(JOG)
        eventually(lambda: moves(sonic))
        answers.clear()
        eventually(lambda: "No plan came" in reports[-1] and not sonic.played[-1][33:].any())
        answers.set()
        eventually(lambda: moves(sonic))
    assert_played_smoothly_to_a_stop(sonic)


def test_the_command_plays_a_script_as_plan_does(starter, tmp_path):
    (script := tmp_path / "a.json").write_text('[{"seconds": 1, "move": [1, 1]}]')
    with SonicStandIn(f"tcp://127.0.0.1:{(port := free_port())}") as sonic:
        succeeds("feed", "sonic", script, "--port", port, "--delay", 0)
    assert_played_smoothly_to_a_stop(sonic)
    planned = play_script(starter.agent(), read_script(script)).qpos()
    wxyz, angles, _ = sonic.motion()
    knee = planned[:, 7 + g1.HINGE_NAMES.index("left_knee")]
    assert angles[:, KNEES[0]].max() > knee.max() - 0.15
    assert g1.heading(np.r_[0, 0, 0, wxyz[-1]]) == pytest.approx(np.pi / 4, abs=0.25)


@contextlib.contextmanager
def vmc_receiver():
    """Yields its port, and the frames so far: each message's arguments by bone or address."""
    frames, ends = [], threading.Event()

    def listen():
        frame = {}
        while True:
            try:
                packet = receiver.recv(65536)
            except TimeoutError:
                if ends.is_set():
                    return
                continue
            assert len(packet) < 1400
            for message in (timed.message for timed in OscPacket(packet).messages):
                is_pose = message.address in ("/VMC/Ext/Root/Pos", "/VMC/Ext/Bone/Pos")
                frame[message.params[0] if is_pose else message.address] = message.params[is_pose:]
                if message.address == "/VMC/Ext/T":
                    frames.append(dict(frame))

    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(0.2)
        (thread := threading.Thread(target=listen)).start()
        try:
            yield receiver.getsockname()[1], frames
        finally:
            ends.set()
            thread.join()


def unity_places(frame):
    """Each bone's place in the world, from local transforms as a receiver applies them."""
    world = {-1: (np.array(frame["root"][:3]), Rotation.from_quat(frame["root"][3:]))}
    names = [name[0].upper() + name[1:] for name in BONES]
    for bone, name in enumerate(names):
        (place, turn), values = world[PARENTS[bone]], frame[name]
        world[bone] = place + turn.apply(values[:3]), turn * Rotation.from_quat(values[3:])
    return {name: world[bone][0] for bone, name in enumerate(names)}


def test_vmc_is_in_unitys_axes():
    qpos = robot_qpos(1, heading=np.pi / 2)  # it faces its left, which is Unity's -X
    qpos[0, 7 + g1.HINGE_NAMES.index("left_shoulder_roll")] = np.pi / 2
    with vmc_receiver() as (port, frames), VmcSender(port=port) as sender:
        sender.send(30, Trajectory(qpos, np.zeros((1, 35)), np.ones((1, 4), bool)))
    [frame] = frames
    assert (frame["/VMC/Ext/OK"], frame["/VMC/Ext/T"]) == ([1], [0.5])
    places = unity_places(frame)
    assert (places["LeftToes"] - places["LeftFoot"])[0] < -0.1
    assert (places["LeftLowerArm"] - places["LeftUpperArm"])[2] < -0.25
    assert (places["RightLowerArm"] - places["RightUpperArm"])[1] < -0.2
    assert places["LeftFoot"][1] == pytest.approx(0.07, abs=0.02)


def test_typed_commands_reach_an_avatars_goal_through_a_server(service, monkeypatch):
    lines = ['{"style": "moonwalk", "seconds": 0.5}', "stop!", "", '{"go_to": [0.6, 0.3]}']
    monkeypatch.setattr(sys, "stdin", io.StringIO("\r\n".join(lines)))
    with vmc_receiver() as (port, frames):
        said = succeeds("feed", "vmc", "--port", port, "--url", service.url, "--delay", 0).stderr
    assert "No style 'moonwalk'" in said and "not JSON" in said
    np.testing.assert_allclose(unity_places(frames[-1])["Hips"][::2], (-0.6, 0.3), atol=0.06)


def test_mistakes_are_messages(tmp_path):
    with vmc_receiver() as (port, frames):
        for field in ("style", "blend", "action"):
            (script := tmp_path / "a.json").write_text(f'[{{"seconds": 1, "{field}": "moonwalk"}}]')
            assert "No style 'moonwalk'" in refuses("feed", "vmc", script, "--port", port)
    assert frames == []
    assert "is for sonic" in refuses("feed", "vmc", "--topic", "pose")
    with SonicPublisher(port=0) as first, pytest.raises(MotionServeError, match="in use"):
        SonicPublisher(port=int(first.address.rpartition(":")[2]))


@pytest.mark.slow
def test_a_signal_stops_the_robot_first():
    command = [*COMMAND, "feed", "sonic", "--port", str(port := free_port()), "--delay", "0"]
    with (
        SonicStandIn(f"tcp://127.0.0.1:{port}") as sonic,
        subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as process,
    ):
        try:
            print(json.dumps(JOG.to_json()), file=process.stdin, flush=True)
            eventually(lambda: moves(sonic), 120)
            for number in (signal.SIGTERM, signal.SIGINT):  # as an impatient user does
                process.send_signal(number)
                threading.Event().wait(0.2)
            process.wait(60)
        finally:
            process.kill()
    assert_played_smoothly_to_a_stop(sonic)
