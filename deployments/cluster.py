"""Running the application on a Ray of our own, or on a cluster that is already there."""

import contextlib
import logging
import os
import re
import signal
from collections import Counter
from collections.abc import Iterator

import psutil
import ray
from ray import serve

from ..inference.architecture import STAGES
from ..motion import MotionServeError
from .application import build_application
from .catalog import Catalog
from .loopback import LOOPBACK
from .settings import Settings

APPLICATION = "motionserve"
OBJECT_STORE_BYTES = 200 * 2**20

_NO_GPU = "CUDA needs an NVIDIA GPU, its driver and the `cuda` extra; or use --device cpu."
_QUIET = {"log_level": "WARNING"}


@contextlib.contextmanager
def running(settings: Settings, catalog: Catalog) -> Iterator[str]:
    """Yields the host at which the service answers."""
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    with _own_ray(settings) if settings.address is None else _joined_ray(settings) as host:
        application = build_application(settings, catalog, own_port=settings.address is None)
        try:
            serve.run(application, name=APPLICATION)
        except RuntimeError as error:
            causes = re.findall(r"^[\w.]+(?:Error|Exception): (.+)$", str(error), re.MULTILINE)
            raise MotionServeError(
                f"The service did not start: {(causes or [error])[-1]}"
            ) from None
        yield host


@contextlib.contextmanager
def _own_ray(settings: Settings) -> Iterator[str]:
    earlier = set(psutil.Process().children(recursive=True))
    try:
        with _keeping_signal_handlers():
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                _node_ip_address=LOOPBACK,
            )
        _check_room(settings)
        serve.start(proxy_location="Disabled", logging_config=_QUIET)
        yield settings.host
    finally:
        # Every answered request is in the store already, so nothing needs to drain.
        ours = [p for p in psutil.Process().children(recursive=True) if p not in earlier]
        ray.shutdown()
        for process in ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(ours, timeout=5)


@contextlib.contextmanager
def _joined_ray(settings: Settings) -> Iterator[str]:
    tuning = {name: value for name, value in os.environ.items() if name.startswith("RAY_SERVE_")}
    try:
        with _keeping_signal_handlers():
            ray.init(
                settings.address, logging_level=logging.ERROR, runtime_env={"env_vars": tuning}
            )
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise MotionServeError(
            f"Cannot join the Ray cluster at {settings.address}: {cause}"
        ) from None
    try:
        options = {"host": settings.host, "port": settings.port}
        serve.start(proxy_location="HeadOnly", http_options=options, logging_config=_QUIET)
        head = next(node for node in ray.nodes() if "node:__internal_head__" in node["Resources"])
        yield head["NodeManagerAddress"] if settings.host in ("0.0.0.0", "::") else settings.host
    finally:
        with contextlib.suppress(Exception):  # the cluster may be what has gone
            serve.delete(APPLICATION)
        ray.shutdown()


@contextlib.contextmanager
def _keeping_signal_handlers() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def check_alive() -> None:
    """Raise if a process of our own Ray that nothing would restart has died."""
    node = ray._private.worker._global_node  # pyright: ignore[reportAttributeAccessIssue]
    for kind, _ in node.dead_processes() if node else []:
        if kind in ("gcs_server", "raylet"):
            raise MotionServeError(f"Ray's {kind} has died. Start again; sessions are stored.")


def _check_room(settings: Settings) -> None:
    """Ray would wait for ever for a node that has what this machine lacks."""
    needed = Counter({"CPU": settings.ingress.cpus + settings.sessions.actor_cpus})
    parts = [(settings.stage(name), settings.gpus(name)) for name in STAGES]
    for scaling, gpus in [*parts, (settings.ingress, 0.0)]:
        replicas = (
            scaling.autoscaling.min_replicas if scaling.autoscaling else scaling.replicas or 1
        )
        for name, amount in {"CPU": scaling.cpus, "GPU": gpus, **scaling.resources}.items():
            needed[name] += replicas * amount
    for name, amount in needed.items():
        if amount > (present := ray.cluster_resources().get(name, 0)) + 1e-6:
            cause = f"The settings reserve {amount:g} {name}, and this machine has {present:g}."
            remedy = _NO_GPU if name == "GPU" and not present else "Reserve less."
            raise MotionServeError(f"{cause} {remedy}")
