"""Starting and killing the actors that are not Ray Serve replicas."""

from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


@dataclass(frozen=True)
class Actors:
    """Runs objects in Ray processes of their own, which end with the process that started them."""

    cpus: float
    """What Ray reserves for each."""

    def start(self, cls: type, *arguments: Any) -> Any:
        """The handle of a new `cls(*arguments)`. Call it as `await handle.method.remote(...)`."""
        return ray.remote(num_cpus=self.cpus)(cls).remote(*arguments)

    def start_on_this_node(self, cls: type, *arguments: Any) -> Any:
        """`start`, within what the caller has reserved, so that it never waits for a new node."""
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        return ray.remote(num_cpus=0, scheduling_strategy=here)(cls).remote(*arguments)

    def kill(self, handle: Any) -> None:
        ray.kill(handle)
