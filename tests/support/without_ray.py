"""The `motionserve` command, with a thread in place of each of Ray's processes.

Everything else is the product: the launcher, the store, the stages, the directory, the actors and
the HTTP server. As under Ray, a call's arguments and its answer are pickled.
"""

import asyncio
import contextlib
import functools
import itertools
import pickle
import threading
from types import SimpleNamespace

from ray.exceptions import RayActorError

from motionserve.cli.main import main
from motionserve.deployments.ingress.app import create_app
from motionserve.deployments.ingress.listener import Listener
from motionserve.deployments.launch import cluster
from motionserve.deployments.sessions.directory import SessionDirectory
from motionserve.deployments.stages.worker import StageWorker
from motionserve.inference.architecture import STAGES

HANDLES, NUMBERS = {}, itertools.count()


def find_handle(number):
    return HANDLES[number]


class Handle:
    """An object on an event loop of its own, called like a Ray actor or a deployment."""

    def __init__(self, cls, *arguments):
        async def construct():
            return cls(*arguments)

        self._number, self._loop, self.killed = next(NUMBERS), asyncio.new_event_loop(), False
        HANDLES[self._number] = self
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.instance = asyncio.run_coroutine_threadsafe(construct(), self._loop)

    def __reduce__(self):
        return find_handle, (self._number,)

    def __getattr__(self, method):
        return SimpleNamespace(remote=functools.partial(self._call, method))

    def remote(self, *arguments):
        return self._call("__call__", *arguments)

    def _call(self, method, *arguments):
        async def run(pickled):
            if self.killed:
                raise RayActorError
            instance = await asyncio.wrap_future(self.instance)
            answer = await getattr(instance, method)(*pickle.loads(pickled))
            return pickle.loads(pickle.dumps(answer))

        running = asyncio.run_coroutine_threadsafe(run(pickle.dumps(arguments)), self._loop)
        return asyncio.shield(asyncio.wrap_future(running))  # a call outlives its caller


class ThreadActors:
    start_on_this_node = Handle

    def start_detached(self, cls, *arguments):
        return str(next(NUMBERS)), Handle(cls, None, *arguments)

    def quickest_handle(self, name, handle):
        return handle

    def list_detached(self):
        return {}

    def exit(self):
        asyncio.current_task().cancel()

    def kill(self, handle):
        handle.killed = True


@contextlib.contextmanager
def running(settings, catalog, private_folder):
    stages = {name: Handle(StageWorker, name, settings, catalog.identity) for name in STAGES}
    parts = settings, catalog, stages, ThreadActors()
    directory = Handle(SessionDirectory, *parts)
    ingress = Handle(lambda: Listener(create_app(*parts, directory), settings))
    for handle in (*stages.values(), directory, ingress):
        handle.instance.result()
    yield settings.host


if __name__ == "__main__":
    cluster.running = running
    main()
