"""The Dockerfile and the compose file, as far as they can be checked without an engine."""

import json
import os
import re
import shutil
import subprocess

import pytest

from motionserve.deployments.launch.loopback import private_environment
from motionserve.deployments.settings import load_settings
from support import REPOSITORY, manifests, program

DOCKERFILE = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", " ")


def instructions(target):
    """Of a stage and those that it stands on, in order."""
    stages = re.findall(r"^FROM (\S+) AS (\w+)\n(.*?)(?=^FROM|\Z)", DOCKERFILE, re.M | re.S)
    for parent, name, body in stages:
        if name == target:
            return instructions(parent) + re.findall(r"^([A-Z]+) +(.*)$", body, re.M)
    return []


def variables(target):
    lines = (text for name, text in instructions(target) if name == "ENV")
    return dict(pair.split("=", 1) for line in lines for pair in line.split())


def compose(folder, env_file):
    shutil.copy(REPOSITORY / "compose.yaml", folder)
    (folder / ".env").write_text(env_file)
    command = [program("docker-compose"), "--profile=*", "config", "--format=json"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_ray_calls_nobody_from_the_image(target, tmp_path):
    image, private = variables(target), private_environment(tmp_path)
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_USAGE_STATS_REPORT_URL"):
        assert image[name] == private[name]
    (marker,) = tmp_path.iterdir()
    assert any(f"> {image['HOME']}/{marker.name}" in text for _, text in instructions(target))


def test_the_pods_run_the_images_user_and_can_write_where_it_does():
    for group in manifests.ray_groups("gpu").values():
        container, pod = manifests.main_container(group), group["template"]["spec"]
        target = "cuda" if "cuda" in container["image"] else "cpu"
        user = "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
        assert instructions(target)[-1] == ("USER", user)
        mounted = {mount["mountPath"] for mount in container["volumeMounts"]}
        assert mounted == {variables(target)["MOTIONSERVE_CACHE_DIR"], "/tmp"}
        (copy,) = pod["initContainers"]
        (volume,) = copy["volumeMounts"]
        assert copy["command"][-2:] == [variables(target)["NUMBA_CACHE_DIR"], volume["mountPath"]]


@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_compose_gives_the_service_valid_settings(target, tmp_path, monkeypatch):
    result = compose(tmp_path, "REDIS_PASSWORD=abc123\nMOTIONSERVE_POSE__REPLICAS=2\n")
    assert (result.returncode, result.stderr) == (0, "")
    services = json.loads(result.stdout)["services"]
    service = services[target]
    for name, value in (variables(service["build"]["target"]) | service["environment"]).items():
        monkeypatch.setenv(name, value)

    settings = load_settings()
    assert (settings.host, settings.device, settings.pose.replicas) == ("0.0.0.0", target, 2)
    assert target in settings.allowed_hosts
    assert settings.redis_url.get_secret_value() == "redis://:abc123@redis:6379/0"
    assert [(p["host_ip"], p["target"]) for p in service["ports"]] == [("127.0.0.1", settings.port)]
    assert "abc123" in services["redis"]["command"] and "ports" not in services["redis"]


def test_compose_takes_the_allowed_hosts_from_the_env_file(tmp_path):
    result = compose(tmp_path, 'REDIS_PASSWORD=a\nMOTIONSERVE_ALLOWED_HOSTS=["robots.example"]\n')
    variables = json.loads(result.stdout)["services"]["cpu"]["environment"]
    assert json.loads(variables["MOTIONSERVE_ALLOWED_HOSTS"]) == ["robots.example"]


def test_compose_lets_caddy_in_under_the_domain_and_believes_it_alone(tmp_path):
    result = compose(tmp_path, "REDIS_PASSWORD=a\nDOMAIN=robots.example\n")
    cpu, caddy = map(json.loads(result.stdout)["services"].get, ("cpu", "caddy"))
    hosts, proxies = (
        json.loads(cpu["environment"][f"MOTIONSERVE_{name}"])
        for name in ("ALLOWED_HOSTS", "TRUSTED_PROXIES")
    )
    assert caddy["environment"]["DOMAIN"] == "robots.example" in hosts
    assert proxies == [caddy["networks"]["proxy"]["ipv4_address"]]
    assert (
        caddy["environment"]["UPSTREAM"].removesuffix(":8000")
        in cpu["networks"]["proxy"]["aliases"]
    )
    assert (caddy["profiles"], list(caddy["networks"])) == (["tls"], ["proxy"])


def test_compose_has_no_default_password(tmp_path):
    result = compose(tmp_path, "")
    assert result.returncode != 0 and "REDIS_PASSWORD is missing" in result.stderr
