"""The Ray Serve application: three stages, the session directory and the ingress."""

from typing import Any

from ray import serve

from ..inference import STAGES, open_model
from .actors import Actors
from .catalog import Catalog
from .replicas import Directory, ListeningIngress, ProxiedIngress, Stage
from .settings import Scaling, Settings

_COMMON: dict[str, Any] = {
    "health_check_period_s": 1,  # a dead replica is noticed, and replaced, this soon
    "health_check_timeout_s": 10,
    "graceful_shutdown_wait_loop_s": 0.5,
    "graceful_shutdown_timeout_s": 5,  # streams never finish; their clients reconnect
    "logging_config": {"enable_access_log": False},
}


def build_application(
    settings: Settings, catalog: Catalog | None = None, *, own_port: bool = False
) -> serve.Application:
    """With `own_port`, the ingress listens by itself, and not behind Ray Serve's proxy."""
    catalog = catalog or Catalog.from_settings(settings, open_model(settings.model))

    def deployment(cls: Any, **options: Any) -> Any:
        return serve.deployment(cls, **(_COMMON | options))

    stages = {
        name: deployment(
            Stage,
            name=name.title(),
            max_ongoing_requests=4 * settings.stage(name).max_batch,
            max_constructor_retry_count=3 if own_port else 20,
            **_placement(settings.stage(name), settings.gpus(name)),
        ).bind(name, settings, catalog.identity)
        for name in STAGES
    }
    actors = Actors(settings.sessions.actor_cpus)
    directory = deployment(
        Directory, max_ongoing_requests=1000, **_placement(Scaling(cpus=settings.ingress.cpus))
    ).bind(settings, catalog, stages, actors)
    ingress = deployment(
        serve.ingress()(ListeningIngress if own_port else ProxiedIngress),
        name="Ingress",
        # Behind Ray Serve's proxy, each open WebSocket counts as a request.
        max_ongoing_requests=settings.limits.streams + 1000,
        **_placement(settings.ingress),
    )
    return ingress.bind(settings, catalog, stages, actors, directory)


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
