"""Calling the root, pose and VQ deployments in turn."""

import functools
import time
from collections.abc import Mapping

from ray.serve.handle import DeploymentHandle

from ...inference.architecture import STAGES, StageName
from ...inference.packing import Arrays
from ...inference.request import NEEDS
from ..calls import call_with_retry
from .host import StageCall

ATTEMPT_SECONDS = 5.0
"""After this long, a request goes to another replica, if there is one."""
DEADLINE_SECONDS = 15.0

StageHandles = Mapping[StageName, DeploymentHandle]


async def infer(
    handles: StageHandles, calls: dict[StageName, StageCall], request: Arrays
) -> Arrays:
    """What `inference.request.infer` gives. Each stage's timing is added to `calls`."""
    arrays, deadline = dict(request), time.monotonic() + DEADLINE_SECONDS
    plans = len(request["noise_seed"])
    for name in STAGES:
        started = time.monotonic()
        inputs = {key: arrays[key] for key in NEEDS[name]}
        result = await call_with_retry(
            f"{name} stage",
            functools.partial(handles[name].remote, inputs, plans),  # pyright: ignore[reportArgumentType]
            attempt_seconds=ATTEMPT_SECONDS,
            deadline=deadline,
        )
        arrays |= result.arrays
        calls[name] = StageCall(time.monotonic() - started, result.batch_size)
    return arrays
