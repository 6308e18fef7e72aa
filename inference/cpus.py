"""How many CPUs this process is really granted, and how many of them a stage can use."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

PARAMETERS_PER_THREAD = 4_000_000
"""With less work than this, a thread costs more to wake than it saves."""
MAX_THREADS = 16


def stage_threads(parameters: int, share: int | None = None) -> int:
    """The threads for a stage of this size, within the CPUs granted and the caller's `share`."""
    useful = parameters // PARAMETERS_PER_THREAD
    return max(1, min(useful, granted_cpus(), share or MAX_THREADS))


def granted_cpus(root: Path = Path("/")) -> int:
    """The least of the machine's cores, the process's affinity and its cgroups' quotas.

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
    """The process's CPU cgroups of either version, with those above, whose quotas bind it too."""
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
