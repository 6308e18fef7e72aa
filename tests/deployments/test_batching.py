import asyncio

import numpy as np
import pytest

from motionserve.client import ServiceError
from motionserve.deployments.batching import Batcher
from motionserve.deployments.sessions.planning import BatchPlanner
from motionserve.deployments.settings import Settings
from motionserve.deployments.stages.worker import StageWorker
from motionserve.inference.request import infer
from motionserve.motion import InputError
from motionserve.planner import Command

pytestmark = pytest.mark.anyio
COMMANDS = [Command(move=(0, 1), durations=[tokens]) for tokens in range(6, 12)]


def doubler(**options):
    """It records its `batches`, fails on 13, is refused on 503, and stalls on 0."""

    async def run(numbers):
        batcher.batches.append(numbers)
        await asyncio.sleep(60 if 0 in numbers else 0)
        if 503 in numbers:
            raise ServiceError("unavailable", "Down.")
        return [2 * n + 0 // (n - 13) for n in numbers]

    batcher = Batcher(run, **options)
    batcher.batches = []
    return batcher


async def test_what_arrives_during_a_batch_shares_the_next():
    batcher = doubler(max_size=3)
    first = batcher.submit(1)
    await asyncio.sleep(0)
    assert await asyncio.gather(first, *map(batcher.submit, [2, 3, 4, 5])) == [2, 4, 6, 8, 10]
    assert batcher.batches == [[1], [2, 3, 4], [5]]


async def test_a_bad_item_fails_alone_and_a_refusal_is_not_repeated():
    batcher = doubler()
    results = await asyncio.gather(*map(batcher.submit, range(10, 16)), return_exceptions=True)
    assert isinstance(results.pop(3), ZeroDivisionError) and results == [20, 22, 24, 28, 30]
    batcher = doubler()
    results = await asyncio.gather(*map(batcher.submit, [1, 503]), return_exceptions=True)
    assert [each.code for each in results] == ["unavailable"] * 2 and len(batcher.batches) == 1


@pytest.mark.parametrize("max_wait", [0.01, None])
async def test_a_batch_that_stalls_or_is_abandoned_holds_up_no_other(max_wait):
    batcher = doubler(max_wait=max_wait)
    stalled = batcher.submit(0)
    await asyncio.sleep(0)
    left, wanted = batcher.submit(1), batcher.submit(2)
    left.cancel()
    if max_wait is None:
        asyncio.get_running_loop().call_soon(stalled.cancel)
    assert await asyncio.wait_for(wanted, 30) == 4
    assert batcher.batches == [[0], [2]]
    stalled.cancel()


@pytest.fixture
def requests(starter):
    return [next(starter.engine.plan([starter.agent().state], [each])) for each in COMMANDS]


@pytest.fixture
def root(starter):
    return StageWorker("root", Settings(root={"max_batch": 4}), starter.bundle.identity)


async def test_requests_share_a_stages_batch_and_get_their_own_answers(starter, requests, root):
    answers, sizes = zip(*await asyncio.gather(*map(root, requests)), strict=True)
    assert sizes == (4, 4, 4, 4, 2, 2)
    for request, answer in zip(requests, answers, strict=True):
        alone = starter.stages[0](request)
        np.testing.assert_allclose(answer["root_path"], alone["root_path"], atol=1e-4)


@pytest.mark.parametrize("poses", [np.full((1, 8, 303), np.nan), np.zeros((1, 8, 5))])
async def test_at_a_stage_one_bad_request_fails_alone(requests, root, poses):
    requests[2] = requests[2] | {"poses": poses.astype(np.float32)}
    results = await asyncio.gather(*map(root, requests), return_exceptions=True)
    assert [isinstance(result, Exception) for result in results] == [i == 2 for i in range(6)]


async def test_an_actors_plans_share_one_trip_and_equal_local_ones(starter):
    async def networks(request):
        trips.append(len(request["poses"]))
        return infer(starter.stages, request), {}

    trips, planner = [], BatchPlanner([starter.engine], networks)
    agents = [starter.agent(seed, sampling="gumbel") for seed in range(7)]
    *planned, bad = await asyncio.gather(
        *(
            planner.plan(starter.engine, agent.state, command)
            for agent, command in zip(agents, [*COMMANDS, Command("moonwalk")], strict=True)
        ),
        return_exceptions=True,
    )
    assert trips == [6] and isinstance(bad, InputError)
    for (state, _), agent, command in zip(planned, agents, COMMANDS, strict=False):
        np.testing.assert_array_equal(state.playhead.plan.qpos, agent.plan(command).qpos)


async def test_a_plan_that_needs_no_networks_leaves_a_batch_that_is_stalled(starter):
    async def networks(request):
        await asyncio.sleep(60)

    planner, agent = BatchPlanner([starter.engine], networks), starter.agent()
    stop, stride = (
        asyncio.create_task(planner.plan(starter.engine, agent.state, command))
        for command in (Command(), Command("march", move=(0, 1)))
    )
    state, _ = await asyncio.wait_for(stride, 30)
    assert stop.cancel()
    expected = agent.plan(Command("march", move=(0, 1)))
    np.testing.assert_array_equal(state.playhead.plan.qpos, expected.qpos)
