"""Starting and killing the actors that are not Ray Serve replicas."""

import contextlib
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .unix_calls import SocketHandle

_NAMESPACE = "motionserve"


@dataclass(frozen=True)
class Actors:
    """Runs objects in Ray processes of their own. Call one as `await handle.method.remote(...)`."""

    cpus: float
    """What Ray reserves for a detached actor."""
    sockets: Path | None = None
    """Where detached actors listen, if they all run on this machine."""
    prefix: str = field(default_factory=lambda: f"{secrets.token_hex(6)}-")
    """Of the names of detached actors. Each deployment has its own, so none adopts old code."""

    def start_on_this_node(self, cls: type, *arguments: Any) -> Any:
        """The handle of a new `cls(*arguments)`, which ends with the caller. It runs within what
        the caller has reserved, so that it never waits for a new node."""
        node = ray.get_runtime_context().get_node_id()
        here: Any = NodeAffinitySchedulingStrategy(node, soft=False)
        return ray.remote(num_cpus=0, scheduling_strategy=here)(cls).remote(*arguments)

    def start_detached(self, cls: type, *arguments: Any) -> tuple[str, Any]:
        """The name and handle of a new `cls(socket, *arguments)`, which outlives the caller.

        It must listen at `socket` unless that is None, and `exit` by itself.
        """
        name = self.prefix + secrets.token_hex(6)
        options: dict[str, Any] = {"name": name, "namespace": _NAMESPACE, "lifetime": "detached"}
        actor = ray.remote(num_cpus=self.cpus, **options)(cls)
        return name, actor.remote(self.sockets and self.sockets / name, *arguments)

    def quickest_handle(self, name: str, handle: Any) -> Any:
        """What to call a detached actor by, once it has started."""
        return handle if self.sockets is None else SocketHandle(self.sockets / name)

    def list_detached(self) -> dict[str, Any]:
        """The handles of this deployment's detached actors, by name."""
        handles = {}
        named: list[Any] = ray.util.list_named_actors(all_namespaces=True)
        for name in (actor["name"] for actor in named):
            if name.startswith(self.prefix):
                with contextlib.suppress(ValueError):  # it has just died
                    handles[name] = ray.get_actor(name, _NAMESPACE)
        return handles

    def exit(self) -> None:
        """End the actor that calls this."""
        ray.kill(ray.get_runtime_context().current_actor)

    def kill(self, handle: Any) -> None:
        ray.kill(handle)
