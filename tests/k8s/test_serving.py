"""The manifests' Serve configuration, on a local Ray."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY, missing, program


@pytest.mark.ray
@pytest.mark.slow
def test_the_cpu_overlay_serves_through_haproxy():
    """It listens on every interface, so it runs in a network of its own, with only loopback."""
    for name in ("kubectl", "redis-server"):
        program(name)
    isolated = [program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode:
        missing("needs the right to make a network namespace")
    checks = [sys.executable, "-m", "pytest", Path(__file__).with_name("inside_namespace.py")]
    result = subprocess.run(
        [*isolated, "sh", "-c", '"$0" link set lo up && exec "$@"', program("ip"), *checks],
        capture_output=True,
        text=True,
        cwd=REPOSITORY,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout and " skipped" not in result.stdout
