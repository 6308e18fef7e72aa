import asyncio

import numpy as np
import pytest

from motionserve.deployments.batching import Batcher
from motionserve.planner import Command, planning

pytestmark = pytest.mark.anyio


@pytest.fixture
def requests(starter):
    commands = [Command(move=(0, 1), durations=[tokens]) for tokens in range(6, 12)]
    return [planning.ask([starter.agent().state], [c], starter.styles).request for c in commands]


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
