import copy
import functools
import re
import tomllib

import jsonschema
import kubernetes_validate
import pytest
import yaml

from motionserve.deployments.settings import load_settings
from motionserve.inference.architecture import STAGES
from support import REPOSITORY, shared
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


def closed(schema):
    """The schema, refusing the unknown fields that Kubernetes would drop."""
    if "properties" in schema:
        properties = {name: closed(field) for name, field in schema["properties"].items()}
        return schema | {"properties": properties, "additionalProperties": False}
    return schema | {"items": closed(schema["items"])} if "items" in schema else schema


@functools.cache
def ray_service_validator():
    text = shared("data/kuberay/ray.io_rayservices.yaml").read_text()
    versions = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]["versions"]
    (schema,) = (v["schema"]["openAPIV3Schema"] for v in versions if v["name"] == "v1")
    return jsonschema.Draft4Validator(closed(schema))


@pytest.mark.parametrize("version", [OLDEST_KUBERNETES, kubernetes_validate.latest_version()])
def test_they_fit_kubernetes_schemas(overlay, version):
    built_in = [item for item in render(overlay) if item["kind"] != "RayService"]
    pods = [{"apiVersion": "v1", "kind": "Pod", **pod} for pod in pod_templates(overlay)]
    for item in built_in + pods:
        kubernetes_validate.validate(item, version, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError, match="enableServiceLink"):
        misspelt = pods[0] | {"spec": pods[0]["spec"] | {"enableServiceLink": False}}
        kubernetes_validate.validate(misspelt, version, strict=True)


def test_the_ray_service_fits_kuberays_definition(overlay):
    ray_service_validator().validate(ray_service(overlay))
    misspelt = copy.deepcopy(ray_service(overlay))
    misspelt["spec"]["rayClusterConfig"]["workerGroupSpecs"][0]["maxReplica"] = 3
    assert not ray_service_validator().is_valid(misspelt)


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


def test_every_ray_pod_is_set_up_alike(overlay):
    groups = ray_groups(overlay).values()
    variables = main_container(ray_groups(overlay)["head"])["env"]
    assert {"name": "RAY_USAGE_STATS_ENABLED", "value": "0"} in variables
    assert {"name": "RAY_USAGE_STATS_REPORT_URL", "value": "disabled"} in variables
    model = serve_config(overlay)["applications"][0]["args"]["model"]
    for group in groups:
        pull, ray = containers(group["template"])
        assert group["template"]["spec"]["enableServiceLinks"] is False
        assert ray["env"] == variables
        assert pull["command"] == ["motionserve", "model", "pull", model]
        assert pull["volumeMounts"] == ray["volumeMounts"]
        assert "httpGet" in ray["livenessProbe"] and "httpGet" in ray["readinessProbe"]


def test_the_public_host_and_the_documented_scrape_are_allowed(overlay, monkeypatch):
    secret = {"redis-password": "abc123"}
    for name, value in environment(
        overlay, main_container(ray_groups(overlay)["cpu"]), secret
    ).items():
        monkeypatch.setenv(name, value)
    allowed = load_settings(serve_config(overlay)["applications"][0]["args"]).allowed_hosts
    (rule,) = of_kind(overlay, "Ingress")["motionserve"]["spec"]["rules"]
    assert {rule["host"], scrape_target().removesuffix(":8000")} <= set(allowed)
    assert not any("*" in host for host in allowed)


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


def test_the_first_replicas_fit_the_first_pods_and_stay_off_the_head(overlay):
    settings = load_settings(serve_config(overlay)["applications"][0]["args"])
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
    assert devices == {"cuda" if overlay == "gpu" else "cpu"}
    assert ("gpu" in ray_groups(overlay)) == (overlay == "gpu")
