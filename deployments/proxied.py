"""What differs behind Ray Serve's proxy, on a cluster that someone else has started."""

import functools

import ray
import uvicorn
from ray.serve.handle import DeploymentHandle

from ..client.messages import MAX_MESSAGE_BYTES
from ..motion import MotionServeError
from .catalog import Catalog
from .ingress.app import Ingress
from .sessions.pipeline import StageHandles
from .settings import Settings


class ProxiedIngress(Ingress):
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        stages: StageHandles,
        directory: DeploymentHandle,
    ) -> None:
        if settings.redis_url is None and sum(node["Alive"] for node in ray.nodes()) > 1:
            raise MotionServeError("On a cluster, give redis_url: a Redis that every node reaches.")
        _limit_replica_server()
        super().__init__(settings, catalog, stages, directory, own_port=False)


def _limit_replica_server() -> None:
    """Give our limits to the server that Ray Serve is about to start in this replica for HAProxy.

    Ray Serve has no settings for it. It would buffer 16 MiB for each message, spend CPU on
    compressing chunks, and believe any X-Forwarded-For that came by loopback.
    """
    uvicorn.Config = functools.partial(
        uvicorn.Config,
        http="h11",
        ws_max_size=2 * MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        proxy_headers=False,
        server_header=False,
    )
