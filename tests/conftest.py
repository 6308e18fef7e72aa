import functools
import os
import shutil

import hypothesis
import pytest

os.environ["HF_HUB_OFFLINE"] = "1"  # tests of `model pull` bring a hub of their own

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture stay together."""
    for item in items:
        group = "recipe" if "recipe_bundle" in item.fixturenames else item.path.as_posix()
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """No test reads or writes the real cache and data folders."""
    os.environ["MOTIONSERVE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MOTIONSERVE_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def recipe_bundle(tmp_path_factory):
    """The bundle of recipe weights of a size, "small" or "full", written when first asked for."""
    from support import reference

    folder = tmp_path_factory.mktemp("recipe")
    yield functools.cache(lambda size: reference.write_recipe_bundle(folder / size, size))
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def recipe_planner(recipe_bundle):
    from motionserve.planner import Planner

    return functools.cache(lambda size: Planner.load(recipe_bundle(size).folder))


@pytest.fixture(scope="session")
def service(tmp_path_factory, private_user_folders):
    """The service in one process without Ray, shared by every test that does it no harm."""
    from support.service import ADMIN_KEY, WITHOUT_RAY, Service

    with Service(
        tmp_path_factory.mktemp("service"),
        command=WITHOUT_RAY,
        admin_key=ADMIN_KEY,
        fallback=False,  # so that a busy machine cannot change a stream's plans
        allowed_origins=["https://game.example"],
        trusted_proxies=["127.0.0.1"],
        sessions={"max_actors": 3, "idle_seconds": 5, "busy_plan_seconds": 60},
    ) as running:
        yield running


@pytest.fixture(scope="session")
def starter(private_user_folders):
    from motionserve.planner import Planner

    return Planner.load("starter")
