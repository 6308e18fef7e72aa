"""Running the application on a Ray of our own, or on a cluster that is already there."""

import contextlib
import logging
import os
import re
import signal
import socket
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil
import ray
from ray import serve
from ray.exceptions import AuthenticationError, RayError
from ray.serve.config import HTTPOptions
from ray.serve.context import _get_global_client

from ...core import MotionServeError
from ...inference import STAGES
from .. import logs
from ..application import build_application
from ..catalog import Catalog
from ..settings import Settings
from .loopback import LOOPBACK

APPLICATION = "motionserve"
OBJECT_STORE_BYTES = 200 * 2**20
CONNECT_SECONDS = 10.0

_NO_GPU = "CUDA needs an NVIDIA GPU, its driver and the `cuda` extra; or use --device cpu."
_FORWARDED_VARIABLES = ("RAY_SERVE_", "PYTHONWARNINGS", logs.FORMAT_VARIABLE)
_QUIET = {"log_level": "ERROR"}


class _Shortfall(NamedTuple):
    resource: str
    needed: float
    present: float


@contextlib.contextmanager
def running(settings: Settings, catalog: Catalog, private_folder: Path) -> Iterator[str]:
    """Deploy the application, and yield the host at which it answers.

    Raises `MotionServeError` if Ray or the application does not start.
    """
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    address = settings.address
    with _own_ray(settings) if address is None else _joined_ray(settings, address) as host:
        folder = private_folder if address is None else None
        application = build_application(settings, catalog, private_folder=folder)
        try:
            serve.run(application, name=APPLICATION)
        except (RayError, RuntimeError) as error:
            raise MotionServeError(f"The service did not start: {_last_cause(error)}") from None
        yield host


@contextlib.contextmanager
def _own_ray(settings: Settings) -> Iterator[str]:
    earlier = set(psutil.Process().children(recursive=True))
    try:
        _start_own_ray()
        _check_resources(settings)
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


def _start_own_ray() -> None:
    try:
        with _keeping_signal_handlers():
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                _node_ip_address=LOOPBACK,
            )
    except Exception as error:  # on a machine that is too busy, Ray raises a bare one
        raise MotionServeError(f"Ray did not start: {_last_cause(error)}") from None


@contextlib.contextmanager
def _joined_ray(settings: Settings, address: str) -> Iterator[str]:
    """Join a cluster, and leave it as it was found."""
    if settings.port == 0:
        raise MotionServeError("On a cluster, give a --port: the head node listens on it.")
    with contextlib.ExitStack() as cleanup:
        join(address)
        cleanup.callback(ray.shutdown)
        host = _head_host(settings)
        if (client := _get_global_client(raise_if_no_controller_running=False)) is not None:
            _check_same_listener(settings, client.http_config)
        if shortfall := _shortfall(settings):  # an autoscaler may be about to bring it
            logs.warning("waiting_for_resources", **shortfall._asdict())
        cleanup.callback(_remove_application, stop_serve=client is None)
        if client is None:
            _start_serve(settings)
        yield host


def join(address: str) -> None:
    """Connect this process to a cluster. Raises `MotionServeError`, with the cause."""
    tuning = {
        name: value for name, value in os.environ.items() if name.startswith(_FORWARDED_VARIABLES)
    }
    try:
        if address != "auto":
            _check_reachable(address)
        with _keeping_signal_handlers():
            ray.init(address, logging_level=logging.ERROR, runtime_env={"env_vars": tuning})
    except AuthenticationError:
        cause = "it refuses the token. Set RAY_AUTH_MODE and RAY_AUTH_TOKEN as on its nodes."
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
    else:
        return
    raise MotionServeError(f"Cannot join the Ray cluster at {address:.80}: {cause}")


def _check_reachable(address: str) -> None:
    """Where nothing listens, Ray would try for minutes."""
    if not (match := re.fullmatch(r"\[?([^/\[\]]+)\]?:(\d{1,5})", address)):
        raise ValueError("give its head's HOST:PORT, or auto.")
    socket.create_connection((match[1], int(match[2])), CONNECT_SECONDS).close()


def _head_host(settings: Settings) -> str:
    """Where this machine reaches the proxy on the head node."""
    heads = (n for n in ray.nodes() if n["Alive"] and "node:__internal_head__" in n["Resources"])
    head = next(heads)["NodeManagerAddress"]
    if settings.host in (LOOPBACK, "::1", "localhost") and head != ray.util.get_node_ip_address():
        raise MotionServeError(f"The service would listen on the head, {head}: give --host {head}.")
    return head if settings.host in ("0.0.0.0", "::") else settings.host


def _check_same_listener(settings: Settings, listener: HTTPOptions) -> None:
    """Ray Serve would keep its address, and say nothing of ours."""
    if (listener.host, listener.port) != (settings.host, settings.port):
        raise MotionServeError(
            f"Ray Serve already runs on this cluster: give --host {listener.host} "
            f"--port {listener.port}, or stop it with `serve shutdown`."
        )


def _start_serve(settings: Settings) -> None:
    options = {"host": settings.host, "port": settings.port}
    try:
        serve.start(proxy_location="HeadOnly", http_options=options, logging_config=_QUIET)
    except (RayError, TimeoutError) as error:
        raise MotionServeError(f"Ray Serve did not start: {_last_cause(error)}") from None


def _remove_application(*, stop_serve: bool) -> None:
    with contextlib.suppress(Exception):  # the cluster may be what has gone
        if stop_serve and serve.status().applications.keys() <= {APPLICATION}:
            serve.shutdown()
        else:
            serve.delete(APPLICATION)


def _last_cause(error: Exception) -> str:
    causes = re.findall(r"^[\w.]+(?:Error|Exception): (.+)$", str(error), re.MULTILINE)
    return causes[-1] if causes else str(error)


@contextlib.contextmanager
def _keeping_signal_handlers() -> Iterator[None]:
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


def check_alive() -> None:
    """Raise `MotionServeError` if a process of our own Ray has died for good."""
    node = ray._private.worker._global_node  # pyright: ignore
    for kind, _ in node.dead_processes() if node else []:
        if kind in ("gcs_server", "raylet"):
            raise MotionServeError(f"Ray's {kind} has died. Start again; sessions are stored.")


def _check_resources(settings: Settings) -> None:
    """Ray would wait for ever for a node that has what this machine lacks."""
    if shortfall := _shortfall(settings):
        name, needed, present = shortfall
        cause = f"The settings reserve {needed:g} {name}, and this machine has {present:g}."
        remedy = _NO_GPU if name == "GPU" and not present else "Reserve less."
        raise MotionServeError(f"{cause} {remedy}")


def _shortfall(settings: Settings) -> _Shortfall | None:
    """A resource of which the first replicas reserve more than all nodes have."""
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
            return _Shortfall(name, amount, present)
    return None
