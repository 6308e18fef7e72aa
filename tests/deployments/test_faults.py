"""Parts of the service are killed by process id. Its sessions go on as if nothing had happened."""

import asyncio
import itertools
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil
import pytest

from motionserve.client import AsyncClient, Client, ServiceError
from motionserve.planner import Command
from support.redis_server import redis_server
from support.rooms import dial, heard, visiting
from support.service import Service, eventually, free_port, is_gone

pytestmark = [pytest.mark.ray, pytest.mark.slow]

RECOVERY_SECONDS = 15
API_KEY = "the-api-key-for-tests"
COMMANDS = [Command(move=(np.sin(turn), np.cos(turn))) for turn in np.arange(6) / 2]


@pytest.fixture(scope="module")
def redis():
    with redis_server() as server:
        yield server


class Walk:
    """A served agent beside an undisturbed one."""

    def __init__(self, client, planner):
        self.served = client.agent(5, sampling="gumbel", fallback=False)
        self.undisturbed = planner.agent(5, sampling="gumbel")

    def step(self):
        command = COMMANDS[self.undisturbed.state.plans % len(COMMANDS)]
        np.testing.assert_array_equal(
            self.served.plan(command).qpos, self.undisturbed.plan(command).qpos
        )
        for agent in (self.served, self.undisturbed):
            agent.advance(16)


def living(service, event, field="pid", **fields):
    pids = (found[field] for found in service.events(event, **fields))
    return [pid for pid in pids if psutil.pid_exists(pid) and not is_gone(psutil.Process(pid))]


@pytest.fixture(scope="module")
def survivor():
    """A walk that the first service begins and the second continues."""
    return []


@pytest.fixture(scope="class")
def first_service(tmp_path_factory, redis):
    sessions = {"max_actors": 2, "spare_actors": 2, "busy_plan_seconds": 60}
    folder = tmp_path_factory.mktemp("faults")
    with Service(folder, "--redis-url", redis.url, port=free_port(), sessions=sessions) as running:
        yield running


class TestOneOfEach:
    @pytest.fixture
    def service(self, first_service):
        return first_service

    @pytest.fixture
    def walk(self, service, starter):
        eventually(lambda: service.http.get("/readyz").json()["status"] == "ok")
        # The client gives up, and the test fails, if recovery takes longer than is promised.
        with Client(service.url, timeout=RECOVERY_SECONDS, patience=RECOVERY_SECONDS) as client:
            walk = Walk(client, starter)
            walk.step()
            yield walk
            walk.served.close()

    def test_a_stream_walks_on_from_the_graph_while_pose_is_replaced(self, service, walk):
        walk.step()
        with walk.served.client.agent() as agent, agent.stream() as stream:
            stream.steer(Command("walk_zombie", move=(0, 1)))
            frames = iter(stream)
            played = list(itertools.islice(frames, 45))
            os.kill(*living(service, "stage_ready", stage="pose"), signal.SIGKILL)
            for wanted in (True, False):
                deadline = time.monotonic() + 2 * RECOVERY_SECONDS
                while agent.chunk.fallback != wanted:
                    assert time.monotonic() < deadline
                    played.append(next(frames))
            played += itertools.islice(frames, 30)
        numbers = np.array([frame.number for frame in played[30:]])
        assert (np.diff(numbers) == 1).all(), "the buffer ran out"
        steps = np.diff([frame.qpos[:2] for frame in played[30:]], axis=0) * 30
        assert steps[:, 0].mean() > 0.25 and np.hypot(*steps.T).max() < 2.5
        eventually(lambda: service.metrics()["fallbacks_total"] > 0)
        walk.step()

    @pytest.mark.parametrize(
        "victim",
        [
            {"event": "actor_ready", "field": "actor_pid"},
            *({"event": "stage_ready", "stage": stage} for stage in ("root", "pose", "vq")),
            {"event": "directory_ready"},
        ],
        ids=lambda victim: victim.get("stage", victim["event"].split("_")[0]),
    )
    def test_a_killed_part_is_replaced(self, service, walk, victim):
        for pid in eventually(lambda: living(service, **victim)):
            os.kill(pid, signal.SIGKILL)
        walk.step()
        walk.step()

    def test_a_job_that_kills_the_workshop_is_not_sent_again(self, service):
        def workshop():
            return next(p for p in service.processes() if "ray::Workshop" in " ".join(p.cmdline()))

        def export():
            standing = np.array([0, 0, 0.8, 1, *[0] * 32], "<f4").tobytes()
            return service.http.post("/v1/export?format=csv", content=standing).status_code

        assert export() == 200
        victim, far = workshop(), [{"seconds": 30, "position": [0, 20]}]
        worked = victim.cpu_times().user
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(service.http.post, "/v1/inbetween", json=far)
            eventually(lambda: victim.cpu_times().user > worked + 0.1)
            victim.kill()
        assert answer.result().status_code == 503
        assert export() == 200

    def test_a_stream_resumes_when_the_ingress_is_killed(self, service, walk):
        async def stream_through_the_fault():
            async with AsyncClient(service.url, patience=RECOVERY_SECONDS) as client:
                agent = await client.resume(walk.served.credentials)
                async with agent.stream() as stream:
                    os.kill(*living(service, "ingress_ready"), signal.SIGKILL)
                    stream.steer(COMMANDS[3])
                    async with asyncio.timeout(RECOVERY_SECONDS):
                        while agent.playhead.plan.command != COMMANDS[3]:  # noqa: ASYNC110
                            await asyncio.sleep(0.05)
                    assert stream.reconnects
                return agent.playhead.plan

        plan = asyncio.run(stream_through_the_fault())
        walk.undisturbed.advance(plan.start - walk.undisturbed.playhead.frame)
        np.testing.assert_allclose(plan.qpos, walk.undisturbed.plan(COMMANDS[3]).qpos, atol=1e-6)
        walk.served = walk.served.client.resume(walk.served.credentials)
        walk.step()

    def test_a_stalled_stage_fails_readiness(self, service, walk):
        (pid,) = living(service, "stage_ready", stage="pose")
        os.kill(pid, signal.SIGSTOP)
        try:
            eventually(lambda: service.http.get("/readyz").status_code == 503)
            health = service.http.get("/healthz")
        finally:
            os.kill(pid, signal.SIGCONT)
        assert (health.status_code, health.json()["stages"]["pose"]) == (200, "no answer")
        walk.step()

    def test_live_sessions_outlast_redis(self, service, walk, redis):
        redis.kill()
        try:
            walk.step()
            assert not walk.served.chunk.stored
            eventually(lambda: service.http.get("/healthz").json()["status"] == "degraded")
            assert service.http.get("/readyz").status_code == 200
            newcomer = service.http.post("/v1/sessions")
            assert (newcomer.status_code, newcomer.headers["Retry-After"]) == (503, "1")
            walk.step()
        finally:
            redis.start()
        eventually(lambda: walk.served.client.resume(walk.served.credentials).chunk.stored, 15)
        for pid in living(service, "actor_ready", "actor_pid"):  # only Redis knows it now
            os.kill(pid, signal.SIGKILL)
        walk.step()

    def test_a_session_is_left_for_the_next_service(self, service, starter, survivor):
        with Client(service.url) as client:
            survivor.append(Walk(client, starter))
            survivor[0].step()
        assert survivor[0].served.chunk.stored


