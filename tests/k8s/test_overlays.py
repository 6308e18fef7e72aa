"""What is particular to one overlay or component."""

import os
import re
import subprocess

from support import REPOSITORY, manifests

MANUAL = (REPOSITORY / "docs/kubernetes.md").read_text("utf-8")


def amount(quantity):
    """In CPUs or GiB."""
    number, unit = re.fullmatch(r"(\d+)(\D*)", quantity).groups()
    return int(number) * {"": 1, "m": 1e-3, "Mi": 2**-10, "Gi": 1}[unit]


def test_the_starter_asks_for_what_the_manual_says():
    cluster = manifests.ray_service("cpu")["spec"]["rayClusterConfig"]
    owners = [
        g for g in manifests.ray_groups("cpu").values() for _ in range(g.get("minReplicas", 1))
    ]
    owners += [item["spec"] for item in manifests.of_kind("cpu", "StatefulSet").values()]
    containers = [*map(manifests.main_container, owners), cluster["autoscalerOptions"]]
    cpus, memory = (
        [amount(each["resources"]["requests"][name]) for each in containers]
        for name in ("cpu", "memory")
    )
    assert f"{sum(cpus):g} CPUs and {sum(memory):g} GiB" in MANUAL
    assert max(cpus) <= 1


def test_the_manuals_overlay_gives_each_group_its_own_image():
    own = re.search(r"```yaml\nresources:.*?\n(images:.*?)```", MANUAL, re.S)[1]
    (service,) = (item for item in manifests.render("gpu+g1", own) if item["kind"] == "RayService")
    cpu, gpu = (
        g["template"]["spec"] for g in service["spec"]["rayClusterConfig"]["workerGroupSpecs"]
    )
    images = {c["image"] for pod in (cpu, gpu) for c in pod["initContainers"] + cpu["containers"]}
    assert images == {"registry.example.com/motionserve:v1"}
    assert gpu["containers"][0]["image"] == "registry.example.com/motionserve-cuda:v1"


def test_the_route_publishes_what_the_ingress_does():
    (rule,) = manifests.of_kind("cpu", "Ingress")["motionserve"]["spec"]["rules"]
    (route,) = manifests.of_kind("gpu+g1+gateway+gke", "HTTPRoute")["motionserve"]["spec"]["rules"]
    paths = [(m["path"]["value"], m["path"]["type"] == "PathPrefix") for m in route["matches"]]
    assert paths == [(each["path"], each["pathType"] == "Prefix") for each in rule["http"]["paths"]]


def test_a_failed_download_is_tried_again_in_the_same_pod_with_the_token(tmp_path):
    pull = manifests.ray_groups("cpu+g1+aws")["cpu"]["template"]["spec"]["initContainers"][-1]
    fails_twice = '#!/bin/sh\necho "$HF_TOKEN $*" >> calls\n[ "$(wc -l < calls)" = 3 ]\n'
    (tmp_path / "motionserve").write_text(fails_twice)
    (tmp_path / "motionserve").chmod(0o700)
    env = manifests.environment("cpu+g1+aws", pull, {"hf-token": "ours"})
    env |= {"PATH": f"{tmp_path}:{os.defpath}", "RETRY_SECONDS": "0"}
    for more in ({"JOB_NAME": "redis-cleanup"}, {}):
        subprocess.run(
            pull["command"] + pull["args"], cwd=tmp_path, env=env | more, check=True, timeout=60
        )
        assert (tmp_path / "calls").exists() == (not more)
    assert (tmp_path / "calls").read_text() == "ours model pull g1\n" * 3
