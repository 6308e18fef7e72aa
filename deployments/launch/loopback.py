"""Keeping Ray on this machine. By default it reports usage, probes cloud metadata addresses and
listens on every interface."""

import secrets
import site
from pathlib import Path
from typing import Any

from ...core import folders

LOOPBACK = "127.0.0.1"


def private_environment(home: Path) -> dict[str, str]:
    """Variables to set before Ray is imported. `home` is a new folder that only this user reads."""
    # With this file in HOME, Ray does not ask metadata addresses which cloud it is on. There is no
    # switch for that.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "RAY_TMPDIR": str(home),
        # Folders that are derived from the real HOME stay where they were.
        folders.CACHE_VARIABLE: str(folders.cache_folder().absolute()),
        folders.DATA_VARIABLE: str(folders.data_folder().absolute()),
        "PYTHONUSERBASE": site.getuserbase(),
        # On Linux too: otherwise Ray probes a public address and replaces 127.0.0.1.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # A cluster that `ray.init` did not start posts one report regardless; a bad URL stops it.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        # Other users of this machine cannot run code in the cluster.
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


def confine_replica() -> None:
    """On a loopback cluster, make the replica that is being constructed listen on loopback only.

    Ray Serve binds every replica's gRPC port to `[::]`, and has no setting for it.
    """
    import ray
    from ray.serve._private import replica

    if ray.util.get_node_ip_address() != LOOPBACK:
        return
    add_port = replica.add_port_to_grpc_server  # pyright: ignore[reportPrivateImportUsage]

    def add_loopback_port(server: Any, address: str) -> int:
        return add_port(server, address.replace("[::]", LOOPBACK))

    replica.add_port_to_grpc_server = add_loopback_port  # pyright: ignore[reportPrivateImportUsage]
