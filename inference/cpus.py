"""Counting the CPUs that this process may use, and choosing a stage's threads."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

PARAMETERS_PER_THREAD = 4_000_000
"""With less work than this, a thread costs more to wake than it saves."""
MAX_THREADS = 16


def stage_threads(parameters: int, share: int | None = None) -> int:
    """Choose the threads for a stage of `parameters` weights, at most `share` if that is given."""
    useful = parameters // PARAMETERS_PER_THREAD
    return max(1, min(useful, available_cpus(), share or MAX_THREADS))


def available_cpus(root: Path = Path("/")) -> int:
    """Count the usable CPUs: the least of the cores, the affinity and the cgroups' quotas.

    A quota is rounded down, because a thread that is throttled holds up the others.
    """
    limits: list[float] = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    for folder in _cgroups(root):
        second = _read(folder / "cpu.max")
        first = f"{_read(folder / 'cpu.cfs_quota_us')} {_read(folder / 'cpu.cfs_period_us')}"
        match (second or first).split():
            case [quota, period] if quota.isdigit() and period.isdigit():  # else "max" or -1
                limits.append(int(quota) / max(int(period), 1))
    return max(1, int(min(limits)))


def _cgroups(root: Path) -> Iterator[Path]:
    """Yield the process's CPU cgroups (v1 or v2) and their ancestors, whose quotas apply too."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or "cpu" in controllers.split(","):
            mount = root / "sys/fs/cgroup" / ("cpu" if controllers else "")
            group = PurePosixPath(path.lstrip("/"))
            yield from (mount / folder for folder in (group, *group.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text("ascii", "replace")
    except OSError:
        return ""
