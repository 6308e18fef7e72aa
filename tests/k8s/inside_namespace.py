"""Run by test_serving.py. It plays KubeRay: a Ray node for each pod of the cpu overlay, with the
pod's variables, and the Serve configuration put to the dashboard.

Only the addresses differ, which are all loopback.
"""

import copy
import struct
import time

import httpx
import psutil
import pytest
import redis

from motionserve.client.protocol.messages import MAX_MESSAGE_BYTES
from support import behind_proxy, manifests
from support.behind_proxy import API_KEY, SECONDS
from support.ray_cluster import START_SECONDS, RayCluster
from support.service import eventually, free_port

OVERLAY = "cpu"
SECRET = {"redis-password": "a1" * 16, "ray-redis-password": "b2" * 16, "api-key": API_KEY}
URL = "http://127.0.0.1:8000"
DASHBOARD = "http://127.0.0.1:8265/api/serve/applications/"
HAPROXY_FILES = {
    "CONFIG_FILE_LOC": "haproxy.cfg",
    "SOCKET_PATH": "admin.sock",
    "METRICS_SOCKET_PATH": "metrics.sock",
    "EXPORTER_SOCKET_PATH": "export.sock",
    "SERVER_STATE_FILE": "state",
    "SERVER_STATE_BASE": "",
}


def start_redis(cluster, name):
    """Its address."""
    container = manifests.main_container(manifests.of_kind(OVERLAY, "StatefulSet")[name]["spec"])
    variables, port = manifests.environment(OVERLAY, container, SECRET), free_port()
    (folder := cluster.home / name).mkdir()
    arguments = [manifests.expand(argument, variables) for argument in container["args"]]
    arguments[arguments.index(container["volumeMounts"][0]["mountPath"])] = folder
    cluster.start(name, [*container["command"], *arguments, "--port", str(port)])
    cluster.wait_for(name, "Ready to accept connections")
    with (
        redis.Redis("127.0.0.1", port, retry=None) as stranger,
        pytest.raises(redis.AuthenticationError),
    ):
        stranger.ping()
    return f"127.0.0.1:{port}"


def start_pods(cluster):
    head = manifests.ray_groups(OVERLAY)["head"]
    storage = manifests.ray_service(OVERLAY)["spec"]["rayClusterConfig"]["gcsFaultToleranceOptions"]
    password = SECRET[storage["redisPassword"]["valueFrom"]["secretKeyRef"]["key"]]
    variables = manifests.environment(OVERLAY, manifests.main_container(head), SECRET)
    variables |= {
        "MOTIONSERVE_REDIS_URL": variables["MOTIONSERVE_REDIS_URL"].replace(
            "redis-sessions:6379", start_redis(cluster, "redis-sessions")
        ),
        "MOTIONSERVE_TRUSTED_PROXIES": '["127.0.0.1"]',
        "RAY_REDIS_ADDRESS": start_redis(cluster, storage["redisAddress"].removesuffix(":6379")),
        "SERVE_SOCKET_REUSE_PORT_ENABLED": "1",  # the pods' proxies share one address here
        **{f"RAY_SERVE_HAPROXY_{name}": f"{cluster.home}/{f}" for name, f in HAPROXY_FILES.items()},
    }
    nodes = manifests.first_nodes(OVERLAY)
    nodes["head-0"] |= {
        "include_dashboard": True,
        "dashboard_agent_listen_port": 52365,  # the default of `ray start`
        "redis_password": password,
    }
    cluster.start_nodes(nodes, variables)


