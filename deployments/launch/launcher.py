"""Start the store, Ray and the application, monitor them, and leave nothing behind."""

import contextlib
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from ...core import MotionServeError
from ...inference import open_model
from ...motion.shapes.meshes import read_meshes
from .. import logs
from ..catalog import Catalog
from ..settings import Settings
from .loopback import LOOPBACK, private_environment
from .ports import bind
from .reaper import reaping
from .stores import start_store

RAY_TUNING = {
    # What RAY_SERVE_THROUGHPUT_OPTIMIZED sets, without its banner and its port for each replica.
    "RAY_SERVE_USE_GRPC_BY_DEFAULT": "1",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_REQUEST_PATH_LOG_BUFFER_SIZE": "1000",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
}
_OWN_RAY_TUNING = {
    "RAY_worker_niceness": "0",  # by default a plan would wait for every other program
    # glibc would hand a batch's arrays back to the system, and fault them in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(8 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(32 * 2**20),
    # Only Ray's dashboard would read these, and it is not started.
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_SERVE_METRICS_EXPORT_INTERVAL_MS": "10000",
    "RAY_raylet_report_resources_period_milliseconds": "500",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.2",
}
_RAY_CONSOLE = {
    "RAY_DISABLE_WORKER_LOG_PREFIX": "1",
    "RAY_DEDUP_LOGS": "0",
    "PYTHONWARNINGS": "ignore::DeprecationWarning",
}
READY_SECONDS = 120.0


@dataclass(frozen=True)
class Running:
    """What the user is told once the service is ready."""

    url: str
    model: str
    store: str


def serve(settings: Settings, announce: Callable[[Running], None]) -> None:
    """Run the service until SIGINT or SIGTERM. It changes this process's environment and folder.

    Raises `MotionServeError` if the service cannot start, or if Ray dies.
    """
    os.environ.setdefault(logs.FORMAT_VARIABLE, "plain" if sys.stderr.isatty() else "json")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as cleanup:
        _stop_on_signals()
        if settings.address is None:
            with bind(settings.host, settings.port) as probe:
                settings = settings.model_copy(update={"port": probe.getsockname()[1]})
        bundle = open_model(settings.model)
        bundle.verify()
        catalog = Catalog.from_settings(settings, bundle)
        if settings.meshes is not None and settings.address is None:
            read_meshes(settings.meshes)  # a bad folder shows now, and not in a replica's log
        if settings.address is None or Path(settings.model).exists():
            settings = settings.model_copy(update={"model": str(bundle.folder)})

        home = cleanup.enter_context(_private_folder())
        settings, store, redis = start_store(settings, home, cleanup)
        os.environ.update(RAY_TUNING | _RAY_CONSOLE)
        if settings.address is None:
            os.environ.update(_OWN_RAY_TUNING | private_environment(home))
        # Ray puts this folder on its workers' import path, where a user's redis.py would win.
        cleanup.enter_context(contextlib.chdir(home))

        from . import cluster  # only now: Ray reads the environment when it is imported

        host = cleanup.enter_context(cluster.running(settings, catalog, home))
        url = _url(host, settings.port)
        _wait_until_ready(url)
        announce(Running(url, bundle.manifest.name, store))
        while True:
            time.sleep(0.5)
            cluster.check_alive()
            if redis is not None and not redis.running:
                logs.warning("redis_restarted")
                redis.start()


def _stop_on_signals() -> None:
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]

    def stop(*_: object) -> None:
        for number in numbers:  # a second Ctrl-C must not cut the clean-up short
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # mind nohup
            signal.signal(number, stop)


@contextlib.contextmanager
def _private_folder() -> Iterator[Path]:
    # Ray's Unix sockets lie 70 characters deep in it, and such a path has room for about 100.
    parent = tempfile.gettempdir()
    parent = "/tmp" if len(parent) > 12 and os.access("/tmp", os.W_OK) else parent
    with (
        tempfile.TemporaryDirectory("", "mserve-", parent, ignore_cleanup_errors=True) as folder,
        reaping(Path(folder)),
    ):
        yield Path(folder)


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _wait_until_ready(url: str) -> None:
    deadline, last = time.monotonic() + READY_SECONDS, "no answer"
    with httpx.Client(trust_env=False, timeout=10) as http:
        while time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                if (response := http.get(f"{url}/readyz")).is_success:
                    return
                last = response.text
            time.sleep(0.2)
    raise MotionServeError(f"{url}/readyz is not ready after {READY_SECONDS:g} s: {last:.300}")
