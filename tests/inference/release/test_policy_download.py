"""Pulling a stand-in for the tracking policy from a server on loopback."""

import json

import pytest

from motionserve.core import sha256_of
from motionserve.inference.release import published
from motionserve.motion.physics import pulled_policy_path
from support import shared
from support.cli import refuses, succeeds
from support.releases import PUBLISHED


@pytest.fixture
def served(hub, tmp_path, monkeypatch):
    """The served file, which counts as the published one."""
    hub.folders["/wbc/resolve/0"], file = tmp_path, tmp_path / "policy.onnx"
    file.write_bytes(b"weights" * 1000)
    facts = {"url": f"{hub.url}/wbc/resolve/0/policy.onnx", "sha256": sha256_of(file)}
    pinned = PUBLISHED.policy.model_copy(update=facts)
    monkeypatch.setattr(published, "G1", published.G1.model_copy(update={"policy": pinned}))
    return file


def test_the_pinned_hash_is_that_of_the_policy_that_is_tested():
    file, pinned = shared("data/physics/wbc-policy.onnx"), PUBLISHED.policy
    assert (sha256_of(file), file.stat().st_size) == (pinned.sha256, pinned.size)


def test_a_pull_tells_of_the_training_data_and_then_works_offline(served, hub):
    assert "LAFAN1, which is CC BY-NC-ND" in succeeds("model", "pull", "g1-policy").stderr
    assert pulled_policy_path().read_bytes() == served.read_bytes()
    hub.requests.clear()
    report = json.loads(succeeds("model", "pull", "g1-policy", "--json").stdout)
    assert (report["file"], hub.requests) == (str(pulled_policy_path()), [])


def test_another_file_is_refused(served):
    served.write_bytes(b"other weights")
    assert "without its published SHA-256" in refuses("model", "pull", "g1-policy")
    assert not pulled_policy_path().exists()
