"""The package as users install it: outside the checkout, without PyTorch or redis-server."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

from motionserve.client import Client
from motionserve.planner import Command
from support import REPOSITORY, program
from support.service import Service


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def dependencies(name, extras=frozenset(), found=None):
    """The installed distributions that `name` needs, by its own metadata."""
    found = {} if found is None else found
    for requirement in map(Requirement, metadata.requires(name) or []):
        marker, key = requirement.marker, (requirement.name, frozenset(requirement.extras))
        if key not in found and (
            not marker or any(marker.evaluate({"extra": e}) for e in {"", *extras})
        ):
            found[key] = metadata.distribution(requirement.name)
            dependencies(*key, found)
    return list(found.values())


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout as it stands."""
    folder, git = tmp_path_factory.mktemp("repository"), program("git")
    for name in run(git, "ls-files", "-co", "--exclude-standard", cwd=REPOSITORY).splitlines():
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    run(git, "init", cwd=folder)
    run(git, "add", ".", cwd=folder)
    run(git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m.", cwd=folder)
    return folder


def install(source, tmp_path):
    """The `bin` folder of a new environment. It holds only the declared dependencies, linked from
    this one so that nothing is downloaded."""
    pip = [sys.executable, "-m", "pip"]
    offline = ["--no-deps", "--no-index", "--no-cache-dir", "--no-build-isolation"]
    run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)

    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv" / "bin" / "python"
    run(*pip, "--python", python, "install", *offline, *tmp_path.glob("*.whl"))
    site = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
    for distribution in dependencies("motionserve"):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))
    assert not (site / "torch").exists()
    assert sum(f.stat().st_size for f in (site / "motionserve/inference/starter").rglob("*")) < 12e6
    return python.parent


def contents(installed):
    (package,) = installed.parent.glob("lib/*/site-packages/motionserve")
    files = (file for file in package.rglob("*.*") if file.suffix != ".pyc")
    return {file.relative_to(package): file.read_bytes() for file in files}


@pytest.mark.ray
@pytest.mark.slow
def test_plan_and_serve_work_among_a_users_own_modules(repository, starter, tmp_path):
    """A git URL installs the same files as a wheel, so only one of them is run."""
    installed = install(f"git+{repository.as_uri()}", tmp_path / "git")
    assert contents(installed) == contents(install(repository, tmp_path / "wheel"))
    data = run("git", "ls-files", "*/*.toml", "*.npz", "*.graph", cwd=repository).split()
    assert len(data) > 10 and set(map(Path, data)) <= set(contents(installed))
    project = tmp_path / "project"
    (project / "training").mkdir(parents=True)
    for name in ("inference.py", "planner.py", "redis.py", "training/__init__.py"):
        (project / name).write_text("raise SystemExit('the user\\'s own module was imported')")
    env, command = {"PATH": str(installed), "PYTHONPATH": ""}, installed / "motionserve"
    forward = Command(move=(0, 1))

    run(command, "plan", "--seconds", "1", "-o", "walk.csv", cwd=project, env=os.environ | env)
    expected = starter.agent().play(forward, 30).qpos()
    np.testing.assert_allclose(np.loadtxt(project / "walk.csv", delimiter=","), expected, atol=1e-5)
    refusal = subprocess.run([command, "train", "-o", "model"], capture_output=True, cwd=project)
    assert b"train" in refusal.stderr and b"Traceback" not in refusal.stderr

    with Service(tmp_path / "service", command=[command], env=env, cwd=project) as service:
        assert "Sessions: SQLite" in service.log()
        assert service.http.get("/").is_success
        with Client(service.url) as client, client.agent() as agent:
            np.testing.assert_array_equal(agent.play(forward, 30).qpos(), expected)


def test_exactly_one_onnx_runtime_is_required_on_each_platform():
    requirements = [Requirement(text) for text in metadata.requires("motionserve")]
    markers = [r.marker for r in requirements if r.name.startswith("onnxruntime")]
    for system, machine in [
        *(("linux", machine) for machine in ("x86_64", "aarch64", "ppc64le")),
        *(("win32", machine) for machine in ("AMD64", "ARM64")),
        ("darwin", "arm64"),
    ]:
        platform = {"sys_platform": system, "platform_machine": machine, "extra": ""}
        assert sum(marker.evaluate(platform) for marker in markers) == 1
