import os

import pytest

from motionserve.inference import cpus


@pytest.fixture
def big_machine(monkeypatch):
    monkeypatch.setattr(cpus.psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(32)), raising=False)


def v1(folder, quota):
    return {f"cpu/{folder}/cpu.cfs_quota_us": quota, f"cpu/{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("", {}, 32),
        ("0::/", {"cpu.max": "max 100000"}, 32),
        ("0::/", {"cpu.max": "400000 100000"}, 4),
        ("0::/", {"cpu.max": "250000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "9900000 100000"}, 32),
        ("0::/", {"cpu.max": "\xff nonsense"}, 32),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("0::/pod/app", {"other/cpu.max": "100000 100000"}, 32),
        ("4:cpu,cpuacct:/job\n3:cpuset:/\n0::/", v1("job", "600000"), 6),
        ("4:cpu,cpuacct:/job", v1("job", "-1"), 32),
        ("4:cpu,cpuacct:/docker/abc", v1(".", "200000"), 2),  # a container sees its own as the top
    ],
)
def test_granted_cpus(big_machine, tmp_path, membership, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n", "latin-1")
    assert cpus.available_cpus(tmp_path) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_real_affinity_binds():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert cpus.stage_threads(10**9, share=8) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("parameters", "granted", "share", "expected"),
    [
        (2e6, 8, None, 1),
        (2e6, 8, 4, 1),
        (12e6, 8, None, 3),
        (137e6, 8, None, 8),
        (137e6, 8, 2, 2),
        (137e6, 2, 8, 2),
        (137e6, 64, None, 16),
        (137e6, 64, 24, 24),
    ],
)
def test_a_stage_takes_the_threads_that_it_can_use(
    monkeypatch, parameters, granted, share, expected
):
    monkeypatch.setattr(cpus, "available_cpus", lambda: granted)
    assert cpus.stage_threads(int(parameters), share) == expected
