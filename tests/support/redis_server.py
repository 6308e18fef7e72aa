"""A real Redis that a test can kill and start again."""

import contextlib
import tempfile
from pathlib import Path

import psutil
import redis

from motionserve.deployments.store.private_redis import PrivateRedis
from support import program


class RedisServer(PrivateRedis):
    def kill(self):
        self._process.kill()
        self._process.wait()

    def process(self):
        return psutil.Process(self._process.pid)

    def client(self):
        return redis.Redis.from_url(self.url)


@contextlib.contextmanager
def redis_server():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is too long for a Unix socket
        server = RedisServer(program("redis-server"), Path(folder), Path(folder) / "redis.sock")
        server.start()
        try:
            yield server
        finally:
            server.stop()
