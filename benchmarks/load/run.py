"""A load test from start to end. Every wait in it has a timeout."""

import asyncio
import contextlib
import gc
import sys
from collections.abc import Callable, Sequence
from typing import Any

import httpx
from uvicorn.loops.auto import auto_loop_factory

from ...client import AsyncClient, rest
from ...client.emergency_stop import local_planner
from ...core import InputError, MotionServeError
from ...inference import ModelError
from ...styles import IDLE
from .events import EventLog
from .http_transport import AiohttpTransport
from .latency import LATE_SECONDS
from .lone_plan import LonePlan
from .monitor import ServerMonitor, open_redis, sample_times
from .population import Population
from .processes import ProcessTree
from .report import summarise
from .scenario import Scenario
from .scheduler import Scheduler
from .sessions import SessionTracker, cancel
from .users import RunContext

CONNECT_SECONDS = 10.0
OVERTIME_SECONDS = 5.0
PROGRESS_SECONDS = 15.0
_REST_SECONDS = 3.0
_SPARE_FILES = 200


class LoadTest:
    """One run of a scenario against the service at `url`. Nothing connects before `run`.

    Users steer in `styles`, by default all the server's. With `server_pid`, the server's CPU a plan
    is compared with a lone plan's in this process. That needs the server's `model`, unless it is
    one that has a name.

    Raises `InputError` for a bad argument, or for a host beyond loopback without `own_server`.
    """

    def __init__(
        self,
        url: str,
        scenario: Scenario,
        *,
        seed: int = 0,
        styles: Sequence[str] = (),
        api_key: str | None = None,
        own_server: bool = False,
        server_pid: int | None = None,
        model: str | None = None,
        redis_url: str | None = None,
        progress: Callable[[str], None] = lambda line: None,
    ) -> None:
        address = rest.http_options(url, api_key, CONNECT_SECONDS)["base_url"]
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
        self._progress, self._styles = progress, list(styles)
        self._scheduler, self._events = Scheduler(), EventLog()
        tree = None if server_pid is None else ProcessTree(server_pid)
        self._monitor = ServerMonitor(self._scheduler, self._events, tree, self._store)
        self._metadata: dict[str, Any] = {"url": str(address.copy_with(userinfo=b"")), "seed": seed}
        self._sessions: SessionTracker | None = None
        self._model, self._measures_cpu = model, tree is not None
        self._lone_plan: LonePlan | None = None

    def run(self) -> dict[str, Any]:
        """Return the report. Raises `MotionServeError` if the service cannot be reached.

        Ctrl-C ends the run early, and a second one also skips ending the sessions.
        """
        _raise_open_file_limit(2 * self._scenario.users + self._scenario.idle + _SPARE_FILES)
        try:
            with asyncio.Runner(loop_factory=auto_loop_factory()) as runner:  # uvloop, if installed
                runner.run(self._run())
        except KeyboardInterrupt:
            if "seconds" not in self._metadata:
                raise
        finally:
            if self._store is not None:
                self._store.close()
        self._metadata["sessions_not_ended"] = len(self._sessions.open) if self._sessions else 0
        if self._lone_plan is not None:
            if not self._metadata["interrupted"]:
                self._lone_plan.measure()  # again, as a machine's speed drifts
            self._metadata["lone_plan_cpu_ms"] = self._lone_plan.cpu_ms
        return summarise(self._metadata, self._scenario, self._events, self._monitor)

    async def _run(self) -> None:
        scheduler, scenario, monitor = self._scheduler, self._scenario, self._monitor
        async with AsyncClient(self._url, api_key=self._api_key) as client:
            options = rest.http_options(self._url, self._api_key, client.timeout)
            client.http = httpx.AsyncClient(**options, transport=AiohttpTransport(client.timeout))
            served, styles = await self._fetch_model(client)
            if self._measures_cpu:
                self._measure_lone_plan(served, styles)
            local_planner()  # or the first stream would load it while the clock runs
            gc.freeze()  # collecting what has been loaded would stall the clock too
            await monitor.prepare(min(_REST_SECONDS, scenario.seconds / 10))
            sessions = self._sessions = SessionTracker(client, scheduler, self._events)
            context = RunContext(scheduler, self._events, sessions, set(), scenario.transport)
            population = Population(context, scenario, styles, self._seed)
            scheduler.every(PROGRESS_SECONDS, self._report_progress)
            sampling = asyncio.create_task(monitor.sample_at(client.http, sample_times(scenario)))
            interrupted = True
            try:
                await scheduler.run(scenario.seconds, overtime=OVERTIME_SECONDS)
                interrupted = False
            finally:
                seconds = min(scheduler.now(), scenario.seconds)
                self._metadata |= {"seconds": seconds, "interrupted": interrupted}
                population.stop_measuring()
                await cancel([sampling])
                await monitor.sample(client.http)
                await population.disconnect_all()
                await sessions.end_all()

    async def _fetch_model(self, client: AsyncClient) -> tuple[dict[str, Any], list[str]]:
        """The server's model and the styles to steer in. It fails at once if the server is down."""
        patience, client.patience = client.patience, 0
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                model, styles = await client.model(), await client.styles()
            self._metadata["model"] = str(model["name"])
            self._metadata["expire_seconds"] = float(model["limits"]["expire_seconds"])
            names = [style["name"] for style in styles if style["name"] != IDLE]
        except TimeoutError:
            message = f"{self._metadata['url']} gave no answer in {CONNECT_SECONDS:g} s."
            raise MotionServeError(message) from None
        except (KeyError, TypeError, ValueError):
            raise MotionServeError(
                f"{self._metadata['url']} is not a motionserve service."
            ) from None
        if not names:
            raise MotionServeError(f"{self._metadata['url']} has no style to walk in.")
        if unknown := [name for name in self._styles if name not in names]:
            raise InputError(f"No style {unknown[0]!r:.80}. Choose from: {', '.join(names)}.")
        client.patience = patience
        return model, self._styles or names

    def _measure_lone_plan(self, served: dict[str, Any], styles: list[str]) -> None:
        try:
            self._lone_plan = LonePlan(self._model or served["name"], served, styles)
        except ModelError as error:
            if self._model is not None:
                raise
            self._progress(f"A lone plan is not timed; see --model. {error}")
        else:
            self._lone_plan.measure()

    def _report_progress(self, at: float) -> None:
        scenario = self._scenario
        if at == 0:
            peak = f"Up to {scenario.users} users and {scenario.idle} idle connections"
            self._progress(f"{peak} for {scenario.seconds:g} s. Ctrl-C stops early.")
        else:
            waits = self._events.values("plan", at - PROGRESS_SECONDS)
            self._progress(f"{at:5.0f} s: {len(waits)} plans, {(waits > LATE_SECONDS).sum()} late")


def _raise_open_file_limit(count: int) -> None:
    """Many systems allow a process 256 or 1,024 sockets until it asks for more."""
    if sys.platform == "win32":
        return
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed != resource.RLIM_INFINITY and allowed < count:
        with contextlib.suppress(OSError, ValueError):
            return resource.setrlimit(resource.RLIMIT_NOFILE, (count, most))
        raise InputError(f"This run needs {count} open files, and `ulimit -n` allows {most}.")
