"""Reading and fetching the G1's meshes, on stand-ins."""

import numpy as np
import pytest

from motionserve.motion import FormatError, g1
from motionserve.motion.shapes import meshes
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
