import os
import shutil
import socket
from types import SimpleNamespace

import huggingface_hub.constants
import huggingface_hub.file_download
import pytest

from motionserve.inference.release import download, published
from support import releases
from support.hub import CHUNK_BYTES, HUB_VARIABLES, Hub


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


@pytest.fixture
def hub(release, originals, tmp_path, monkeypatch):
    """A stand-in hub that this process downloads from, without waits between retries."""

    def loopback_only(host, *arguments, resolve=socket.getaddrinfo, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    for module in (download, huggingface_hub.file_download, huggingface_hub.utils._http):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setattr(huggingface_hub.constants, "DOWNLOAD_CHUNK_SIZE", CHUNK_BYTES)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_TOKEN_PATH", str(tmp_path / "hf/token"))
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(HUB_VARIABLES)]:
        monkeypatch.delenv(name)
    with Hub(release, originals) as hub:
        for name, value in hub.environment(tmp_path).items():
            monkeypatch.setenv(name, value)
        yield hub
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
