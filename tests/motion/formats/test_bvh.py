import gzip
import re
from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import edit, read_clip, read_clip_file, write_clip
from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.euler import euler_curves
from support.motion_files import HUMAN, assert_same_motion, human, inferred, refusal

ARM = """HIERARCHY
ROOT mixamorig:Hips
{
  OFFSET 7 8 9
  CHANNELS 6 Yrotation Xrotation Zrotation Xposition Yposition Zposition
  JOINT Bip01 L Thigh
  {
    OFFSET 1 0 0
    CHANNELS 0
    JOINT slider.L
    {
      OFFSET 0 2 0.5
      CHANNELS 3 Xposition Yposition Zrotation
      JOINT tip
      {
        OFFSET 3 0 0
        End Site
        {
          OFFSET 0 0 4
        }
      }
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
0 0 0 10 20 30 0 2 0
90 90 0 10 20 30 1 5 90
"""


def saved(tmp_path, text, name="clip.bvh"):
    (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def foreign(tmp_path, clip, unit="cm"):
    """The clip's text as another program would write it, with nothing to tell its unit."""
    write_clip(clip, path := tmp_path / "ours.bvh", output_unit=unit)
    return re.sub(r"0e-\d", "0.0", path.read_text())


def test_channels_of_any_number_and_order(tmp_path):
    clip = read_clip(saved(tmp_path, ARM), unit="m")
    assert clip.skeleton.joint_names == ("mixamorig:Hips", "Bip01 L Thigh", "slider.L", "tip")
    # Frame 1 turns the root by Ry(90°) Rx(90°): x to -z, y to x, z to -y.
    expected = [
        [[0, 0, 0], [1, 0, 0], [1, 2, 0.5], [4, 2, 0.5]],
        [[0, 0, 0], [0, 0, -1], [5, -0.5, -2], [8, -0.5, -2]],
    ]
    np.testing.assert_allclose(clip.positions() - [10, 20, 30], expected, atol=1e-12)
    assert clip.fps == 25


@pytest.mark.parametrize("suffix", [".bvh", ".htr"])
def test_names_and_end_sites_survive(tmp_path, suffix):
    clip = read_clip(saved(tmp_path, ARM), unit="m")
    write_clip(clip, path := tmp_path / f"again{suffix}")
    assert_same_motion(again := read_clip(path), clip)
    np.testing.assert_allclose(again.bone_ends[3], [0, 0, 4], atol=1e-6)


VARIANTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank lines": lambda text: text.replace("\n", " \n\t\n"),
    "title": lambda text: "Take 3, exported on Monday\n\n" + text,
    "a title like a keyword": lambda text: "Root motion, take 3\nJoint angles\n" + text,
    "semicolons": lambda text: re.sub("[ \t]", ";", text).replace(".", ","),
    "comments": lambda text: text.replace("MOTION", "# cleaned\nMOTION") + "// the end\n",
    "decimal commas": lambda text: text.replace(".", ","),
    "tabs": lambda text: text.replace(" ", "\t"),
    "joined braces": lambda text: re.sub(r"\n\s*\{\n\s*", " { ", text),
    "lower case": lambda text: re.sub("[A-Z]{4,}|End Site|Frame.*", lambda m: m[0].lower(), text),
    "named end sites": lambda text: text.replace("End Site", "End Site tip"),
    "no last line end": str.rstrip,
    "no frame count": lambda text: re.sub("Frames.*\n", "", text),
    "DOS end of file": lambda text: text + "\x1a",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants_read_alike(tmp_path, variant):
    text = VARIANTS[variant](foreign(tmp_path, clip := human()))
    assert_same_motion(read_clip(saved(tmp_path, text, "CLIP.BVH")), clip)


def test_its_content_tells_its_format(tmp_path):
    assert read_clip_file(saved(tmp_path, ARM, "unity.txt")).format == "BVH"


def test_a_rate_in_place_of_the_frame_time_needs_the_flag(tmp_path):
    assert "give --source-fps 30" in refusal(path := saved(tmp_path, ARM.replace("0.04", "30")))
    assert read_clip(path, source_fps=30).fps == 30
    file = read_clip_file(saved(tmp_path, ARM.replace("0.04", "2")))
    assert "each frame lasts 2 seconds (--source-fps overrides)" in str(file.notes[0])


def test_long_angle_curves_never_jump(tmp_path):
    clip = human(6000)
    turns = np.linspace(0, 40, len(clip))[:, None, None] * np.eye(3)[np.arange(len(HUMAN)) % 3]
    clip = replace(clip, local_rotation_xyzw=rotations.axis_angle_to_xyzw(turns + 0.2))
    write_clip(clip, path := tmp_path / "a.bvh")
    angles = np.loadtxt(path.read_text().partition("Time")[2].splitlines()[1:])[:, 3:]
    whole = np.degrees(euler_curves(clip.local_rotation_xyzw, "ZXY"))[..., [2, 0, 1]]
    np.testing.assert_allclose(angles, whole.reshape(len(clip), -1), atol=1e-4)


def test_names_in_a_windows_code_page(tmp_path):
    path = saved(tmp_path, ARM.replace("tip", "épaule").encode("cp1252"))
    assert read_clip(path).skeleton.joint_names[3] == "épaule"


@pytest.mark.parametrize("declared", [0, 1, 3])
def test_a_frame_count_that_is_off_is_noted(tmp_path, declared):
    file = read_clip_file(saved(tmp_path, ARM.replace("Frames: 2", f"Frames: {declared}")))
    assert len(file.clip) == 2
    assert f"declares {declared} frames and holds 2" in str(file.notes[0])


@pytest.mark.parametrize(
    ("time", "fps"),
    [(".0083333", 120), ("0.033", 30), ("0.008", 125), ("0.0333667", 29.97), ("0.0167", 60)],
)
def test_a_rounded_frame_time_gives_the_rate_that_was_meant(tmp_path, time, fps):
    clip = read_clip(saved(tmp_path, ARM.replace("0.04", time)))
    assert clip.fps == pytest.approx(fps, abs=1e-3)


def test_a_frame_time_of_zero_needs_the_flag(tmp_path):
    assert "--source-fps" in refusal(path := saved(tmp_path, ARM.replace("0.04", "0")))
    assert read_clip(path, source_fps=60).fps == 60


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1 5 90", "1 5", "line 29 has 8 numbers where 9"),
        ("0 2 0\n", "0 two 0\n", "line 28 has 'two'"),
        ("OFFSET 1 0 0", "OFFSET 1 0", "line 8"),
        ("    OFFSET 1 0 0\n", "", "no OFFSET"),
        ("CHANNELS 3", "CHANNELS 4", "line 13"),
        ("Yposition Zrotation", "Yposition Wrotation", "line 13"),
        ("}\nMOTION", "MOTION", "line 24: MOTION begins before"),
        ("}\nMOTION", "}\n}\nMOTION", "line 25"),
        ("Frame Time: 0.04\n", "", "line 27"),
        (ARM[ARM.index("0 0 0 10") :], "", "no frames"),
        (ARM[ARM.index("MOTION") :], "", "without a MOTION"),
    ],
)
def test_damage_is_refused_by_line(tmp_path, old, new, cause):
    assert cause in refusal(saved(tmp_path, ARM.replace(old, new)))


