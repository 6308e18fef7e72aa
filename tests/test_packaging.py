"""The package as users install it: outside the checkout, without PyTorch or redis-server."""

import ast
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from motionserve.client import Client
from motionserve.planner import Command
from support import REPOSITORY, program
from support.service import Service

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
REQUIREMENTS = [Requirement(text) for text in PROJECT["dependencies"]]
PACKAGES = sorted({path.parent.name for path in REPOSITORY.glob("*/__init__.py")} - {"tests"})
PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--no-deps", "--no-index", "--no-cache-dir", "--no-build-isolation"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def dependencies(requirements, extras=frozenset(), found=None):
    """The installed distributions that meet `requirements`, and those that they need."""
    found = {} if found is None else found
    for requirement in requirements:
        marker, key = requirement.marker, (requirement.name, frozenset(requirement.extras))
        if key not in found and (
            not marker or any(marker.evaluate({"extra": e}) for e in {"", *extras})
        ):
            found[key] = metadata.distribution(requirement.name)
            dependencies(map(Requirement, found[key].requires or []), requirement.extras, found)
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


def build_wheel(source, folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def install(wheel, tmp_path):
    """The `bin` folder of a new environment. It holds only the declared dependencies, linked from
    this one so that nothing is downloaded."""
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv" / "bin" / "python"
    run(*PIP, "--python", python, "install", *OFFLINE, wheel)
    site = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
    for distribution in dependencies(REQUIREMENTS):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))
    assert not (site / "torch").exists()
    assert sum(f.stat().st_size for f in (site / "motionserve/inference/starter").rglob("*")) < 12e6
    return python.parent


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info" not in name}


@pytest.mark.slow
def test_the_wheel_holds_every_package_whole_and_marks_it_as_typed(repository, tmp_path):
    """`motionserve` is a namespace package, so each package in it needs the marker (PEP 561)."""
    shipped = contents(build_wheel(repository, tmp_path / "folder"))
    tracked = run("git", "ls-files", *PACKAGES, cwd=repository).splitlines()
    assert sorted(shipped) == sorted(f"motionserve/{name}" for name in tracked)
    assert {f"motionserve/{package}/py.typed" for package in PACKAGES} <= set(shipped)
    assert shipped == contents(build_wheel(f"git+{repository.as_uri()}", tmp_path / "git"))


@pytest.mark.ray
@pytest.mark.slow
def test_plan_and_serve_work_among_a_users_own_modules(repository, starter, tmp_path):
    installed = install(build_wheel(repository, tmp_path), tmp_path)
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
    markers = [r.marker for r in REQUIREMENTS if r.name.startswith("onnxruntime")]
    for system, machine in [
        *(("linux", machine) for machine in ("x86_64", "aarch64", "ppc64le")),
        *(("win32", machine) for machine in ("AMD64", "ARM64")),
        ("darwin", "arm64"),
    ]:
        platform = {"sys_platform": system, "platform_machine": machine, "extra": ""}
        assert sum(marker.evaluate(platform) for marker in markers) == 1


def test_every_top_level_package_is_installed():
    setuptools = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["tool"][
        "setuptools"
    ]
    assert setuptools["package-dir"] == {f"motionserve.{name}": name for name in PACKAGES}
    assert [name for name in PACKAGES if not (REPOSITORY / name / "py.typed").exists()] == []


def test_every_imported_library_is_declared():
    modules = set()
    for path in (path for name in PACKAGES for path in (REPOSITORY / name).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    extras = (PROJECT["optional-dependencies"][name] for name in ("train", "render"))
    optional = [Requirement(text) for extra in extras for text in extra]
    declared = {canonicalize_name(each.name) for each in REQUIREMENTS + optional}
    providers = metadata.packages_distributions()
    for module in modules - sys.stdlib_module_names:
        assert declared & set(map(canonicalize_name, providers.get(module, [module]))), module


@pytest.mark.parametrize(
    ("name", "version", "fault"),
    [
        ("uvicorn", "0.50.0", "it reads a browser's two subprotocols as one"),
        ("uvicorn", "0.52.0", "a flooding client is cut off without its error message"),
        ("filelock", "3.13.4", "FileLock has no `blocking`"),
        ("pydantic", "2.10.0", "it refuses a `default_factory` on an annotated field"),
    ],
)
def test_versions_that_do_not_work_are_ruled_out(name, version, fault):
    """`make test-lowest` shows that the bounds themselves work."""
    (requirement,) = (each for each in REQUIREMENTS if each.name == name)
    assert version not in requirement.specifier, fault
