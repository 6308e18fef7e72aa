import numpy as np
import pytest

from motionserve.motion import read_clip, read_clip_file, write_clip
from support.motion_files import assert_same_motion, human, refusal

ARM = """# An arm [made up]
[Header]
FileType htr
FileVersion 1
NumFrames 2
DataFrameRate 60   # a comment
EulerRotationOrder ZYX
CalibrationUnits mm
RotationUnits Degrees
GlobalAxisofGravity Y
BoneLengthAxis Y
ScaleFactor 1.00
[SegmentNames&Hierarchy]
lower arm\tupper arm
upper arm\tGLOBAL
[BasePosition]
upper arm\t0 1000 0 0 0 90 300
lower arm\t0 300 0 0 0 0 250
[upper arm]
#Fr Tx Ty Tz Rx Ry Rz SF
1 0 0 0 0 0 0 1
2 100 0 0 90 90 0 1
[lower arm]
1 0 0 0 0 0 0 1
2 0 50 0 0 0 0 1
[EndOfFile]
"""
# The base turns y to -x. In frame 1, Ry Rx first turns y to x, which the base then turns to y.
POSITIONS = np.array([[[0, 1, 0], [-0.3, 1, 0]], [[0.1, 1, 0], [0.1, 1.35, 0]]])


def saved(tmp_path, text):
    (path := tmp_path / "arm.HTR").write_bytes(text.encode())
    return path


def test_frames_add_to_the_base_pose_which_becomes_the_rest_pose(tmp_path):
    file = read_clip_file(saved(tmp_path, ARM))
    assert (file.format, file.notes, file.clip.fps) == ("HTR", (), 60)
    assert file.clip.skeleton.joint_names == ("upper arm", "lower arm")
    np.testing.assert_allclose(file.clip.positions(), POSITIONS, atol=1e-12)
    np.testing.assert_allclose(file.clip.skeleton.offsets[1], [-0.3, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"Units mm": "Units Inches"}, POSITIONS * 25.4),
        ({"Factor 1.00": "Factor 2"}, POSITIONS * 2),
        ({"Gravity Y": "Gravity Z"}, POSITIONS[..., [0, 2, 1]] * [1, 1, -1]),
        ({"Degrees": "radians", " 90": f" {np.pi / 2}"}, POSITIONS),
        ({"ZYX": "XYZ"}, [POSITIONS[0], [[0.1, 1, 0], [0.1, 1, 0.35]]]),
    ],
)
def test_the_header_is_obeyed(tmp_path, changes, expected):
    text = ARM
    for old, new in changes.items():
        text = text.replace(old, new)
    np.testing.assert_allclose(read_clip(saved(tmp_path, text)).positions(), expected, atol=1e-9)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "A title\n" + text.replace("\n", "\t\n\n"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace(".", ",").replace("\t", ";").replace(" ", ";"),
        lambda text: text.replace("\t", "  ").replace("[EndOfFile]", ""),
        lambda text: text.replace("NumFrames 12", "NumFrames 11").replace("Header", "HEADER"),
    ],
)
def test_ordinary_variants_read_alike(tmp_path, change):
    write_clip(clip := human(), path := tmp_path / "ours.htr")
    assert_same_motion(read_clip(saved(tmp_path, change(path.read_text()))), clip)


def test_our_segments_point_along_y(tmp_path):
    write_clip(human(), path := tmp_path / "ours.htr")
    base = path.read_text().partition("[BasePosition]")[2].splitlines()
    rows = {line.split()[0]: np.array(line.split()[1:], float) for line in base[1:22]}
    np.testing.assert_allclose(rows["LeftHand"][:3], [0, 25, 0], atol=1e-5)
    assert rows["LeftForeArm"][6] == pytest.approx(25)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2 0 50 0 0 0 0 1", "2 0 50 0 0 0", "line 25 has 6 numbers where 8"),
        ("2 0 50 0 0 0 0 1\n", "", "'lower arm' has 1 frames"),
        ("[lower arm]", "[other]", "no frames for the segment 'lower arm'"),
        ("\tupper arm", "\tshoulder", "line 14"),
        ("\tGLOBAL", "\tlower arm", "loop"),
        ("0 0 0 250", "0 0 x 250", "line 18 has 'x'"),
        ("ZYX", "ZYZ", "line 7: EulerRotationOrder"),
        ("Units mm", "Units cubits", "line 8: CalibrationUnits"),
        ("FileVersion 1", "FileVersion 2", "version 2"),
        ("[BasePosition]", "", "no [BasePosition]"),
    ],
)
def test_damage_is_refused_by_line(tmp_path, old, new, cause):
    assert cause in refusal(saved(tmp_path, ARM.replace(old, new)))
