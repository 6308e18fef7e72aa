"""The queue in front of the job workers: short jobs pass long ones, and abandoned ones stop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from ray.exceptions import RayActorError

from ...client import ServiceError
from ..calls import unavailable, unwrap

WORKERS = 2
"""One of them is kept free of long jobs."""
SHORT_SECONDS = 5.0
"""A job that may take longer than this is long."""
MAX_JOBS, MAX_LONG_JOBS, MAX_PER_CLIENT = 16, 4, 4
"""Running or waiting. One of a client's jobs may be long."""
GRACE_SECONDS = 1.0
"""How long an abandoned job may go on. It may well end sooner than a new worker would start."""


@dataclass(frozen=True)
class Job:
    """One request's work."""

    call: Callable[[Any], Awaitable[Any]]
    """Given a `JobWorker`'s handle, it calls one of its methods."""
    seconds: float
    """How long it may take on one core, judged from the request's size."""
    client: str = ""
    """Whose limit it counts toward; empty if nobody's."""

    @property
    def is_long(self) -> bool:
        return self.seconds > SHORT_SECONDS


@dataclass(eq=False)
class _Entry:
    job: Job
    due: float
    """When it would end on an idle server. The earliest goes first, so none waits for ever."""
    may_run: asyncio.Event = field(default_factory=asyncio.Event)
    has_worker: bool = False


class JobQueue:
    """Runs each job on a worker of its own. Workers start when they are first needed.

    A job cannot be interrupted, so stopping one means killing its worker. `report` is told how
    many jobs are running and how many waiting, whenever that changes.
    """

    def __init__(
        self,
        start: Callable[[], Any],
        kill: Callable[[Any], None],
        report: Callable[[int, int], None],
        limit_seconds: float,
    ) -> None:
        self._start, self._kill, self._report = start, kill, report
        self._limit_seconds = limit_seconds
        self._entries: list[_Entry] = []
        self._idle: list[Any] = []
        self._workers_fail = False

    @property
    def state(self) -> str:
        """`ok`; `full` if long jobs, or all, are refused; `no answer` if no worker would start."""
        if self._workers_fail:
            return "no answer"
        return "ok" if self._has_room(long=True) else "full"

    def check_room(self, job: Job) -> None:
        """Raise `ServiceError` if the queue, or the client's share of it, is full."""
        own = [each.job for each in self._entries if job.client and each.job.client == job.client]
        if len(own) >= MAX_PER_CLIENT or (job.is_long and any(each.is_long for each in own)):
            raise ServiceError("too_fast", "Wait for the answers to your earlier requests.", 1)
        if not self._has_room(long=job.is_long):
            raise ServiceError("full", "The server is busy with others. Try again in a moment.", 1)

    async def run(self, job: Job) -> Any:
        """The job's result. Cancelling this call stops the job.

        Raises `ServiceError` if the job is refused, if its time is up, or if its worker dies.
        """
        self.check_room(job)
        entry = _Entry(job, time.monotonic() + job.seconds)
        self._entries.append(entry)
        task = asyncio.create_task(self._work(entry))
        task.add_done_callback(lambda done: self._remove(entry, done))
        self._dispatch()
        try:
            async with asyncio.timeout(self._limit_seconds):
                return unwrap(await asyncio.shield(task))
        except TimeoutError:
            cause = f"The request was stopped after {self._limit_seconds:g} s."
            if entry.has_worker:
                raise ServiceError("unavailable", f"{cause} Send less at once.") from None
            raise unavailable(cause) from None
        except RayActorError:
            # It is not sent again: if it killed the process, it would kill the next one too.
            raise unavailable("The job worker did not finish this request.") from None
        finally:
            if not task.done():
                task.get_loop().call_later(GRACE_SECONDS * entry.has_worker, task.cancel)

    def _has_room(self, *, long: bool) -> bool:
        long_jobs = sum(entry.job.is_long for entry in self._entries)
        return len(self._entries) < MAX_JOBS and not (long and long_jobs >= MAX_LONG_JOBS)

    def _dispatch(self) -> None:
        for entry in sorted(self._entries, key=lambda entry: entry.due):
            running = [each.job for each in self._entries if each.may_run.is_set()]
            may_be_long = sum(job.is_long for job in running) < WORKERS - 1
            if len(running) < WORKERS and (may_be_long or not entry.job.is_long):
                entry.may_run.set()
        count = sum(entry.may_run.is_set() for entry in self._entries)
        self._report(count, len(self._entries) - count)

    def _remove(self, entry: _Entry, task: asyncio.Task[Any]) -> None:
        if not task.cancelled():
            task.exception()  # else asyncio would log that of an abandoned job
        self._entries.remove(entry)
        self._dispatch()

    async def _work(self, entry: _Entry) -> Any:
        await entry.may_run.wait()
        worker = await self._live_worker()
        entry.has_worker = True
        try:
            return await entry.job.call(worker)
        except asyncio.CancelledError:
            self._kill(worker)
            worker = None
            raise
        finally:
            if worker is not None:
                self._idle.append(worker)

    async def _live_worker(self) -> Any:
        # Ray's own restart would fail: by then, the constructor's arguments have left its store.
        while True:
            is_new = not self._idle
            worker = self._start() if is_new else self._idle.pop()
            try:
                await worker.ping.remote()
            except asyncio.CancelledError:
                self._idle.append(worker)
                raise
            except RayActorError:
                if is_new:
                    self._workers_fail = True
                    raise
            else:
                self._workers_fail = False
                return worker
