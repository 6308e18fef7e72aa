"""The overlays on a real Kubernetes API server, with KubeRay's definition and pod security.

No controller or kubelet runs, so nothing starts. The pods that the operator would make are created
here from their templates.
"""

import contextlib
import copy
import json
import secrets
import subprocess
import time

import httpx
import pytest

from support import REPOSITORY, manifests, program, shared
from support.service import eventually, free_port

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def running(folder, name, **options):
    flags = (f"--{flag.replace('_', '-')}={value}" for flag, value in options.items())
    with (
        (folder / f"{name}.log").open("w") as log,
        subprocess.Popen([program(name), *flags], stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Runs the command against a server on loopback, with `items` on its standard input."""
    definition, folder = (
        shared("data/kuberay/ray.io_rayservices.yaml"),
        tmp_path_factory.mktemp("k8s"),
    )
    etcd, peer, port, token = (
        f"http://127.0.0.1:{free_port()}",
        free_port(),
        free_port(),
        secrets.token_hex(),
    )
    url, key = f"https://127.0.0.1:{port}", folder / "accounts.key"
    subprocess.run(
        [program("openssl"), "ecparam", "-name", "prime256v1", "-genkey", "-out", key], check=True
    )
    (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    (folder / "config").touch()
    command = [program("kubectl"), f"--kubeconfig={folder / 'config'}", f"--cache-dir={folder}"]
    command += [
        f"--server={url}",
        f"--token={token}",
        f"--certificate-authority={folder / 'apiserver.crt'}",
    ]

    def run(*arguments, items=()):
        text = "\n".join(map(json.dumps, items))  # a List would be validated by kubectl alone
        return subprocess.run(
            [*command, *arguments], input=text, capture_output=True, text=True, timeout=120
        )

    def is_ready():
        time.sleep(0.3)
        assert server.poll() is None, (folder / "kube-apiserver.log").read_text()
        with contextlib.suppress(httpx.TransportError):
            options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False}
            return httpx.get(f"{url}/readyz", verify=False, **options).is_success

    with (
        running(
            folder,
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=f"http://127.0.0.1:{peer}",
            unsafe_no_fsync="true",
        ),
        running(
            folder,
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=folder,
            token_auth_file=folder / "tokens.csv",
            service_cluster_ip_range="10.0.0.0/24",
            service_account_issuer=url,
            service_account_key_file=key,
            service_account_signing_key_file=key,
            disable_admission_plugins="ServiceAccount",  # a controller would make the default one
        ) as server,
    ):
        eventually(is_ready, 120)
        for arguments in (
            ("create", "-f", definition),
            ("apply", "-f", REPOSITORY / "k8s/base/namespace.yaml"),
        ):
            assert (result := run(*arguments)).returncode == 0, result.stderr
        eventually(lambda: run("get", "rayservices").returncode == 0)
        yield run


def pods(overlay):
    autoscaler = manifests.ray_service(overlay)["spec"]["rayClusterConfig"]["autoscalerOptions"]
    sidecar = {name: autoscaler[name] for name in ("securityContext", "resources", "volumeMounts")}
    sets = {name: item["spec"] for name, item in manifests.of_kind(overlay, "StatefulSet").items()}
    for name, owner in (manifests.ray_groups(overlay) | sets).items():
        spec = copy.deepcopy(owner["template"]["spec"])
        if name == "head":
            spec["containers"].append(sidecar | {"name": "autoscaler", "image": "motionserve:cpu"})
        for claim in owner.get("volumeClaimTemplates", []):
            spec["volumes"] = [claim["metadata"] | {"persistentVolumeClaim": {"claimName": name}}]
        metadata = {"name": name, "namespace": "motionserve"}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("overlay", manifests.OVERLAYS)
def test_it_is_applied_and_its_pods_are_admitted_without_a_warning(kubectl, overlay):
    items = [item for item in manifests.render(overlay) if item["kind"] != "HTTPRoute"]
    for result in (
        kubectl("apply", "--validate=strict", "-f-", items=items),
        kubectl("create", "--dry-run=server", "-f-", items=[*pods(overlay)]),
    ):
        assert (result.returncode, result.stderr) == (0, "")


def test_the_server_refuses_a_misspelt_field_and_a_pod_that_is_not_restricted(kubectl):
    service, pod = copy.deepcopy(manifests.ray_service("cpu")), next(pods("cpu"))
    service["spec"]["rayClusterConfig"]["workerGroupSpecs"][0]["maxReplica"] = 3
    del pod["spec"]["initContainers"][0]["securityContext"]
    refused = kubectl("apply", "--dry-run=server", "-f-", items=[service, pod]).stderr
    assert "strict decoding error" in refused and 'violates PodSecurity "restricted' in refused
