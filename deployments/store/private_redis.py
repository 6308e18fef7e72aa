"""A `redis-server` of the service's own: no TCP port, and its data in the user's folder."""

import ctypes
import signal
import subprocess
import sys
import time
from pathlib import Path

import redis

from ...motion import MotionServeError

START_SECONDS = 20.0
_PR_SET_PDEATHSIG = 1


class PrivateRedis:
    def __init__(self, program: str, folder: Path, socket: Path) -> None:
        self.url = f"unix://{socket}"
        self._log = folder / "redis.log"
        options = {
            "port": 0,
            "unixsocket": socket,
            "unixsocketperm": 700,
            "dir": folder,
            # Redis writes its log of changes before it answers, so a crash of it loses nothing.
            "appendonly": "yes",
            "save": "",
            "loglevel": "warning",
        }
        self._command = [
            program,
            *(part for o, v in options.items() for part in (f"--{o}", str(v))),
        ]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must reach the service first
                preexec_fn=_end_with_parent if sys.platform == "linux" else None,
            )
        deadline = time.monotonic() + START_SECONDS
        with redis.Redis.from_url(self.url, socket_timeout=1) as probe:
            while self.running and time.monotonic() < deadline:
                try:
                    probe.ping()
                    return
                except redis.RedisError:
                    time.sleep(0.02)
        self.stop()
        raise MotionServeError(f"redis-server did not start. Its log is {self._log}.")

    def stop(self) -> None:
        if self._process is None:
            return
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
