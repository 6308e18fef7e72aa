"""Running a function on many items in other processes, with the results in order."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import psutil

from .errors import InputError, MotionServeError

MAX_WORKERS = 1024
_SPARE_TASKS = 8  # started beyond one for each worker, so that a slow one holds up no other

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass(frozen=True)
class Workers:
    """`count` processes, on this machine or on a cluster."""

    count: int = 1
    submit: Callable[[Callable[[Any], Any], Any], Future[Any]] | None = None
    """Starts a function on one item. Without it, the work is done in this process."""

    def map(
        self, function: Callable[[_Item], _Result], items: Iterable[_Item]
    ) -> Iterator[_Result]:
        """The function's result for each item. Few are held at a time."""
        if self.submit is None:
            yield from map(function, items)
            return
        started = (self.submit(function, item) for item in items)
        pending = deque(islice(started, self.count + _SPARE_TASKS))
        while pending:
            result = pending.popleft().result()
            pending.extend(islice(started, 1))
            yield result


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Processes of one thread each, which end with the block and with this process.

    Raises `InputError` for a bad count, and `MotionServeError` if a worker is killed.
    """
    if not (isinstance(count, int) and 1 <= count <= MAX_WORKERS):
        raise InputError(f"workers must be from 1 to {MAX_WORKERS:,}, not {count!r:.40}.")
    if count == 1:
        yield Workers()
        return
    import loky  # unlike multiprocessing, it does not run the caller's script again in each worker

    pool = loky.ProcessPoolExecutor(
        count, initializer=_end_with, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    try:
        yield Workers(count, pool.submit)
    except BrokenExecutor:
        raise MotionServeError(
            "A worker was killed, perhaps for lack of memory. Run this again to go on, "
            "if need be with fewer --workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def watch() -> None:
        try:
            while os.getppid() == parent_id and psutil.pid_exists(parent_id):
                threading.Event().wait(0.5)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
