"""A `redis-server` of the service's own: no TCP port, and its data in the user's folder."""

import ctypes
import signal
import subprocess
import sys
import time
from pathlib import Path

import redis

from ...core import MotionServeError

START_SECONDS = 20.0
# With appendonly, Redis writes each change before it answers, so its crash loses nothing.
_OPTIONS = "--port 0 --unixsocketperm 700 --appendonly yes --loglevel warning"
_EMPTY_BYTES = 256  # more than the snapshot or the manifest of an empty Redis
_PR_SET_PDEATHSIG = 1


def data_age(folder: Path) -> float | None:
    """Seconds since a Redis last wrote a change into `folder`, or None if none ever did."""
    files = [*folder.glob("appendonly.aof"), *folder.glob("appendonlydir/*")]
    written = [s.st_mtime for f in files if (s := f.stat()).st_size > _EMPTY_BYTES]
    return time.time() - max(written) if written else None


class PrivateRedis:
    """Keeps its data in `folder`, and listens on the Unix socket `socket`."""

    def __init__(self, program: str, folder: Path, socket: Path) -> None:
        self.url, self._folder = f"unix://{socket}", folder
        self._command = [
            program,
            "--dir",
            folder,
            "--unixsocket",
            socket,
            *_OPTIONS.split(),
            "--save",
            "",
        ]
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Returns once Redis answers. Raises `MotionServeError` if it does not."""
        log_file, parts = self._folder / "redis.log", self._folder / "appendonlydir"
        manifest = parts / "appendonly.aof.manifest"
        start_empty = f"move {self._folder} away to start without its sessions"
        if parts.is_dir() and not manifest.exists() and data_age(self._folder) is not None:
            # Redis would start empty, and write over the other files.
            raise MotionServeError(f"{manifest} is missing. Restore it, or {start_empty}.")
        with log_file.open("wb") as log:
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
        index = manifest if parts.is_dir() else self._folder / "appendonly.aof"  # before Redis 7
        raise MotionServeError(
            f"redis-server did not start; its log is {log_file}. If its data is damaged, run "
            f"`redis-check-aof --fix {index}`, which keeps what precedes the damage, "
            f"or {start_empty}."
        )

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
