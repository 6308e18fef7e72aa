"""What tests need from outside the repository. Absent, a test skips; in CI it fails."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def in_ci():
    return os.environ.get("CI") == "true"


def missing(reason):
    if in_ci():
        pytest.fail(f"{reason} (required in CI)")
    pytest.skip(reason)


def shared(relative):
    """A path under the folder of recorded vectors and sample files beside the checkout."""
    path = REPOSITORY.parent / "shared" / relative
    if not path.exists():
        missing(f"needs ../shared/{relative}")
    return path


def program(name):
    return shutil.which(name) or missing(f"needs the program {name}")
