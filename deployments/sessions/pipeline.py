"""Calling the root, pose and VQ deployments in turn."""

import functools
import time
from collections.abc import Mapping

from ray.serve.handle import DeploymentHandle

from ...inference import STAGES, Arrays, StageName
from ...inference.request import STAGE_INPUTS
from ...planner import Steps, run_steps_async
from ...planner.engine import Result
from ..calls import call_with_retry
from .planning import StageCall, StageCalls

ATTEMPT_SECONDS = 5.0
"""After this long, a request goes to another replica, if there is one."""
DEADLINE_SECONDS = 15.0

StageHandles = Mapping[StageName, DeploymentHandle]


async def infer(handles: StageHandles, request: Arrays) -> tuple[Arrays, StageCalls]:
    """What `inference.request.infer` gives, and each stage's timing.

    Raises `ServiceError` if a stage does not answer in time.
    """
    arrays, deadline = dict(request), time.monotonic() + DEADLINE_SECONDS
    plans, calls = len(request["noise_seed"]), StageCalls()
    for name in STAGES:
        started = time.monotonic()
        inputs = {key: arrays[key] for key in STAGE_INPUTS[name]}
        outputs, batch_size = await call_with_retry(
            f"{name} stage",
            functools.partial(handles[name].remote, inputs, plans),  # pyright: ignore[reportArgumentType]
            attempt_seconds=ATTEMPT_SECONDS,
            deadline=deadline,
        )
        arrays |= outputs
        calls[name] = StageCall(time.monotonic() - started, batch_size)
    return arrays, calls


async def run(handles: StageHandles, steps: Steps[Result]) -> Result:
    """The result of `steps`, with the stages answering its requests."""

    async def networks(request: Arrays) -> Arrays:
        return (await infer(handles, request))[0]

    return await run_steps_async(steps, networks)
