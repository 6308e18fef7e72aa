"""A Ray cluster of several nodes on this machine, in a subprocess that is ended by id."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from motionserve.deployments.launch.loopback import LOOPBACK, private_environment
from support.service import eventually

SERVE = [sys.executable, "-c", "from ray.serve.scripts import cli; cli()"]
START_SECONDS = 300

# `ray start` adds no second node to a cluster that is kept on loopback.
_NODES = """
import json, signal, sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for node in json.loads(sys.argv[1]):
    cluster.add_node(wait=False, **node)
cluster.wait_for_nodes(120)
print("The cluster is at", cluster.address, flush=True)
signal.pause()
"""


class RayCluster:
    """Use it with `with`. A process with `env` in its environment can join it."""

    def __enter__(self):
        # Not under pytest's folder: the paths of Ray's Unix sockets would be too long.
        self.home = Path(tempfile.mkdtemp(prefix="ray-", dir="/tmp"))
        self.env = private_environment(self.home) | {"RAY_enable_worker_prestart": "0"}
        self._started = {}
        return self

    def __exit__(self, *exception):
        family = [member for process in self._started.values() for member in _family(process)]
        for member in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        for process in self._started.values():
            process.wait()
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self, name, command, env=None):
        """Run a program beside the cluster until the cluster ends."""
        with (self.home / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command,
                env=os.environ | {"PYTHONUNBUFFERED": "1"} | (env or {}) | self.env,
                cwd=self.home,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._started[name] = process
        return process

    def log(self, name):
        return (self.home / f"{name}.log").read_text()

    def wait_for(self, name, pattern):
        def found():
            assert self._started[name].poll() is None, self.log(name)
            return re.search(pattern, self.log(name))

        return eventually(found, START_SECONDS)

    def start_nodes(self, nodes, env=None):
        """`nodes` are the options of `Cluster.add_node` by name. The first is the head."""
        defaults = {
            "node_ip_address": LOOPBACK,
            "include_dashboard": False,
            "dashboard_agent_listen_port": 0,
            "no_monitor": True,
        }
        # A resource marks each node. Ray would take a node's name for its address.
        options = [
            defaults | node | {"resources": node.get("resources", {}) | {f"named_{name}": 1}}
            for name, node in nodes.items()
        ]
        self.start("nodes", [sys.executable, "-c", _NODES, json.dumps(options)], env)
        self.address = self.wait_for("nodes", r"The cluster is at (\S+)\n")[1]

    def processes(self):
        return _family(self._started["nodes"])

    def homes_of(self, part):
        """The node of each process of `part`, such as Pose or SessionActor, by process id."""
        homes = {}
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                # Ray's titles are like ray::ServeReplica:motionserve:Pose.check_health
                if re.match(rf"ray::(.*:)?{part}\b", "".join(process.cmdline()[:1])):
                    raylet = " ".join(process.parent().cmdline())
                    homes[process.pid] = re.search(r"named_([\w-]+)", raylet)[1]
        return homes

    def worker_logs(self):
        """What replicas and actors have written to standard error."""
        files = (self.home / "ray/session_latest/logs").glob("worker-*.err")
        return "".join(file.read_text() for file in files)


def _family(process):
    if process.poll() is not None:
        return []
    leader = psutil.Process(process.pid)
    return [leader, *leader.children(recursive=True)]
