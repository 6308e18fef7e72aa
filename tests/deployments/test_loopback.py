"""A default start, alone in a network namespace, with every socket call recorded."""

import ipaddress
import json
import re
import subprocess
import sys

import pytest

from support import REPOSITORY, missing, program

pytestmark = [pytest.mark.ray, pytest.mark.slow]

# The namespace gets an interface and a default route that lead nowhere, so that a program which
# looks for "the" address of this machine finds one.
NAMESPACE = """
ip link set lo up
ip link add outside type veth peer name nowhere
ip address add 192.0.2.10/24 dev outside
ip link set outside up && ip link set nowhere up && ip route add default via 192.0.2.1
exec "$@"
"""
INSIDE = """
import json, pathlib, sys
import psutil
from motionserve.client import Client
from motionserve.planner import Command
from support.service import Service, eventually

with Service(pathlib.Path(sys.argv[1]), port=8000) as service:
    with Client() as client, client.agent() as agent:
        agent.plan(Command(move=(0, 1)))
        (redis,) = (process for process in service.processes() if process.name() == "redis-server")
        redis.kill()
        eventually(lambda: service.events("redis_restarted"))
        agent.plan(Command(move=(1, 0)))
        eventually(lambda: client.resume(agent.credentials).chunk.stored)
    listening = [c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN"]
print(json.dumps({"listening": listening, "log": service.log()}))
"""


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loopback")
    (folder / "home").mkdir()
    program("ip"), program("redis-server")
    unshare = [program("unshare"), "--net", "--map-root-user", "sh", "-ec", NAMESPACE, "sh"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        missing("needs the right to make a network namespace")
    strace = [program("strace"), "-f", "--seccomp-bpf", "-qq", "-o", folder / "calls"]
    strace += ["-e", "trace=bind,connect,sendto,sendmsg,sendmmsg", "-e", "signal=none", "-s", "0"]
    environment = ["env", f"HOME={folder / 'home'}", f"PYTHONPATH={REPOSITORY / 'tests'}"]
    command = [*unshare, *strace, *environment, sys.executable, "-c", INSIDE, folder]
    result = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert result.returncode == 0, result.stderr
    calls = (folder / "calls").read_text()
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls)
    return json.loads(result.stdout) | {"addresses": addresses, "home": folder / "home"}


def test_it_listens_on_loopback_only(observed):
    assert len(observed["listening"]) > 5
    assert [address for address in observed["listening"] if not is_loopback(address)] == []


def test_it_binds_connects_and_sends_to_loopback_only(observed):
    assert len(observed["addresses"]) > 20
    assert {address for address in observed["addresses"] if not is_loopback(address)} == set()


def test_it_names_its_store_and_leaves_the_home_folder_alone(observed):
    assert "Sessions: a private redis-server" in observed["log"]
    assert list(observed["home"].iterdir()) == []
