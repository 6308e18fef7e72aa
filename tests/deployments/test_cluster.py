"""Joining a cluster of two nodes, of which only the second has a GPU and an accelerator."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import yaml

from motionserve.client import Client
from motionserve.deployments import build
from motionserve.motion import InputError
from motionserve.planner import Command
from support import behind_proxy, cli
from support.behind_proxy import API_KEY, SECONDS
from support.ray_cluster import SERVE, START_SECONDS, RayCluster
from support.redis_server import redis_server
from support.service import Service, eventually, free_port

SETTINGS = {
    "api_key": API_KEY,
    "trusted_proxies": ["127.0.0.1"],
    "sessions": {"max_actors": 1, "actor_cpus": 0.1, "busy_plan_seconds": 60}
    | behind_proxy.SMALL_STORE,
}
PROMPTLY = {"max_replicas": 2, "upscale_seconds": 1, "downscale_seconds": 2}
STAGES = {
    "root": {"autoscaling": PROMPTLY | {"target_requests": 20}},
    "pose": {
        "cpus": 0,  # so that nothing but the two resources keeps it off the head
        "gpus": 0.5,
        "resources": {"accelerator": 1},
        "batch_wait_seconds": 0.1,  # so that requests wait here, as they do for a large model
        "autoscaling": PROMPTLY | {"target_requests": 0.5},  # an actor sends a batch at a time
    },
    "vq": {"replicas": 1, "precision": "int8", "threads": 1},
}


@pytest.fixture(scope="module")
def cluster():
    with RayCluster() as running:
        # The proxy would believe any X-Forwarded-For from loopback, whatever we trust.
        running.start_nodes(
            {
                "head": {"num_cpus": 2},
                "second": {"num_cpus": 0, "num_gpus": 1, "resources": {"accelerator": 2}},
            },
            env={"FORWARDED_ALLOW_IPS": ""},
        )
        running.orphans = set()
        yield running
        eventually(lambda: not running.orphans & set(running.homes_of("SessionActor")))


@pytest.fixture(scope="class")
def redis_url():
    with redis_server() as server:
        yield server.url


@pytest.mark.ray
@pytest.mark.slow
class TestServeWithAnAddress:
    @pytest.fixture(scope="class")
    @staticmethod
    def joined(cluster, redis_url, tmp_path_factory):
        flags = ["--address", cluster.address, "--redis-url", redis_url, "--port", free_port()]
        folder = tmp_path_factory.mktemp("joined")
        with Service(folder, *flags, env=cluster.env, **SETTINGS, **STAGES) as service:
            yield service
        assert "Traceback" not in service.log()
        cluster.orphans = set(cluster.homes_of("SessionActor"))  # they end themselves, a bit later
        for part in ("Root", "Pose", "Vq", "ServeController", "ProxyActor"):
            eventually(lambda part=part: not cluster.homes_of(part))

    def test_each_stage_runs_where_and_how_it_is_told(self, cluster, joined):
        assert set(cluster.homes_of("Pose").values()) == {"second"}
        for part in ("Root", "Vq", "Ingress", "SessionActor"):
            assert list(cluster.homes_of(part).values()) == ["head"]
        with Client(joined.url, api_key=API_KEY) as client:
            stages = eventually(lambda: all((s := client.model()["stages"]).values()) and s)
        assert [how["precision"] for how in stages.values()] == ["float32", "float32", "int8"]

    def test_pose_scales_with_its_load_and_the_others_stay(self, cluster, joined):
        eventually(lambda: len(cluster.homes_of("Pose")) == 1, SECONDS)
        others = cluster.homes_of("Root"), cluster.homes_of("Vq")
        started = len(joined.events("stage_ready", stage="pose"))
        enough = threading.Event()

        def keep_planning(seed):
            client = Client(joined.url, api_key=API_KEY, patience=SECONDS)
            with client, client.agent(seed) as agent:
                while not enough.is_set():
                    agent.plan(Command(move=(0, 1)))

        with ThreadPoolExecutor(12) as users:
            planning = [users.submit(keep_planning, seed) for seed in range(12)]
            try:
                eventually(
                    lambda: len(joined.events("stage_ready", stage="pose")) > started, START_SECONDS
                )
                assert list(cluster.homes_of("Pose").values()) == ["second", "second"]
            finally:
                enough.set()
        assert [user.exception() for user in planning] == [None] * 12
        eventually(lambda: len(cluster.homes_of("Pose")) == 1, SECONDS)
        assert (cluster.homes_of("Root"), cluster.homes_of("Vq")) == others

    def test_the_actor_serves_on_through_the_directorys_death(self, cluster, joined):
        actor = cluster.homes_of("SessionActor")
        with (
            Client(joined.url, api_key=API_KEY, patience=SECONDS) as client,
            client.agent() as agent,
        ):
            agent.advance(1)
            os.kill(*cluster.homes_of("Directory"), signal.SIGKILL)
            assert agent.plan(Command(move=(0, 1))).start == 1
        eventually(lambda: joined.metrics().get("actors"), SECONDS)
        assert cluster.homes_of("SessionActor") == actor

    def test_the_stream_passes_the_python_proxy(self, joined):
        behind_proxy.check_stream(joined.url)

    def test_limits_follow_the_client_through_the_python_proxy(self, joined):
        behind_proxy.check_clients_are_told_apart(joined.url)
        behind_proxy.check_a_stranger_is_not_believed(joined.url)

    def test_nothing_listens_beyond_loopback(self, cluster, joined):
        pids = {process.pid for process in cluster.processes()}
        listening = (c for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN)
        hosts = {c.laddr.ip.removeprefix("::ffff:") for c in listening if c.pid in pids}
        assert hosts == {"127.0.0.1"}

    def test_another_port_is_refused_and_the_service_is_left_alone(
        self, cluster, joined, redis_url
    ):
        flags = ["--address", cluster.address, "--redis-url", redis_url, "--port", free_port()]
        message = cli.refuses("serve", *flags, env=os.environ | cluster.env)
        assert f"--port {joined.http.base_url.port}" in message
        eventually(lambda: behind_proxy.is_ready(joined.url))


@pytest.mark.ray
@pytest.mark.slow
class TestServeRun:
    def test_it_serves_with_rays_own_defaults(self, cluster, redis_url, tmp_path):
        config, port = tmp_path / "settings.yaml", free_port()
        config.write_text(yaml.safe_dump(SETTINGS))
        url, where = f"http://127.0.0.1:{port}", f"--address={cluster.address}"
        listener = ["--http-host=127.0.0.1", f"--http-port={port}", "--proxy-location=HeadOnly"]
        start = cluster.start("start", [*SERVE, "start", where, *listener])
        assert start.wait(START_SECONDS) == 0, cluster.log("start")
        arguments = ["motionserve.deployments:build", f"config={config}", f"redis_url={redis_url}"]
        run = cluster.start("run", [*SERVE, "run", where, *arguments])

        def is_ready():
            assert run.poll() is None, cluster.log("run")
            return behind_proxy.is_ready(url)

        eventually(is_ready, START_SECONDS)
        behind_proxy.check_rest(url)
        behind_proxy.check_stream(url)


@pytest.mark.parametrize("name", ["host", "port", "address"])
def test_the_builder_refuses_what_ray_serve_would_ignore(name):
    with pytest.raises(InputError, match=f"Ray Serve chooses the {name}"):
        build({name: "8080"})


def test_an_address_where_nothing_listens_is_refused_at_once(redis_url):
    address = f"127.0.0.1:{free_port()}"
    message = cli.refuses("serve", "--address", address, "--redis-url", redis_url)
    assert f"Cannot join the Ray cluster at {address}: Connection refused" in message
