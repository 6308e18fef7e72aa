import re
import tomllib

import kubernetes_validate
import pytest

from motionserve.deployments.settings import load_settings
from motionserve.inference.architecture import STAGES
from support import REPOSITORY
from support.manifests import (
    OVERLAYS,
    environment,
    first_nodes,
    main_container,
    of_kind,
    ray_groups,
    ray_service,
    render,
    scrape_target,
    serve_config,
)

OLDEST_KUBERNETES = "1.31"

pytestmark = pytest.mark.parametrize("overlay", OVERLAYS)


def pod_templates(overlay):
    stateful_sets = (item["spec"] for item in of_kind(overlay, "StatefulSet").values())
    return [owner["template"] for owner in [*ray_groups(overlay).values(), *stateful_sets]]


def containers(template):
    return template["spec"].get("initContainers", []) + template["spec"]["containers"]


def selects(selector, template):
    return selector["matchLabels"].items() <= template["metadata"]["labels"].items()


@pytest.fixture
def settings(overlay, monkeypatch):
    worker = main_container(ray_groups(overlay)["cpu"])
    for name, value in environment(overlay, worker, {"redis-password": "abc123"}).items():
        monkeypatch.setenv(name, value)
    return load_settings(serve_config(overlay)["applications"][0]["args"])


def test_they_fit_the_oldest_kubernetes_schemas(overlay):
    built_in = [item for item in render(overlay) if item["kind"] not in ("RayService", "HTTPRoute")]
    pods = [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in pod_templates(overlay)]
    for item in built_in + pods:
        kubernetes_validate.validate(item, OLDEST_KUBERNETES, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError, match="enableServiceLink"):
        misspelt = pods[0] | {"spec": pods[0]["spec"] | {"enableServiceLink": False}}
        kubernetes_validate.validate(misspelt, OLDEST_KUBERNETES, strict=True)


def test_ray_is_the_version_that_the_image_has(overlay):
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    version = ray_service(overlay)["spec"]["rayClusterConfig"]["rayVersion"]
    assert f"ray[serve]=={version}" in project["dependencies"]


def test_every_pod_meets_the_restricted_standard(overlay):
    autoscaler = ray_service(overlay)["spec"]["rayClusterConfig"]["autoscalerOptions"]
    for template in pod_templates(overlay):
        pod = template["spec"]
        assert pod["securityContext"]["runAsNonRoot"] and pod["securityContext"]["runAsUser"]
        assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        for container in [*containers(template), autoscaler]:
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }
        assert {"livenessProbe", "readinessProbe"} <= pod["containers"][0].keys()


def test_every_ray_pod_is_set_up_alike(overlay, settings):
    groups = ray_groups(overlay).values()
    variables = main_container(ray_groups(overlay)["head"])["env"]
    assert {"name": "RAY_USAGE_STATS_ENABLED", "value": "0"} in variables
    assert {"name": "RAY_USAGE_STATS_REPORT_URL", "value": "disabled"} in variables
    for group in groups:
        _, *pulls, ray = containers(group["template"])
        assert group["template"]["spec"]["enableServiceLinks"] is False
        assert ray["env"] == variables and ray["envFrom"]
        assert len(pulls) == ("g1" in overlay) == (settings.model == "g1")
        assert all(pull["volumeMounts"] == ray["volumeMounts"] for pull in pulls)
        assert "httpGet" in ray["livenessProbe"] and "httpGet" in ray["readinessProbe"]


def test_the_public_host_and_the_documented_scrape_are_allowed(overlay, settings):
    hosts = [
        r["host"] for each in of_kind(overlay, "Ingress").values() for r in each["spec"]["rules"]
    ]
    hosts += [
        h for each in of_kind(overlay, "HTTPRoute").values() for h in each["spec"]["hostnames"]
    ]
    (host,) = hosts
    assert {host, scrape_target().removesuffix(":8000")} <= set(settings.allowed_hosts)
    assert not any("*" in host for host in settings.allowed_hosts)


def test_no_secret_is_written_down(overlay):
    assert not of_kind(overlay, "Secret")
    assert not {"api_key", "admin_key", "redis_url"} & set(
        serve_config(overlay)["applications"][0]["args"]
    )
    for template in pod_templates(overlay):
        for variable in template["spec"]["containers"][0]["env"]:
            if re.search("PASSWORD|KEY|AUTH", variable["name"]):
                assert "secretKeyRef" in variable["valueFrom"]


def test_one_policy_closes_each_pod_and_one_pod_stands_behind_each_service(overlay):
    policies = [item["spec"] for item in of_kind(overlay, "NetworkPolicy").values()]
    for template in pod_templates(overlay):
        (policy,) = (policy for policy in policies if selects(policy["podSelector"], template))
        assert policy["policyTypes"] == ["Ingress", "Egress"]
        assert all(rule["from"] for rule in policy["ingress"])
        outward = (rule for rule in policy.get("egress", []) if "to" not in rule)
        assert 80 not in {port["port"] for rule in outward for port in rule["ports"]}
    for name, service in of_kind(overlay, "Service").items():
        behind = [
            owner
            for owner, item in of_kind(overlay, "StatefulSet").items()
            if selects({"matchLabels": service["spec"]["selector"]}, item["spec"]["template"])
        ]
        assert behind == [name]


def test_the_first_replicas_fit_the_first_pods_and_stay_off_the_head(overlay, settings):
    nodes = first_nodes(overlay)
    assert nodes["head-0"] == {"num_cpus": 0, "num_gpus": 0}
    ingress, sessions = settings.ingress, settings.sessions
    wanted = [(settings.stage(name).cpus, settings.gpus(name)) for name in STAGES]
    wanted += [(ingress.cpus, 0)] * (ingress.replicas + 1)  # the directory reserves as much
    wanted += [(sessions.actor_cpus, 0)] * sessions.spare_actors
    for cpus, gpus in sorted(wanted, reverse=True):
        assert cpus + gpus > 0
        node = next(n for n in nodes.values() if n["num_cpus"] >= cpus and n["num_gpus"] >= gpus)
        node["num_cpus"] -= cpus
        node["num_gpus"] -= gpus
    devices = {settings.runtime(name).device for name in STAGES}
    assert devices == {"cuda" if "gpu" in overlay else "cpu"}
    assert ("gpu" in ray_groups(overlay)) == ("gpu" in overlay)
