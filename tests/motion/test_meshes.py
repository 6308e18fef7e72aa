"""Reading and fetching the G1's meshes, on stand-ins."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from motionserve.inference.release.meshes import pull_meshes
from motionserve.motion import FormatError, MotionServeError, g1, meshes
from support.stl import box, write_meshes


@pytest.fixture
def folder(tmp_path):
    return write_meshes(tmp_path / "unitree_g1")


def test_each_link_is_in_its_joints_frame_and_faces_outward(folder):
    found = meshes.read_meshes(folder)
    assert {mesh.joint for mesh in found} == {"pelvis_skel"} | {f"{n}_skel" for n in g1.HINGE_NAMES}
    pelvis = found[0]
    np.testing.assert_allclose(np.ptp(pelvis.vertices, axis=0), (0.04, 0.02, 0.06), atol=1e-6)
    volume = np.linalg.det(pelvis.vertices[pelvis.triangles]).sum() / 6
    assert volume == pytest.approx(0.04 * 0.02 * 0.06, rel=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "lacks head_link.STL"),
        (box()[:-7], "cut short"),
        (b"solid head\nendsolid\n", "not a binary STL"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (box((60, 40, 20)), "in metres"),
    ],
    ids=["missing", "short", "text", "pointer", "millimetres"],
)
def test_a_bad_mesh_is_named(folder, content, message):
    path = folder / "assets/head_link.STL"
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(FormatError, match=message):
        meshes.read_meshes(folder)


def test_a_pull_that_breaks_off_goes_on_and_then_works_offline(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("MOTIONSERVE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    asked, head = [], folder / "assets/head_link.STL"

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    head.unlink()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Handler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        source = f"http://127.0.0.1:{server.server_port}"
        try:
            with pytest.raises(MotionServeError, match=r"Cannot download head_link\.STL.*404"):
                pull_meshes(source)
            assert meshes.find_meshes() == []
            head.write_bytes(box())
            pulled = pull_meshes(source)
        finally:
            server.shutdown()
    assert asked.count("/assets/pelvis.STL") == 1
    assert pull_meshes(source) == pulled
    assert (pulled / "LICENSE").is_file()
    assert len(meshes.find_meshes()) == len(meshes.FILES)
