"""The CPU time and memory of a server on this machine, by part."""

import os
import re
import threading
from collections import Counter

import psutil

from ...core import InputError

PARTS = (
    "proxy",
    "ingress",
    "directory",
    "actors",
    "root",
    "pose",
    "vq",
    "redis",
    "ray",
    "launcher",
)

_REPLICA = re.compile(r"ray::ServeReplica:[^:]*:(Ingress|Directory|Root|Pose|Vq)\b")


def part_of(title: str) -> str:
    """The part that a descendant of the launcher belongs to, by its command line."""
    if replica := _REPLICA.match(title):
        return replica[1].lower()
    if title.startswith("ray::SessionActor"):
        return "actors"
    if title.startswith("ray::ProxyActor") or "haproxy" in title.lower().partition(" ")[0]:
        return "proxy"
    return "redis" if "redis-server" in title else "ray"


class ProcessTree:
    """A launcher and its descendants. Raises `InputError` if there is no process `pid`."""

    def __init__(self, pid: int) -> None:
        try:
            self._launcher = psutil.Process(pid)
        except (OverflowError, ValueError, psutil.Error):
            raise InputError(f"There is no process {pid} on this machine.") from None
        self._last_cpu: dict[psutil.Process, float] = {}
        self._cpu: dict[str, float] = dict.fromkeys(PARTS, 0.0)
        self._lock = threading.Lock()

    def measure(self) -> tuple[dict[str, float], dict[str, int]]:
        """By part: CPU seconds so far, ended processes included, and bytes of memory now."""
        with self._lock:
            return self._measure()

    def _measure(self) -> tuple[dict[str, float], dict[str, int]]:
        try:
            processes = [self._launcher, *self._launcher.children(recursive=True)]
        except psutil.Error:
            processes = []
        seen: dict[psutil.Process, float] = {}
        memory: Counter[str] = Counter()
        for process in processes:
            if process.pid == os.getpid():
                continue
            try:
                title, times, size = " ".join(process.cmdline()), process.cpu_times(), _pss(process)
            except psutil.Error:
                continue
            part = "launcher" if process is self._launcher else part_of(title)
            seen[process] = times.user + times.system
            self._cpu[part] += seen[process] - self._last_cpu.get(process, 0.0)
            memory[part] += size
        self._last_cpu = seen
        return dict(self._cpu), dict(memory)


def _pss(process: psutil.Process) -> int:
    """Resident memory with shared pages divided among their users, where the system tells."""
    try:
        return process.memory_full_info().pss
    except (AttributeError, psutil.AccessDenied):
        return process.memory_info().rss
