"""`data/` holds files that version 0.1.0 (commit 266a885) wrote from the starter model's motion.

They stand for what users have stored, so they are never written again. `expected.json` and
`expected.npz` hold what that version read from them, and what it did next.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).parent / "data"


@pytest.fixture
def data(tmp_path):
    """A copy, since opening a file may migrate it."""
    return shutil.copytree(DATA, tmp_path / "data")


@pytest.fixture(scope="session")
def expected():
    with np.load(DATA / "expected.npz") as arrays:
        return json.loads((DATA / "expected.json").read_text("utf-8")) | dict(arrays)
