"""The Ray Serve application: three stages, the session directory and the ingress."""

import socket
from pathlib import Path
from typing import Any

from ray import serve

from ..inference import STAGES, open_model
from .actors import Actors
from .catalog import Catalog
from .replicas import Directory, ListeningIngress, ProxiedIngress, Stage
from .settings import Scaling, Settings
from .unix_calls import SocketHandle

_COMMON: dict[str, Any] = {
    "health_check_period_s": 1,  # a dead replica is noticed, and replaced, this soon
    "health_check_timeout_s": 10,
    "graceful_shutdown_wait_loop_s": 0.5,
    "graceful_shutdown_timeout_s": 5,  # streams never finish; their clients reconnect
    "logging_config": {"enable_access_log": False},
}


def build_application(
    settings: Settings, catalog: Catalog | None = None, *, private_folder: Path | None = None
) -> serve.Application:
    """`private_folder` is given on a Ray of our own, and only this user may be able to enter it.

    The ingress then listens by itself, not behind Ray Serve's proxy, and each part that has only
    one replica is called through a Unix socket in that folder.
    """
    catalog = catalog or Catalog.from_settings(settings, open_model(settings.model))
    own_port, parts = private_folder is not None, []
    sockets = private_folder if hasattr(socket, "AF_UNIX") else None

    def deployment(cls: Any, **options: Any) -> Any:
        return serve.deployment(cls, **(_COMMON | options))

    def handle(part: Any, scaling: Scaling, *arguments: Any) -> Any:
        path = None if sockets is None or scaling.may_be_several else sockets / part.name.lower()
        parts.append(part.bind(path, *arguments))
        return parts[-1] if path is None else SocketHandle(path)

    stages = {}
    for name in STAGES:
        stage = deployment(
            Stage,
            name=name.title(),
            max_ongoing_requests=4 * settings.stage(name).max_batch,
            max_constructor_retry_count=3 if own_port else 20,
            **_placement(settings.stage(name), settings.gpus(name)),
        )
        stages[name] = handle(stage, settings.stage(name), name, settings, catalog.identity)
    actors, single = (
        Actors(settings.sessions.actor_cpus, sockets),
        Scaling(cpus=settings.ingress.cpus),
    )
    directory = deployment(Directory, max_ongoing_requests=1000, **_placement(single))
    directory = handle(directory, single, settings, catalog, stages, actors)
    ingress = deployment(
        serve.ingress()(ListeningIngress if own_port else ProxiedIngress),
        name="Ingress",
        # Behind Ray Serve's proxy, each open WebSocket counts as a request.
        max_ongoing_requests=settings.limits.streams + 1000,
        **_placement(settings.ingress),
    )
    return ingress.bind(settings, catalog, stages, actors, directory, parts=parts)


def _placement(scaling: Scaling, gpus: float = 0.0) -> dict[str, Any]:
    reserved = {"num_cpus": scaling.cpus, "num_gpus": gpus, "resources": scaling.resources}
    if (auto := scaling.autoscaling) is None:
        return {"ray_actor_options": reserved, "num_replicas": scaling.replicas or 1}
    autoscaling = {
        "min_replicas": auto.min_replicas,
        "max_replicas": auto.max_replicas,
        "target_ongoing_requests": auto.target_requests,
        "upscale_delay_s": auto.upscale_seconds,
        "downscale_delay_s": auto.downscale_seconds,
        "look_back_period_s": max(auto.upscale_seconds, 2),
        "metrics_interval_s": max(auto.upscale_seconds, 2) / 4,
    }
    return {"ray_actor_options": reserved, "autoscaling_config": autoscaling}
