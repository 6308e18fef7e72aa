import asyncio
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pytest

from motionserve.deployments.unix_calls import SocketHandle, UnreachableError, listen

pytestmark = pytest.mark.anyio


class Part:
    def __init__(self):
        self.started, self.ended = asyncio.Event(), asyncio.Event()

    async def __call__(self, array):
        return 1 / array if isinstance(array, int) else -array

    async def stall(self):
        self.started.set()
        try:
            await asyncio.sleep(60)
        finally:
            self.ended.set()


@pytest.fixture
async def listening():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        part, path = Part(), Path(folder, "part")
        server = await listen(part, path)
        yield part, path
        server.close()
        await asyncio.sleep(0.05)  # for both ends to close


async def test_concurrent_calls_of_any_size_get_their_own_answers(listening):
    handle = SocketHandle(listening[1])
    arrays = [np.arange(size) for size in (0, 1, 10**3, 10**6) * 3]
    answers = await asyncio.gather(*map(handle.remote, arrays))
    assert all(np.array_equal(a, -b) for a, b in zip(answers, arrays, strict=True))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        await handle.remote(0)
    assert await pickle.loads(pickle.dumps(handle)).remote(2) == 0.5


async def test_a_stalled_call_holds_up_no_other_and_ends_when_its_caller_leaves(listening):
    part, handle = listening[0], SocketHandle(listening[1])
    stalled = asyncio.create_task(handle.stall.remote())
    await part.started.wait()
    assert await handle.remote(2) == 0.5
    stalled.cancel()
    await asyncio.wait_for(part.ended.wait(), 30)


async def test_a_part_that_does_not_listen_is_unreachable(tmp_path):
    with pytest.raises(UnreachableError):
        await SocketHandle(tmp_path / "absent").remote(1)