def test_repeated_names_and_several_roots(tmp_path):
    one = "ROOT a\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\n"
    path = saved(tmp_path, f"HIERARCHY\n{one}{one}MOTION\nFrames: 2\nFrame Time: 0.1\n1 2\n3 4\n")
    clip = read_clip(path, unit="m")
    assert clip.skeleton.joint_names == ("root", "a", "a_2")
    assert clip.positions()[..., 0].tolist() == [[0, 1, 2], [0, 3, 4]]


def test_position_channels_that_are_relative_to_the_offsets(tmp_path):
    clip = human()
    moved = clip.translations() + 0.001 * np.arange(len(clip))[:, None, None]
    head, time, rows = re.split(
        "(Time.*\n)", foreign(tmp_path, replace(clip, local_translation=moved))
    )
    rows = np.loadtxt(rows.splitlines()).reshape(len(clip), -1, 6)
    rows[:, 1:, :3] -= HUMAN.offsets[1:] * 100
    text = head + time + "\n".join(" ".join(map(str, row.ravel())) for row in rows)
    assert_same_motion(read_clip(saved(tmp_path, text)), replace(clip, local_translation=moved))


@pytest.mark.parametrize("unit", ["m", "dm", "cm", "mm", "in", "ft", "cmu"])
def test_the_unit_is_inferred_from_the_legs(tmp_path, unit):
    file = read_clip_file(saved(tmp_path, foreign(tmp_path, clip := human(), unit)))
    assert inferred(file) == {"unit": unit, "up": "y"}
    assert_same_motion(file.clip, clip)


def test_an_odd_unit_is_announced_and_a_flag_overrides_it(tmp_path):
    path = saved(tmp_path, foreign(tmp_path, clip := human(), 0.0377))
    assert "no standard unit" in str(read_clip_file(path).notes[0])
    file = read_clip_file(path, unit=0.0377, up="y")
    assert file.notes == ()
    assert_same_motion(file.clip, clip)


def in_axes(tmp_path, clip, turn):
    """A file whose motion is turned, while its rest pose has Y up."""
    turned = edit.rotated(clip, rotations.axis_angle_to_xyzw(np.radians(turn)))
    return saved(tmp_path, foreign(tmp_path, turned))


@pytest.mark.parametrize(
    ("up", "turn"), [("z", [90, 0, 0]), ("x", [0, 0, -90]), ("-y", [180, 0, 0])]
)
def test_the_up_axis_is_inferred(tmp_path, up, turn):
    file = read_clip_file(in_axes(tmp_path, clip := human(), turn))
    assert inferred(file)["up"] == up
    assert_same_motion(file.clip, clip)
    np.testing.assert_allclose(file.clip.skeleton.offsets, HUMAN.offsets, atol=1e-7)


def lying(height):
    clip = human(sway=0.02)
    clip.local_rotation_xyzw[:, 0] = rotations.axis_angle_to_xyzw(np.array([np.pi / 2, 0, 0]))
    return replace(clip, root_translation=clip.root_translation * [1, 0, 1] + [0, height, 0])


def test_lying_on_the_floor_is_not_mistaken_for_z_up(tmp_path):
    assert inferred(read_clip_file(in_axes(tmp_path, lying(0.15), [0, 0, 0])))["up"] == "y"


def test_an_unclear_up_axis_needs_the_flag(tmp_path):
    clip = lying(1.0)  # swimming along X, with no floor in sight
    path = in_axes(tmp_path, clip, [0, 90, 0])
    assert "--up" in refusal(path)
    assert_same_motion(read_clip(path, up="y"), clip.turned(np.pi / 2))
