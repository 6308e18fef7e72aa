"""Parts of the service are killed by process id. Its sessions go on as if nothing had happened."""

import asyncio
import itertools
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil
import pytest

from motionserve.benchmarks.load.processes import PARTS
from motionserve.benchmarks.load.run import LoadTest
from motionserve.benchmarks.load.scenario import Scenario, Stage
from motionserve.client import AsyncClient, Client
from motionserve.planner import Command
from support.redis_server import redis_server
from support.rooms import dial, heard, visiting
from support.service import WITHOUT_RAY, Service, eventually, free_port, is_gone

pytestmark = [pytest.mark.ray, pytest.mark.slow]

RECOVERY_SECONDS, USERS = 15, 50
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


class Crowd:
    """Many served agents that plan at the same time, beside undisturbed ones."""

    def __init__(self, client, planner):
        self.served = [client.agent(n, sampling="gumbel", fallback=False) for n in range(USERS)]
        self._planner = planner
        self._undisturbed = [planner.agent(n, sampling="gumbel") for n in range(USERS)]

    def step(self, kill=()):
        """The processes in `kill` are killed once the first plan has come, and others are due."""

        def plan(agent, command):
            qpos = agent.plan(command).qpos
            answered.set()
            agent.advance(16)
            return qpos

        answered, step = threading.Event(), self._undisturbed[0].plans
        commands = [COMMANDS[(step + n) % len(COMMANDS)] for n in range(USERS)]
        expected = self._planner.plan_many(self._undisturbed, commands)
        with ThreadPoolExecutor(USERS // 2) as users:
            served = users.map(plan, self.served, commands)
            answered.wait(RECOVERY_SECONDS)
            for pid in kill:
                os.kill(pid, signal.SIGKILL)
            for qpos, local, agent in zip(served, expected, self._undisturbed, strict=True):
                np.testing.assert_array_equal(qpos, local.qpos)
                agent.advance(16)


def living(service, event, field="pid", **fields):
    pids = (found[field] for found in service.events(event, **fields))
    return [pid for pid in pids if psutil.pid_exists(pid) and not is_gone(psutil.Process(pid))]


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

    @pytest.fixture(scope="class")
    @staticmethod
    def crowd(first_service, starter):
        with Client(
            first_service.url, timeout=RECOVERY_SECONDS, patience=RECOVERY_SECONDS
        ) as client:
            yield Crowd(client, starter)

    def test_a_load_test_tells_the_parts_apart(self, service):
        scenario = Scenario(stages=[Stage(users=2, seconds=4)], idle=2)
        report = LoadTest(service.url, scenario, server_pid=service.process.pid).run()
        total, parts = report["total"], report["server"]
        assert report["model"] == service.http.get("/v1/model").json()["name"]
        assert total["idle"] == 2 and total["plans_due"] >= total["commands"] >= 2
        assert report["refusals"] == report["failures"] == {}
        assert set(PARTS) - {"redis", "proxy"} <= set(parts)
        assert all(parts[name]["memory_mb"] > 10 for name in ("ingress", "actors", "pose"))
        assert parts["total"]["cpu_ms_per_plan"] > parts["pose"]["cpu_ms_per_plan"] > 0
        assert report["stages"][0]["cpu_over_lone_plan"] > 1
        assert {"memory_mb", "stored_sessions", "actors"} <= set(report["samples"][0])
        answered = round(4 * total["plans_per_second"])
        eventually(lambda: service.metrics()["plans_total"] >= answered > 0)
        eventually(lambda: service.metrics()["stored_sessions"] == 0)

    def test_a_stream_walks_on_from_the_graph_while_pose_is_replaced(self, service, walk):
        walk.step()
        with walk.served.client.agent() as agent, agent.stream() as stream:
            stream.steer(Command(move=(0, 1)))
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
            {"event": "ingress_ready"},
        ],
        ids=lambda victim: victim.get("stage", victim["event"].split("_")[0]),
    )
    def test_a_killed_part_is_replaced(self, service, crowd, victim):
        crowd.step(kill=eventually(lambda: living(service, **victim)))

    def test_sessions_go_on_without_the_directory_and_the_next_adopts_them(self, service, crowd):
        eventually(lambda: service.metrics()["actors"] == 2)
        crowd.step()  # so that the ingress knows where each is
        (pid,), actors = (
            living(service, "directory_ready"),
            living(service, "actor_ready", "actor_pid"),
        )
        os.kill(pid, signal.SIGSTOP)
        try:
            crowd.step()
        finally:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: service.metrics().get("active_sessions", 0) >= USERS)
        assert living(service, "actor_ready", "actor_pid") == actors

    def test_a_job_that_kills_the_job_worker_is_not_sent_again(self, service):
        def job_worker():
            return next(p for p in service.processes() if "ray::JobWorker" in " ".join(p.cmdline()))

        def export():
            standing = np.array([0, 0, 0.8, 1, *[0] * 32], "<f4").tobytes()
            return service.http.post("/v1/export?format=csv", content=standing).status_code

        assert export() == 200
        victim, far = job_worker(), [{"seconds": 30, "position": [0, 20]}]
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


class TestAfterARestartWithTwoIngresses:
    @pytest.fixture(scope="class")
    @staticmethod
    def earlier_walk(tmp_path_factory, redis, starter):
        """A walk that was begun on a service which has since stopped."""
        folder = tmp_path_factory.mktemp("earlier")
        with (
            Service(folder, command=WITHOUT_RAY, redis_url=redis.url) as earlier,
            Client(earlier.url) as client,
        ):
            walk = Walk(client, starter)
            walk.step()
        return walk

    @pytest.fixture(scope="class")
    @staticmethod
    def service(tmp_path_factory, redis, earlier_walk):
        with Service(
            tmp_path_factory.mktemp("restart"),
            redis_url=redis.url,
            ingress={"replicas": 2},
            sessions={"max_actors": 1, "busy_plan_seconds": 60},
        ) as running:
            yield running

    @pytest.fixture
    def client(self, service):
        with Client(service.url) as client:
            yield client

    def test_sessions_resume_from_redis(self, client, earlier_walk):
        with client.resume(earlier_walk.served.credentials) as earlier_walk.served:
            earlier_walk.step()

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
            with Client(service.url) as fresh, fresh.agent() as agent:
                agent.plan(COMMANDS[0])
        eventually(lambda: service.metrics()["plans_total"] == before["plans_total"] + 12)
        name = "batch_size_count:pose"
        for _ in range(4):
            text = httpx.get(f"{service.url}/metrics", trust_env=False).text
            assert f"motionserve_plans_total {before['plans_total'] + 12}" in text
        assert service.metrics()[name] == before[name] + 12
