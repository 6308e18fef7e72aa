"""Pulling stand-ins for Unitree's meshes from a server on loopback."""

import pytest

from motionserve.core.files import sha256_of
from motionserve.inference import ModelError
from motionserve.inference.release import download, published
from motionserve.inference.release.meshes import pull_meshes
from motionserve.motion.shapes import meshes
from support.releases import PUBLISHED
from support.stl import box, write_meshes

HEAD = "assets/head_link.STL"


@pytest.fixture
def source(hub, tmp_path, monkeypatch):
    """The served folder, whose files count as the published ones."""
    folder = hub.folders["/menagerie/resolve/0"] = write_meshes(tmp_path / "unitree_g1")
    files = {name: sha256_of(folder / name) for name in PUBLISHED.meshes.files}
    pinned = PUBLISHED.meshes.model_copy(
        update={"url": f"{hub.url}/menagerie/resolve/0", "files": files}
    )
    monkeypatch.setattr(published, "G1", published.G1.model_copy(update={"meshes": pinned}))
    return folder


def test_every_mesh_and_the_licence_have_a_pinned_hash():
    files = PUBLISHED.meshes.files
    assert files.keys() == {"LICENSE", *(f"assets/{name}.STL" for name in meshes.FILES)}
    assert {len(bytes.fromhex(sha256)) for sha256 in files.values()} == {32}


def test_a_well_formed_mesh_with_another_hash_is_refused(source, tmp_path):
    (source / HEAD).write_bytes(box((0.1, 0.1, 0.1)))
    with pytest.raises(ModelError, match=r"head_link\.STL arrived without its published SHA-256"):
        pull_meshes()
    assert meshes.find_meshes() == []
    assert not list((tmp_path / "cache").rglob("head_link*"))


def test_a_pull_that_breaks_off_goes_on_and_then_works_offline(source, hub, tmp_path):
    hub.faults["assets/pelvis.STL"] = [("cut", 100), *[503] * len(download.ATTEMPT_WAITS)]
    with pytest.raises(ModelError, match=r"Cannot download the meshes.*503"):
        pull_meshes()
    assert meshes.find_meshes() == []
    assert not list((tmp_path / "cache").rglob("pelvis.STL"))

    pulled = pull_meshes()
    assert hub.transfers.count((HEAD, 0)) == 1
    assert (pulled / "LICENSE").is_file()
    assert len(meshes.find_meshes()) == len(meshes.FILES)
    hub.requests.clear()
    assert (pull_meshes(), hub.requests) == (pulled, [])


def test_pulling_again_replaces_only_a_changed_mesh(source, hub):
    head = pull_meshes() / "head_link.STL"
    head.write_bytes(box((0.1, 0.1, 0.1)))
    hub.transfers.clear()
    pull_meshes()
    assert head.read_bytes() == box()
    assert {name for name, _ in hub.transfers} == {HEAD}


def test_the_hubs_token_is_not_sent_with_the_meshes(source, hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up")
    pull_meshes()
    assert {headers["Authorization"] for _, headers in hub.requests} == {None}
