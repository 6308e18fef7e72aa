"""The up axis is right or asked for, whichever way a figure lies."""

from dataclasses import replace

import numpy as np
import pytest

from motionserve.motion import FormatError, read_clip_file, write_clip
from motionserve.motion.edit import rebased, reoriented, rotated
from motionserve.motion.geometry import rotations
from motionserve.motion.geometry.directions import LEFT, about_xyzw, swing_xyzw
from motionserve.motion.skeletons import named_skeleton
from support.motion_files import human, inferred

SMPL = named_skeleton("smplx22")
TO_Z_UP = about_xyzw(LEFT, np.pi / 2)


def still(pitch, degrees, height=0.0, place=(0.0, 0.0)):
    """A figure tipped over by `pitch`, whose lowest joint is `height` above the floor."""
    clip = human(2, sway=0.05, skeleton=SMPL)
    clip.local_rotation_xyzw[:, 0] = rotations.IDENTITY_XYZW
    clip = rotated(replace(clip, root_translation=np.zeros((2, 3))), about_xyzw(LEFT, pitch))
    clip = clip.turned(np.radians(degrees))
    clip.root_translation[:] = place[0], height - clip.positions()[..., 1].min(), place[1]
    return clip


def along_x(clip):
    """With every bone along X at rest, as LAFAN1 has them."""
    child = [np.argmax(SMPL.parents == joint) for joint in range(len(SMPL))]
    return rebased(clip, swing_xyzw(SMPL.offsets[child], LEFT))


def as_bvh(clip, path):
    write_clip(clip, path := path.with_suffix(".bvh"), keep_rest=True)
    path.write_text(path.read_text().replace("0e-2", "0"))
    return path


def as_keypoints(clip, path):
    np.save(path := path.with_suffix(".npy"), clip.positions())
    return path


FILES = {
    "BVH": ("y", as_bvh),
    "bones along X": ("y", lambda clip, path: as_bvh(along_x(clip), path)),
    "Z-up BVH": ("z", lambda clip, path: as_bvh(reoriented(clip, TO_Z_UP), path)),
    "keypoints": ("y", as_keypoints),
    "Z-up keypoints": ("z", lambda clip, path: as_keypoints(rotated(clip, TO_Z_UP), path)),
}


def answers(tmp_path, kind, pitch, **where):
    found = set()
    for degrees in 0, 45, 90, 180, 270:
        path = FILES[kind][1](still(pitch, degrees, **where), tmp_path / "clip")
        try:
            found.add(inferred(read_clip_file(path))["up"])
        except FormatError as error:
            assert error.remedy.option == "up" and "--" not in error.reason
            found.add("asked")
    return found


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("pitch", [0, np.pi / 2, -np.pi / 2])
def test_a_figure_on_the_floor_gets_one_answer_at_any_heading(tmp_path, kind, pitch):
    assert answers(tmp_path, kind, pitch) == {FILES[kind][0]}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("where", [{"height": 0.5}, {"place": (0, 1.0)}, {"place": (0, -1.0)}])
def test_on_a_bed_or_with_its_feet_at_zero_it_is_never_stood_up(tmp_path, kind, where):
    assert answers(tmp_path, kind, np.pi / 2, **where) <= {FILES[kind][0], "asked"}
