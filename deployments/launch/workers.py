"""The CPUs of a Ray cluster, as workers for batch jobs."""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from ...core import MotionServeError, Workers

_LOCAL_ADDRESS = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]):\d+")


@contextmanager
def ray_workers(address: str) -> Iterator[Workers]:
    """Join the cluster at HOST:PORT or "auto", whose nodes have this motionserve, for the block.

    Raises `MotionServeError` if it cannot be joined, has no CPUs, or loses a task for good.
    """
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if _LOCAL_ADDRESS.fullmatch(address):  # or Ray would probe a public address to find its own
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray  # only now: it reads the environment when it is imported
    from ray.exceptions import RayError, RayTaskError

    from .cluster import join

    join(address)
    try:
        if not (cpus := int(ray.cluster_resources().get("CPU", 0))):
            raise MotionServeError(f"The Ray cluster at {address} has no CPUs for tasks.")
        task = ray.remote(num_cpus=1)(_call)

        def submit(function: Callable[[Any], Any], item: Any) -> Future[Any]:
            return task.remote(function, item).future()

        yield Workers(cpus, submit)
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        lines = str(cause).strip().splitlines() or [type(cause).__name__]
        raise MotionServeError(f"A task failed on the cluster: {lines[-1]}") from None
    finally:
        ray.shutdown()


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)
