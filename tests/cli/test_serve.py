"""What `serve` prints, and what it refuses before it starts Ray."""

import itertools
import json
import os
import pty
import re
import signal
import socket
import subprocess

import pytest

from support import cli
from support.service import WITHOUT_RAY, free_port


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        message = cli.refuses("serve", "--port", port)
    assert f"port {port}: Address already in use" in message
    assert "--port" in message


def test_an_unreachable_redis_is_named_without_its_password():
    url = f"redis://:hunter2hunter2@127.0.0.1:{free_port()}/0"
    message = cli.refuses("serve", "--port", 0, "--redis-url", url)
    assert "Cannot use Redis at redis://127.0.0.1" in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nowhere"], "No model 'nowhere'"),
        (["--redis-url", "localhost:6379"], "must start with redis://"),
        (["--allowed-host", "https://robots.example"], "give a name like"),
        (["--precision", "int4"], "precision"),
        (["--config", "missing.yaml"], "missing.yaml"),
    ],
)
def test_bad_flags(arguments, message):
    assert message in cli.refuses("serve", "--port", 0, *arguments)


@pytest.mark.parametrize(
    "command",
    [WITHOUT_RAY, pytest.param(cli.COMMAND, marks=[pytest.mark.ray, pytest.mark.slow])],
    ids=["one_process", "ray"],
)
def test_a_terminal_gets_plain_lines(command):
    reader, terminal = pty.openpty()
    serve = [*command, "serve", "--port", "0"]
    with (
        subprocess.Popen(
            serve, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal
        ) as process,
        os.fdopen(reader, encoding="utf-8") as screen,
    ):
        os.close(terminal)
        try:
            lines = [*itertools.takewhile(lambda line: "is ready at" not in line, screen)]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert any("stage_ready  stage=pose" in line for line in lines)
    assert [line for line in lines if not re.match(r"[\d:]{8} info |Model: ", line)] == []


def test_a_file_gets_json_lines(service):
    lines = [line for line in service.log().splitlines() if "stage_ready" in line]
    assert sorted(json.loads(line)["stage"] for line in lines) == ["pose", "root", "vq"]
