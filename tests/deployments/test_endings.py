"""On real Ray: work that nobody waits for ends, and so does a service whose launcher is killed."""

import contextlib
import json
import socket
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from support.service import Service, eventually, is_gone

pytestmark = [pytest.mark.ray, pytest.mark.slow]

STANDING = np.array([0, 0, 0.8, 1, *[0] * 32], "<f4").tobytes()


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    running = Service(tmp_path_factory.mktemp("endings"), sessions={"max_actors": 1}).__enter__()
    yield running
    running.http.close()
    running.stop()


def unreachable_trackers():
    """A request that takes about half a minute."""
    positions = np.random.default_rng(0).uniform(0, 2, (1000, 6, 3)).round(2)
    body = json.dumps(
        {"positions": positions.tolist(), "rotations_xyzw": [[[0, 0, 0, 1]] * 6] * 1000}
    )
    return f"POST /v1/ik HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}"


def job_workers(service):
    workers = []
    for process in service.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            workers += [process] * ("ray::JobWorker" in " ".join(process.cmdline()))
    return workers


def test_an_export_passes_long_jobs_and_they_stop_when_their_clients_leave(service):
    def export():
        return service.http.post("/v1/export?format=csv", content=STANDING).status_code

    def queue():
        return tuple(map(service.metrics().get, ("jobs_running", "jobs_waiting")))

    assert export() == 200
    (worker,) = job_workers(service)
    with contextlib.ExitStack() as clients:
        for _ in range(4):
            address = "127.0.0.1", httpx.URL(service.url).port
            client = clients.enter_context(socket.create_connection(address))
            client.sendall(unreachable_trackers().encode())
        eventually(lambda: queue() == (1, 3))
        eventually(lambda: service.http.get("/readyz").json()["jobs"] == "full")
        assert service.http.get("/readyz").json()["status"] == "degraded"
        assert export() == 200
        assert queue() == (1, 3)
    eventually(lambda: is_gone(worker) and queue() == (0, 0), 15)
    assert service.metrics()["job_seconds_count:abandoned"] == 4
    eventually(lambda: service.http.get("/readyz").json()["status"] == "ok")
    assert export() == 200
    assert "Traceback" not in service.log()


def test_a_killed_launcher_leaves_no_process_and_no_folder(service):
    launcher, *_ = family = service.processes()
    home = Path(launcher.cwd())
    assert home.name.startswith("mserve-") and len(family) > 8
    launcher.kill()
    with contextlib.suppress(AssertionError):
        eventually(lambda: all(map(is_gone, family)), 30)
    left = {process: process.cmdline() for process in family if not is_gone(process)}
    for process in left:
        process.kill()
    assert (left, home.exists()) == ({}, False)