@pytest.fixture(scope="module")
def cluster(private_user_folders):
    assert [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    config = copy.deepcopy(manifests.serve_config(OVERLAY))
    config["applications"][0]["args"]["sessions"] |= behind_proxy.SMALL_STORE
    nodes = len(manifests.first_nodes(OVERLAY))
    with RayCluster() as running:
        start_pods(running)
        token = {"Authorization": f"Bearer {running.env['RAY_AUTH_TOKEN']}"}
        with httpx.Client(headers=token, timeout=START_SECONDS, trust_env=False) as operator:
            assert (answer := operator.put(DASHBOARD, json=config)).is_success, answer.text

            def is_running():
                time.sleep(0.5)  # each answer costs the controller some work
                details = operator.get(DASHBOARD).json()
                application, proxies = details["applications"]["motionserve"], details["proxies"]
                assert application["status"] != "DEPLOY_FAILED", application["message"]
                healthy = sum(proxy["status"] == "HEALTHY" for proxy in proxies.values())
                running.deployments = application["deployments"]
                return application["status"] == "RUNNING" and healthy >= nodes

            eventually(is_running, START_SECONDS)
        # A connection goes to any of the proxies, ready or not.
        eventually(lambda: all(behind_proxy.is_ready(URL) for _ in range(30)), START_SECONDS)
        yield running
        assert "Traceback" not in running.worker_logs()


def test_the_head_runs_none_of_it_and_each_worker_has_an_ingress(cluster):
    assert sorted(cluster.homes_of("Ingress").values()) == ["cpu-0", "cpu-1"]
    for part in ("Root", "Pose", "Vq", "Directory", "SessionActor"):
        assert (homes := cluster.homes_of(part)) and "head-0" not in homes.values()


def test_stages_surge_and_keep_their_own_settings(cluster):
    pose = cluster.deployments["Pose"]["deployment_config"]
    assert pose["max_surge_percent"] > 0 and pose["autoscaling_config"]["max_replicas"] == 16
    assert pose["ray_actor_options"]["num_cpus"] == 0.5


def test_a_job_runs_beside_its_ingress(cluster):
    with behind_proxy.http_client(URL) as http:
        standing = struct.pack("<36f", 0, 0, 0.8, 1, *[0] * 32)
        assert http.post("/v1/export?format=csv", content=standing).is_success
    assert set(cluster.homes_of("JobWorker").values()) < {"cpu-0", "cpu-1"}


def test_the_probes_are_answered_without_a_token(cluster):
    for group in manifests.ray_groups(OVERLAY).values():
        for kind in ("livenessProbe", "readinessProbe"):
            probe = manifests.main_container(group)[kind]["httpGet"]
            url = f"http://127.0.0.1:{probe['port']}{probe['path']}"
            headers = {"User-Agent": "kube-probe/1.34"}
            eventually(lambda: httpx.get(url, headers=headers, trust_env=False).is_success)  # noqa: B023


def test_rest(cluster):
    behind_proxy.check_rest(URL)
    with behind_proxy.http_client(URL) as http:
        assert http.get("/healthz").json()["sessions"]["store"] == "redis"
        eventually(lambda: "motionserve_plans_total 1.0" in http.get("/metrics").text)


def test_the_public_host_and_the_documented_scrape_pass_haproxy_and_other_hosts_do_not(cluster):
    (rule,) = manifests.of_kind(OVERLAY, "Ingress")["motionserve"]["spec"]["rules"]
    scrape = {"Host": manifests.scrape_target(), "Authorization": f"Bearer {API_KEY}"}
    with httpx.Client(base_url=URL, timeout=SECONDS, trust_env=False) as http:
        assert http.get("/", headers={"Host": rule["host"]}).is_success
        assert http.get("/metrics", headers=scrape).is_success
        assert http.get("/metrics").status_code == 401


def test_the_stream(cluster):
    behind_proxy.check_stream(URL)


def test_the_replicas_server_has_our_limits(cluster):
    with behind_proxy.open_stream(URL, behind_proxy.new_session(URL)) as stream:
        assert "Sec-WebSocket-Extensions" not in stream.response.headers
        stream.recv(SECONDS)
        stream.send(" " * (2 * MAX_MESSAGE_BYTES + 1))
        assert behind_proxy.close_code(stream) == 1009


def test_limits_follow_the_client_across_replicas(cluster):
    behind_proxy.check_clients_are_told_apart(URL)


def test_the_ingress_lets_through_every_route_but_those_for_operators(cluster):
    (rule,) = manifests.of_kind(OVERLAY, "Ingress")["motionserve"]["spec"]["rules"]

    def is_public(path):
        return any(
            path == entry["path"]
            or (entry["pathType"] == "Prefix" and path.startswith(entry["path"] + "/"))
            for entry in rule["http"]["paths"]
        )

    with behind_proxy.http_client(URL) as http:
        routes = [*http.get("/openapi.json").json()["paths"], "/openapi.json", "/-/routes"]
        for page in ("/", "/docs", "/static/main.js"):
            assert http.get(page).is_success and is_public(page)
    assert {path for path in routes if not is_public(path)} == {"/healthz", "/metrics", "/-/routes"}
