import shutil

import pytest

from motionserve.inference.release import published
from support import releases


@pytest.fixture(scope="session")
def model():
    return releases.Model.tiny()


@pytest.fixture(scope="session")
def originals(model, tmp_path_factory):
    """A tiny stand-in in each layout. Tests that change one take a `copy`."""
    folder = tmp_path_factory.mktemp("releases")
    return {name: releases.write_release(folder / name, name, model) for name in releases.LAYOUTS}


@pytest.fixture
def release(originals, monkeypatch):
    """The tiny stand-ins count as the published files."""
    monkeypatch.setattr(published, "G1", releases.as_published(originals))
    return published.G1


@pytest.fixture
def copy(originals, release, tmp_path):
    yield lambda layout: shutil.copytree(originals[layout], tmp_path / "source", dirs_exist_ok=True)
    shutil.rmtree(tmp_path)


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/bundle"
