"""What `serve` refuses before it starts Ray."""

import socket

import pytest

from support import cli
from support.service import free_port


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
        (["--precision", "int4"], "precision"),
        (["--config", "missing.yaml"], "missing.yaml"),
    ],
)
def test_bad_flags(arguments, message):
    assert message in cli.refuses("serve", "--port", 0, *arguments)
