"""The shape of the code base."""

import ast
import graphlib
import importlib
import subprocess
import sys

import pytest

from support import REPOSITORY

LAYERS = "cli benchmarks deployments client training planner inference styles motion core".split()  # noqa: SIM905


def imported(path):
    """The folders of ours and the top-level packages that a file imports."""
    package = path.relative_to(REPOSITORY).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield (*base, *(node.module or node.names[0].name).split("."))[0]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_folders_below_it(layer):
    forbidden = {"motionserve", *LAYERS[: LAYERS.index(layer)]}
    for path in (REPOSITORY / layer).rglob("*.py"):
        assert not forbidden & set(imported(path)), path


def test_no_modules_import_each_other_in_a_circle():
    """Late and type-only imports count too. A package is its export list, not its modules."""
    modules = {
        path.relative_to(REPOSITORY).with_suffix("").parts: path
        for layer in LAYERS
        for path in (REPOSITORY / layer).rglob("*.py")
    }
    needs = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*name[: -node.level], *filter(None, (node.module or "").split(".")))
                for alias in node.names:
                    module = (*base, alias.name)
                    choices = module, (*module, "__init__"), base, (*base, "__init__")
                    needs[name].add(next(each for each in choices if each in modules))
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(modules)


def test_the_library_and_the_command_start_without_heavy_imports():
    code = (
        "import sys, motionserve.client, motionserve.cli.main\n"
        "import motionserve.deployments.launch.launcher\n"
        "heavy = {'ray', 'torch', 'numba', 'scipy', 'matplotlib', 'onnx', 'onnxruntime'}\n"
        "print(*heavy & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


@pytest.mark.parametrize(
    ("package", "promised"),
    [
        ("client", "AsyncClient Client Credentials ServiceError"),
        ("deployments", "build"),
        ("inference", "Bundle ModelError open_model"),
        ("motion", "Clip InputError MotionServeError Skeleton read_clip write_clip"),
        ("planner", "Agent Command Plan Planner play_script read_script"),
        ("styles", "Style read_style write_style"),
    ],
)
def test_exports(package, promised):
    module = importlib.import_module(f"motionserve.{package}")
    assert set(promised.split()) <= set(module.__all__) <= set(vars(module))
