"""A service with an API key and tight limits."""

import contextlib
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from motionserve.client import Client, ServiceError
from motionserve.planner import Command
from support.rooms import dial, heard
from support.service import WITHOUT_RAY, Service, eventually

API_KEY = "the-api-key-for-tests"
FORWARD = Command(move=(0, 1))
IN_USE, STORED = 2, 5  # for one client


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    sessions = {"max_active": 3, "max_actors": 2, "max_stored": 100 * STORED, "idle_seconds": 3}
    limits = {"sessions_per_client": IN_USE, "commands_per_second": 20, "streams": 100}
    with Service(
        tmp_path_factory.mktemp("limits"),
        command=WITHOUT_RAY,
        api_key=API_KEY,
        trusted_proxies=["127.0.0.1"],
        sessions=sessions | {"busy_plan_seconds": 60},
        limits=limits | {"request_seconds": 1},
    ) as running:
        yield running


@contextlib.contextmanager
def visitors(service, address=None, patience=30):
    with Client(service.url, api_key=API_KEY, patience=patience) as client:
        client.http.headers.update({"X-Forwarded-For": address} if address else {})
        yield client


def test_the_api_key_is_needed(service):
    for key in (None, "the-wrong-key-for-tests"):
        with Client(service.url, api_key=key) as client:
            for attempt in (client.agent, client.styles, client.model):
                with pytest.raises(ServiceError, match="API key"):
                    attempt()


def test_metrics_and_counts_of_sessions_need_the_key_and_probes_do_not(service):
    assert service.http.get("/metrics").status_code == 401
    scrape = {"Authorization": f"Bearer {API_KEY}", "Host": "10.244.1.7:8000"}
    assert "motionserve_actors" in service.http.get("/metrics", headers=scrape).text
    for path in ("/healthz", "/readyz"):
        probe = service.http.get(path, headers={"Host": "10.244.1.7:8000"}).json()
        assert (probe["status"], probe["sessions"]) == ("ok", None)
        assert service.http.get(path, headers=scrape).json()["sessions"]["actors"]


def test_visitors_who_have_left_do_not_keep_the_next_one_out(service, starter):
    with visitors(service, "192.0.2.1", patience=0) as client:
        agents = []
        for _ in range(IN_USE + 1):
            agents.append(client.agent())
            agents[-1].plan(FORWARD)
        local = starter.agent()
        local.plan(FORWARD)
        for agent in (local, agents[0]):  # who was put to sleep, and has lost nothing
            agent.advance(16)
        np.testing.assert_array_equal(agents[0].plan(FORWARD).qpos, local.plan(FORWARD).qpos)
        for agent in agents:
            agent.close()


def test_one_address_cannot_use_more_sessions_at_once_than_its_limit(service):
    def keep_using(agent):
        while not done.wait(0.2):
            agent.advance(1)

    done = threading.Event()
    with visitors(service, "192.0.2.2", patience=0) as client, ThreadPoolExecutor() as threads:
        *busy, late = agents = [client.agent() for _ in range(IN_USE + 1)]
        for agent in busy:
            agent.advance(1)
        using = [threads.submit(keep_using, agent) for agent in busy]
        try:
            with pytest.raises(ServiceError, match=f"use {IN_USE} sessions at once") as refused:
                late.plan(FORWARD)
            with visitors(service, "192.0.2.3", patience=0) as other, other.agent() as neighbour:
                neighbour.plan(FORWARD)
        finally:
            done.set()
        assert refused.value.retry_after and [each.result() for each in using] == [None] * IN_USE
        for agent in agents:
            agent.close()


def test_one_address_cannot_fill_the_store_and_its_unused_sessions_give_way(service):
    with visitors(service, "192.0.2.4", patience=0) as client, visitors(service) as local:
        agents = [client.agent() for _ in range(STORED)]
        with pytest.raises(ServiceError, match=f"store {STORED} sessions"):
            client.agent()
        agents += [local.agent() for _ in range(STORED + 1)]
        time.sleep(3.1)  # idle_seconds
        agents[0].advance(1)
        agents.append(client.agent())
        with pytest.raises(ServiceError, match="ended or has expired"):
            client.resume(agents.pop(1).credentials)
        for agent in agents:
            local.resume(agent.credentials).close()


def test_one_address_cannot_hold_every_websocket(service):
    behind = {"additional_headers": {"X-Forwarded-For": "192.0.2.5"}}
    with visitors(service) as client, contextlib.ExitStack() as stack:
        *agents, last = (stack.enter_context(client.agent()) for _ in range(4))
        with contextlib.ExitStack() as streams:
            for agent in agents * 4:
                assert (
                    heard(streams.enter_context(dial(service, agent, "stream", **behind)))["take"]
                    >= 0
                )
            with dial(service, last, "stream", **behind) as refused:
                assert heard(refused)["code"] == "too_many_sessions"
        eventually(lambda: service.metrics()["streams"] == 0)
        with dial(service, last, "stream", **behind) as stream:
            assert heard(stream)["type"] == "chunk"


def test_a_newcomer_to_a_full_server_waits_until_a_session_falls_asleep(service):
    eventually(lambda: service.metrics()["actors"] == 2)
    with visitors(service) as client, contextlib.ExitStack() as stack:
        agents = [stack.enter_context(client.agent()) for _ in range(3)]
        plans = [agent.plan(FORWARD) for agent in agents]
        refused = service.http.post("/v1/sessions", headers={"X-API-Key": API_KEY})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "3")
        assert service.metrics()["actors"] == 2

        with client.agent() as newcomer:  # it retries by itself
            newcomer.plan(FORWARD)
        eventually(lambda: service.metrics()["active_sessions"] == 0)
        for agent, plan in zip(agents, plans, strict=True):
            agent.advance(1)
            np.testing.assert_array_equal(agent.playhead.plan.qpos, plan.qpos)


def test_the_command_rate_is_limited(service):
    with visitors(service) as client, client.agent() as agent, ThreadPoolExecutor(60) as threads:
        url = f"/v1/sessions/{agent.credentials.id}/plan"
        headers = {"Authorization": f"Bearer {agent.credentials.token}"}
        answers = threads.map(
            lambda _: service.http.post(url, headers=headers, json={}), range(120)
        )
        refused = next(answer for answer in list(answers) if answer.is_error)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")


def test_a_connection_that_never_finishes_its_request_is_dropped(service):
    with socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), 60) as silent:
        silent.sendall(b"GET / HT")
        assert service.http.get("/healthz").is_success
        assert silent.recv(1) == b""
