import asyncio

import numpy as np
import pytest

from motionserve.deployments.sessions.batcher import RequestBatcher
from motionserve.deployments.stages.batching import Batcher
from motionserve.inference.request import STAGE_INPUTS, infer
from motionserve.planner import Command
from motionserve.planner.neural import engine

pytestmark = pytest.mark.anyio


@pytest.fixture
def requests(starter):
    commands = [Command(move=(0, 1), durations=[tokens]) for tokens in range(6, 12)]
    return [
        engine.build_request([starter.agent().state], [c], starter.styles).request for c in commands
    ]


async def test_waiting_requests_share_a_batch_and_get_their_own_answers(starter, requests):
    root = starter.stages[0]
    results = await asyncio.gather(*map(Batcher(root, max_batch=4).submit, requests))
    assert [result.batch_size for result in results] == [4, 4, 4, 4, 2, 2]
    for request, result in zip(requests, results, strict=True):
        np.testing.assert_allclose(
            result.arrays["root_path"], root(request)["root_path"], atol=1e-4
        )


@pytest.mark.parametrize("poses", [np.full((1, 8, 303), np.nan), np.zeros((1, 8, 5))])
async def test_one_bad_request_fails_alone(starter, requests, poses):
    requests[2] = requests[2] | {"poses": poses.astype(np.float32)}
    batcher = Batcher(starter.stages[0], max_batch=8)
    results = await asyncio.gather(*map(batcher.submit, requests), return_exceptions=True)
    assert [isinstance(result, Exception) for result in results] == [i == 2 for i in range(6)]


async def test_an_abandoned_request_costs_nothing(starter, requests):
    batcher = Batcher(starter.stages[0], max_batch=8, wait_seconds=0.01)
    tasks = [asyncio.create_task(batcher.submit(request)) for request in requests[:3]]
    await asyncio.sleep(0)
    tasks[0].cancel()
    assert [result.batch_size for result in await asyncio.gather(*tasks[1:])] == [2, 2]


@pytest.fixture
def request_batcher(starter):
    """It goes through a batcher for each stage, and records its `batch_sizes`."""
    batchers = {stage.name: Batcher(stage, max_batch=16) for stage in starter.stages}

    async def through_stages(request):
        calls = {}
        request_batcher.batch_sizes.append(plans := len(request["poses"]))
        for name, batcher in batchers.items():
            result = await batcher.submit({key: request[key] for key in STAGE_INPUTS[name]}, plans)
            request, calls[name] = request | result.arrays, result.batch_size
        return request, calls

    request_batcher = RequestBatcher(through_stages)
    request_batcher.batch_sizes = []
    return request_batcher


async def test_an_actors_requests_share_a_call_and_get_their_own_answers(
    starter, requests, request_batcher
):
    requests = requests * 2
    answers, calls = zip(*await asyncio.gather(*map(request_batcher, requests)), strict=True)
    assert request_batcher.batch_sizes == [1, 8, 3] and calls[1]["root"] == 9
    for request, answer in zip(requests, answers, strict=True):
        alone = infer(starter.stages, request)
        np.testing.assert_allclose(answer["motion"], alone["motion"], atol=1e-4)


async def test_in_a_shared_call_a_bad_or_abandoned_request_harms_no_other(
    requests, request_batcher
):
    requests[2] = requests[2] | {"poses": requests[2]["poses"] * np.nan}
    tasks = [asyncio.create_task(request_batcher(request)) for request in requests]
    await asyncio.sleep(0)
    tasks[0].cancel(), tasks[4].cancel()
    results = await asyncio.gather(*tasks, return_exceptions=True)
    assert [isinstance(result, tuple) for result in results] == [0, 1, 0, 1, 0, 1]
