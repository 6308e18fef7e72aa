"""The Kubernetes manifests, as kubectl renders them."""

import functools
import os
import re
import subprocess
import tempfile
from pathlib import Path

import yaml

from support import REPOSITORY, program

OVERLAYS = ("cpu", "gpu", "cpu+g1+aws", "gpu+g1+gateway+gke")
"""Each is a folder of k8s/, and the components that are added to it."""


@functools.cache
def render(overlay, own=""):
    """The objects of `overlay`, with `own` as further lines of a user's kustomization.yaml."""
    base, *components = overlay.split("+")
    with tempfile.TemporaryDirectory() as folder:
        k8s = os.path.relpath(REPOSITORY / "k8s", folder)
        parts = {
            "resources": [f"{k8s}/{base}"],
            "components": [f"{k8s}/components/{c}" for c in components],
        }
        Path(folder, "kustomization.yaml").write_text(yaml.safe_dump(parts) + own)
        command = [program("kubectl"), "kustomize", folder]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return list(yaml.load_all(result.stdout, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def of_kind(overlay, kind):
    return {item["metadata"]["name"]: item for item in render(overlay) if item["kind"] == kind}


def ray_service(overlay):
    return of_kind(overlay, "RayService")["motionserve"]


def serve_config(overlay):
    return yaml.safe_load(ray_service(overlay)["spec"]["serveConfigV2"])


def ray_groups(overlay):
    cluster = ray_service(overlay)["spec"]["rayClusterConfig"]
    workers = {group["groupName"]: group for group in cluster["workerGroupSpecs"]}
    return {"head": cluster["headGroupSpec"], **workers}


def main_container(owner):
    return owner["template"]["spec"]["containers"][0]


def first_nodes(overlay):
    """The CPUs and GPUs that KubeRay declares for each pod that is there before any scaling."""
    nodes = {}
    for name, group in ray_groups(overlay).items():
        limits = main_container(group)["resources"]["limits"]
        cpus = int(group["rayStartParams"].get("num-cpus") or limits["cpu"])
        for index in range(group.get("minReplicas", 1)):
            gpus = limits.get("nvidia.com/gpu", 0)
            nodes[f"{name}-{index}"] = {"num_cpus": cpus, "num_gpus": gpus}
    return nodes


def expand(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], text)


def environment(overlay, container, secret):
    """What the kubelet gives the container, if `secret` is the Secret's data."""
    variables = {}
    for source in container.get("envFrom", []):
        variables |= of_kind(overlay, "ConfigMap")[source["configMapRef"]["name"]]["data"]
    for entry in container["env"]:
        if "value" in entry:
            variables[entry["name"]] = expand(entry["value"], variables)
            continue
        if "fieldRef" in entry["valueFrom"]:
            continue
        if source := entry["valueFrom"].get("configMapKeyRef"):
            variables[entry["name"]] = of_kind(overlay, "ConfigMap")[source["name"]]["data"][
                source["key"]
            ]
            continue
        source = entry["valueFrom"]["secretKeyRef"]
        if source["key"] in secret or not source.get("optional"):
            variables[entry["name"]] = secret[source["key"]]
    return variables


def scrape_target():
    """The host and port that the manual has Prometheus scrape."""
    return re.search(r"targets: \[(.+)\]", (REPOSITORY / "docs/kubernetes.md").read_text("utf-8"))[
        1
    ]
