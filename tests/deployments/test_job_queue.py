"""The order in which jobs run, and how they end. test_faults.py has them on Ray's processes."""

import asyncio
from types import SimpleNamespace

import pytest
from ray.exceptions import RayActorError

from motionserve.client import ServiceError
from motionserve.deployments.jobs import Job, JobQueue, queue, without_flags

pytestmark = pytest.mark.anyio

LONG = 40


class Bench:
    """A queue whose jobs end when the test says so."""

    def __init__(self, limit_seconds=60):
        self.started, self.killed, self.ends, self.calls, self.can_start = [], [], {}, {}, True
        self.queue = JobQueue(self._start, self.killed.append, self._report, limit_seconds)

    def _start(self):
        async def ping():
            if not self.can_start:
                raise RayActorError

        return SimpleNamespace(ping=SimpleNamespace(remote=ping))

    def _report(self, *counts):
        self.counts = counts

    async def submit(self, name, seconds, client=""):
        async def call(worker):
            self.started.append(name)
            await self.ends[name].wait()
            return name

        self.ends[name] = asyncio.Event()
        self.calls[name] = asyncio.create_task(self.queue.run(Job(call, seconds, client)))
        await asyncio.sleep(0.01)
        return self.calls[name]

    async def finish(self, name):
        self.ends[name].set()
        assert await self.calls[name] == name
        await asyncio.sleep(0.01)


async def refusal(call):
    with pytest.raises(ServiceError) as caught:
        await call
    return caught.value


async def test_short_jobs_pass_long_ones_and_the_shortest_goes_first():
    bench = Bench()
    for name, seconds in [("ik", LONG), ("more ik", LONG), ("clip", 4), ("keys", 4), ("csv", 1)]:
        await bench.submit(name, seconds)
    assert (bench.started, bench.counts) == (["ik", "clip"], (2, 3))
    for name in ("clip", "csv", "keys"):
        await bench.finish(name)
    assert bench.started == ["ik", "clip", "csv", "keys"]
    await bench.finish("ik")
    await bench.finish("more ik")
    assert (bench.counts, bench.killed) == ((0, 0), [])


async def test_long_jobs_do_not_fill_the_queue_nor_one_client_its_long_places():
    bench = Bench()
    for client in "abcd":
        await bench.submit(client, LONG, client)
    assert bench.queue.state == "full"
    assert (await refusal(await bench.submit("e", LONG, "e"))).code == "full"
    await bench.finish("a")
    assert bench.queue.state == "ok"
    assert (await refusal(await bench.submit("again", LONG, "b"))).code == "too_fast"
    for number in range(3):
        await bench.submit(number, 1, "b")
    assert (await refusal(await bench.submit("fifth", 1, "b"))).code == "too_fast"
    for name in (0, 1, 2, *"bcd"):
        await bench.finish(name)


async def test_an_abandoned_job_never_starts_or_is_killed_unless_it_ends_at_once(monkeypatch):
    monkeypatch.setattr(queue, "GRACE_SECONDS", 0.1)
    bench = Bench()
    for name, seconds in [("running", LONG), ("waiting", LONG), ("nearly done", 1)]:
        await bench.submit(name, seconds)
    for call in bench.calls.values():
        call.cancel()
    await asyncio.sleep(0)
    bench.ends["nearly done"].set()
    await asyncio.sleep(0.3)
    assert (bench.started, len(bench.killed)) == (["running", "nearly done"], 1)
    assert bench.counts == (0, 0)


async def test_a_job_is_killed_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(queue, "GRACE_SECONDS", 0)
    bench = Bench(limit_seconds=0.2)
    error = await refusal(await bench.submit("endless", LONG))
    assert "stopped after 0.2 s" in error.message and error.retry_after is None
    await asyncio.sleep(0.05)
    assert (len(bench.killed), bench.counts) == (1, (0, 0))


async def test_a_worker_that_cannot_start_shows_until_one_does():
    bench = Bench()
    bench.can_start = False
    assert (await refusal(await bench.submit("first", 1))).code == "unavailable"
    assert bench.queue.state == "no answer"
    bench.can_start = True
    await bench.submit("second", 1)
    await bench.finish("second")
    assert bench.queue.state == "ok"


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("it goes 0.5 m below the floor. Check --unit and --up.", "it goes 0.5 m below the floor."),
        ("cut off: no end. --allow-truncated reads on. Sorry.", "cut off: no end. Sorry."),
        ("it travels 90°; --heading-correction travel mends it", "it travels 90°"),
        ("too fast. If that is its rate, give --source-fps 0.5.", "too fast."),
        ("assumed 30 FPS (--source-fps overrides), as usual", "assumed 30 FPS, as usual"),
        ("no joint 'a--b'. Rename it; then retry.", "no joint 'a--b'. Rename it; then retry."),
    ],
)
def test_advice_on_flags_is_left_out(text, kept):
    assert without_flags(text) == kept
