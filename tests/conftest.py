import os

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """No test reads or writes the real cache and data folders."""
    os.environ["MOTIONSERVE_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["MOTIONSERVE_DATA_DIR"] = str(tmp_path_factory.mktemp("data"))