@pytest.fixture(scope="class")
def second_service(tmp_path_factory, redis):
    with Service(
        tmp_path_factory.mktemp("restart"),
        redis_url=redis.url,
        api_key=API_KEY,
        ingress={"replicas": 2},
        sessions={"max_active": 3, "max_actors": 2, "idle_seconds": 4, "busy_plan_seconds": 60},
        limits={"commands_per_second": 3},
    ) as running:
        yield running


class TestAfterARestartWithTightLimits:
    @pytest.fixture
    def service(self, second_service):
        return second_service

    @pytest.fixture
    def client(self, service):
        with Client(service.url, api_key=API_KEY) as client:
            yield client

    def test_sessions_resume_from_redis(self, client, survivor):
        if not survivor:
            pytest.skip("continues a session of TestOneOfEach")
        (walk,) = survivor
        walk.served = client.resume(walk.served.credentials)
        walk.step()
        walk.served.close()

    def test_the_api_key_is_needed(self, service):
        for key in (None, "the-wrong-key-for-tests"):
            with Client(service.url, api_key=key) as client:
                for attempt in (client.agent, client.styles, client.model):
                    with pytest.raises(ServiceError, match="API key"):
                        attempt()

    def test_a_newcomer_waits_until_a_session_falls_asleep(self, service, client, starter):
        eventually(lambda: service.metrics()["actors"] == 2)
        walks = [Walk(client, starter) for _ in range(3)]
        for walk in walks:
            walk.step()
        refused = service.http.post("/v1/sessions", headers={"X-API-Key": API_KEY})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "3")
        assert service.metrics()["actors"] == 2

        with client.agent() as newcomer:  # it retries by itself
            newcomer.plan(COMMANDS[0])
        eventually(lambda: service.metrics()["active_sessions"] == 0)
        for walk in walks:
            walk.step()
            walk.served.close()

    def test_the_command_rate_is_limited(self, service, client):
        with client.agent() as agent:
            url = f"/v1/sessions/{agent.credentials.id}/plan"
            headers = {"Authorization": f"Bearer {agent.credentials.token}"}
            responses = (service.http.post(url, headers=headers, json={}) for _ in range(200))
            refused = next(response for response in responses if response.is_error)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")

    def test_a_room_reaches_across_ingress_replicas(self, service, client):
        def first_visitor():
            with dial(service, bob, "room") as watch:  # each connection goes to either replica
                return heard(watch)["type"] == "room" and heard(watch)["name"]

        with (
            client.agent() as ann,
            client.agent() as bob,
            visiting(service, ann, "Ann", "ours"),
            visiting(service, bob, "Bob", "ours"),
        ):
            time.sleep(1.2)  # for the relay
            assert [eventually(first_visitor) for _ in range(6)] == ["Ann"] * 6

    def test_metrics_add_up_across_ingress_replicas(self, service, client):
        assert len(living(service, "ingress_ready")) == 2
        time.sleep(1.5)  # for what earlier tests did to be reported
        before = service.metrics()
        for _ in range(12):  # each new connection goes to either replica
            with Client(service.url, api_key=API_KEY) as fresh, fresh.agent() as agent:
                agent.plan(COMMANDS[0])
        eventually(lambda: service.metrics()["plans_total"] == before["plans_total"] + 12)
        name = "batch_size_count:pose"
        for _ in range(4):
            text = httpx.get(f"{service.url}/metrics", trust_env=False).text
            assert f"motionserve_plans_total {before['plans_total'] + 12}" in text
        assert service.metrics()[name] == before[name] + 12

    def test_a_connection_that_never_finishes_its_request_is_dropped(self, service):
        with socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), 60) as silent:
            silent.sendall(b"GET / HT")
            assert service.http.get("/healthz").is_success
            assert silent.recv(1) == b""
