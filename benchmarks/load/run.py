"""A load test from start to end. Every wait in it has a limit."""

import asyncio
import contextlib
import sys
from collections.abc import Callable
from typing import Any

from ...client import AsyncClient, rest
from ...motion import InputError, MotionServeError
from ...styles import IDLE
from .clock import Clock
from .crowd import Crowd
from .meter import LATE_SECONDS
from .monitor import Monitor, open_redis, sample_times
from .processes import ProcessTree
from .record import Record
from .report import summarise
from .scenario import Scenario
from .sessions import Sessions, cancel
from .users import World

GREETING_SECONDS = 10.0
OVERTIME_SECONDS = 5.0
PROGRESS_SECONDS = 15.0
_REST_SECONDS = 3.0
_SPARE_FILES = 200


class LoadTest:
    """Making one checks its arguments and contacts nobody."""

    def __init__(
        self,
        url: str,
        scenario: Scenario,
        *,
        seed: int = 0,
        api_key: str | None = None,
        own_server: bool = False,
        server_pid: int | None = None,
        redis_url: str | None = None,
        progress: Callable[[str], None] = lambda line: None,
    ) -> None:
        address = rest.http_options(url, api_key, GREETING_SECONDS)["base_url"]
        if not 0 < (80 if address.port is None else address.port) < 2**16:
            raise InputError(f"A port is from 1 to 65535, not {address.port}.")
        if api_key and not (api_key.isascii() and api_key.isprintable() and " " not in api_key):
            raise InputError("An API key is ASCII characters, without spaces.")
        self._store = None if redis_url is None else open_redis(redis_url)
        hosts = [address.host]
        if self._store is not None:
            hosts.append(self._store.connection_pool.connection_kwargs.get("host", "localhost"))
        for host in hosts:
            if not (own_server or rest.is_loopback(host)):
                raise InputError(
                    f"{host!r:.80} is not this machine's loopback, and a load test can take a "
                    "server down. If it is yours, say so with --own-server."
                )
        self._url, self._scenario, self._seed, self._api_key = url, scenario, seed, api_key
        self._progress = progress
        self._clock, self._record = Clock(), Record()
        tree = None if server_pid is None else ProcessTree(server_pid)
        self._monitor = Monitor(self._clock, self._record, tree, self._store)
        self._facts: dict[str, Any] = {"url": str(address.copy_with(userinfo=b"")), "seed": seed}
        self._sessions: Sessions | None = None

    def run(self) -> dict[str, Any]:
        """The report. Ctrl-C ends the run early, and a second one also skips ending sessions."""
        _allow_files(self._scenario.users + self._scenario.idle + _SPARE_FILES)
        try:
            asyncio.run(self._run())
        except KeyboardInterrupt:
            if "seconds" not in self._facts:
                raise
        finally:
            if self._store is not None:
                self._store.close()
        self._facts["sessions_not_ended"] = len(self._sessions.open) if self._sessions else 0
        return summarise(self._facts, self._scenario, self._record, self._monitor)

    async def _run(self) -> None:
        clock, scenario, monitor = self._clock, self._scenario, self._monitor
        async with AsyncClient(self._url, api_key=self._api_key) as client:
            styles = await self._greet(client)
            await monitor.prepare(min(_REST_SECONDS, scenario.seconds / 10))
            sessions = self._sessions = Sessions(client, clock, self._record)
            crowd = Crowd(World(clock, self._record, sessions, set()), scenario, styles, self._seed)
            clock.every(PROGRESS_SECONDS, self._say_progress)
            clock.restart()
            following = asyncio.create_task(monitor.follow(client.http, sample_times(scenario)))
            interrupted = True
            try:
                await clock.run(scenario.seconds, overtime=OVERTIME_SECONDS)
                interrupted = False
            finally:
                seconds = min(clock.now(), scenario.seconds)
                self._facts |= {"seconds": seconds, "interrupted": interrupted}
                crowd.stop_measuring()
                await cancel([following])
                await monitor.sample(client.http)
                await crowd.disperse()
                await sessions.end_all()

    async def _greet(self, client: AsyncClient) -> list[str]:
        """The styles to steer in. A server that is not there is not waited for."""
        patience, client.patience = client.patience, 0
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                model, styles = await client.model(), await client.styles()
            self._facts["model"] = str(model["name"])
            self._facts["expire_seconds"] = float(model["limits"]["expire_seconds"])
            names = [style["name"] for style in styles if style["name"] != IDLE]
        except TimeoutError:
            message = f"{self._facts['url']} gave no answer in {GREETING_SECONDS:g} s."
            raise MotionServeError(message) from None
        except (KeyError, TypeError, ValueError):
            raise MotionServeError(f"{self._facts['url']} is not a motionserve service.") from None
        if not names:
            raise MotionServeError(f"{self._facts['url']} has no style to walk in.")
        client.patience = patience
        return names

    def _say_progress(self, at: float) -> None:
        scenario = self._scenario
        if at == 0:
            crowd = f"Up to {scenario.users} users and {scenario.idle} idle connections"
            self._progress(f"{crowd} for {scenario.seconds:g} s. Ctrl-C stops early.")
        else:
            waits = self._record.values("plan", at - PROGRESS_SECONDS)
            self._progress(f"{at:5.0f} s: {len(waits)} plans, {(waits > LATE_SECONDS).sum()} late")


def _allow_files(count: int) -> None:
    """Many systems allow a process 256 or 1,024 sockets until it asks for more."""
    if sys.platform == "win32":
        return
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed != resource.RLIM_INFINITY and allowed < count:
        with contextlib.suppress(OSError, ValueError):
            return resource.setrlimit(resource.RLIMIT_NOFILE, (count, most))
        raise InputError(f"This run needs {count} open files, and `ulimit -n` allows {most}.")
