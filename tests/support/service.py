"""A real `motionserve serve` for tests: started as a user does, stopped with Ctrl-C."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from support.cli import COMMAND

ADMIN_KEY = "the-operators-key-for-tests"
WITHOUT_RAY = [sys.executable, "-P", str(Path(__file__).with_name("without_ray.py"))]
"""A `command` for `Service`."""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Service:
    """Use it with `with`. `settings` become its configuration file."""

    def __init__(self, folder, *flags, command=COMMAND, env=None, cwd=None, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.log_path, config = folder / "serve.log", folder / "serve.yaml"
        config.write_text(yaml.safe_dump({"port": 0} | settings))
        self._command = [*command, "serve", "--config", str(config), *map(str, flags)]
        self._key = {"X-API-Key": settings.get("api_key", "")}
        self._options = {"env": os.environ | (env or {}), "cwd": cwd}

    def __enter__(self):
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        try:
            self.url = eventually(self._announced_url, 240)
        except BaseException:
            self.stop()
            raise
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        return self

    def __exit__(self, *exception):
        self.http.close()
        assert self.stop() == [], "processes were left behind"
        assert self.process.returncode == 0, self.log()

    def _announced_url(self):
        assert self.process.poll() is None, self.log()
        return (match := re.search(r"ready at (\S+)", self.log())) and match[1]

    def stop(self):
        """Press Ctrl-C. Returns the processes that outlived the service, which it then kills."""
        if self.process.poll() is not None:
            return []
        family = self.processes()
        os.killpg(self.process.pid, signal.SIGINT)
        try:
            self.process.wait(60)
        finally:
            left = [process for process in family if not is_gone(process)]
            for process in left:
                process.kill()
        return left

    def processes(self):
        leader = psutil.Process(self.process.pid)
        return [leader, *leader.children(recursive=True)]

    def log(self):
        return self.log_path.read_text()

    def events(self, name, **fields):
        lines = (line for line in self.log().splitlines(keepends=True) if line.endswith("}\n"))
        events = (json.loads(line) for line in lines if line.startswith('{"time"'))
        return [e for e in events if e["event"] == name and fields.items() <= e.items()]

    def metrics(self):
        """Values by name, such as `plans_total` or `refusals_total:full`."""
        families = text_string_to_metric_families(self.http.get("/metrics", headers=self._key).text)
        return {
            ":".join(
                [sample.name.removeprefix("motionserve_"), *sample.labels.values()]
            ): sample.value
            for family in families
            for sample in family.samples
        }
