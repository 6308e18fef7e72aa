import numpy as np
import pytest

from motionserve.motion import FormatError, read_clip
from motionserve.motion.ik import Fixed, Hinge, find_rig, preset_rig, read_rig
from motionserve.motion.skeletons import SKELETONS
from support import shared

SMPL = SKELETONS["smplx22"]
TEXT = """version = 1
preset = "smplx22"
[limits]
left_knee = { type = "hinge", axis = [1, 0, 0], range = [0, 90] }
neck = { type = "fixed" }
"""


@pytest.mark.parametrize("name", SKELETONS)
def test_each_skeleton_has_a_preset(name):
    rig = preset_rig(name)
    assert len(rig.groups) == 5 and len(rig.parts) == 15 and len(rig.limits) > 15
    assert find_rig(SKELETONS[name]).parts == rig.parts


def test_cmu_has_one_for_any_subject():
    for name in ("02_01", "127_04"):
        skeleton = read_clip(shared(f"data/cmu/{name}.bvh.gz")).skeleton
        assert isinstance(preset_rig(skeleton).limits["LeftLeg"], Hinge)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_changes_a_preset(tmp_path, encoding):
    (path := tmp_path / "rig.toml").write_text(TEXT, encoding, newline="\r\n")
    limits = read_rig(path, SMPL).limits
    assert limits["left_knee"].range == pytest.approx((0, np.pi / 2))
    assert isinstance(limits["neck"], Fixed) and "right_knee" in limits


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "version"),
        ("neck", "nose", "no joint 'nose'"),
        ("[0, 90]", "[90, 0]", "lowest to its highest"),
        ("[1, 0, 0]", "[0, 0, 0]", "not all zero"),
        ("[limits]", "[limits", "not TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (path := tmp_path / "rig.toml").write_text(TEXT.replace(old, new))
    with pytest.raises(FormatError, match=message):
        read_rig(path, SMPL)
