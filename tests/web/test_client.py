"""The npm package, as a program in Node uses it."""

import shutil
import subprocess

import numpy as np
import pytest

import support
from support.browser import WEB, js
from support.service import free_port

PLAY = """
const play = async (robot, frames) => {
  let frame;
  while (frames--) {
    while (robot.connection.buffer.inFlight) await new Promise((go) => setTimeout(go));
    frame = robot.tick(1 / 30);
  }
  return frame;
};
"""


def test_a_robot_is_steered_pushed_resumed_and_ended(service):
    walked, plans, pushed, errors, resumed, gone = js(
        PLAY
        + """const errors = [];
        const robot = await connect(given, { onError: ({ message }) => errors.push(message) });
        const command = { move: [0, 1] };
        robot.steer(command);
        command.move[1] = -1;
        const walked = await play(robot, 60);
        const plans = robot.connection.buffer.chunk.sequence;
        robot.push([2, 0]);
        robot.push({ by: [1, 0] });
        robot.steer({ style: "no_such_style", move: [0, 1] });
        const pushed = await play(robot, 30);
        await robot.close({ keepSession: true });

        const again = await connect(given, { session: robot.credentials });
        const resumed = again.tick();
        await again.close();
        const gone = await connect(given, { session: robot.credentials }).catch((e) => e.code);
        return [walked, plans, pushed, errors, resumed, gone];""",
        service.url,
    )
    assert len(walked["qpos"]) == 36 and len(walked["contacts"]) == 4
    assert walked["position"][2] > 0.5 and not walked["atRest"]
    assert plans <= 6, "a command whose defaults the server fills in is not sent again and again"
    assert pushed["position"][0] == pytest.approx(3, abs=0.3)
    assert pushed["position"][2] > walked["position"][2] + 0.5
    assert len(errors) == 1 and "no_such_style" in errors[0]
    np.testing.assert_allclose(resumed["position"], pushed["position"], atol=1)
    assert gone == "no_session"


def test_connect_says_what_is_wrong():
    url = f"http://127.0.0.1:{free_port()}"
    silent, schemeless, socketless = js(
        """const attempt = (url) => connect(url, { patience: 0.1 }).catch(({ message }) => message);
        const messages = [await attempt(given), await attempt("localhost:8000")];
        delete globalThis.WebSocket;
        return [...messages, await attempt(given)];""",
        url,
    )
    assert silent == f"The server at {url} does not answer."
    assert "with http://" in schemeless
    assert "--experimental-websocket" in socketless and "`ws`" in socketless


@pytest.mark.slow
def test_the_packed_client_runs_the_example_to_its_end_and_has_types(service, tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout + done.stderr

    npm = support.program("npm"), "--offline", "--no-audit", "--no-update-notifier", "--silent"
    (tmp_path / "package.json").write_text('{"type": "module"}')
    _, archive = run(*npm, "pack", WEB / "client", "--cache", "cache")
    assert run(*npm, "install", f"./{archive.strip()}", "--cache", "cache") == (0, "")

    shutil.copy(support.REPOSITORY / "examples/node/walk.mjs", tmp_path)
    node = support.program("node"), "--experimental-websocket", "--no-warnings"
    status, output = run(*node, "walk.mjs", service.url)
    assert status == 0, output
    x, _, z = map(float, output.splitlines()[-1].split())
    assert (x, z) == pytest.approx((0.5, 1), abs=0.05)

    (tmp_path / "use.ts").write_text(
        'import { connect } from "motionserve-client";\n'
        'const robot = await connect("");\n'
        "robot.steer({ move: [0, robot.tick(1).qpos[0]] });\n"
        'robot.steer({ move: "ahead" });\n'
    )
    tsc = support.program(support.REPOSITORY / "tests/node/node_modules/.bin/tsc")
    _, output = run(tsc, "--noEmit", "--strict", "--module", "nodenext", "use.ts")
    assert [line.partition(",")[0] for line in output.splitlines()] == ["use.ts(4"]
