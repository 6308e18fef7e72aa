import numpy as np
import pytest
from PIL import Image

from motionserve.motion import read_clip, write_clip
from motionserve.motion.edit import at_rest, rebased, resampled
from motionserve.motion.formats import read_meshes
from motionserve.motion.geometry import rotations
from motionserve.motion.render import Figure, RenderOptions, render
from motionserve.motion.render.figure import PALETTE
from motionserve.motion.render.rasterizer import rasterize
from motionserve.motion.shapes.capsules import capsules_of
from support import cli, shared
from support.motion_files import HUMAN, human, robot, textured_character

BLUE, RED = (84, 150, 226), (232, 122, 104)


def picture(tmp_path, figures, **options):
    look = RenderOptions((200, 200), pictures=1, captions=False, mujoco=False, **options)
    render(figures, tmp_path / "a.png", look)
    return np.asarray(Image.open(tmp_path / "a.png"), int)


def places(image, colour):
    """The rows and columns [N, 2] that have a colour."""
    return np.argwhere(np.abs(image - colour).max(-1) < 20)


def test_triangles_cover_the_pixels_whose_centres_they_hold():
    rng = np.random.default_rng(0)
    centres = np.dstack(np.meshgrid(np.arange(30), np.arange(20))).reshape(-1, 2) + 0.5
    for points in rng.uniform(-10, 40, (40, 3, 2)):
        weights = np.linalg.solve(np.vstack([points.T, [1] * 3]), np.insert(centres, 2, 1, 1).T).T
        [found] = rasterize(points, np.array([[0, 1, 2]]), (30, 20))
        assert found.pixels.tolist() == np.flatnonzero(weights.min(1) > 0).tolist()
        np.testing.assert_allclose(found.blend(points), centres[found.pixels], atol=1e-2)


@pytest.mark.parametrize("rest_heading", [0, np.pi / 2, np.pi])
def test_blue_is_on_the_left_whichever_way_the_rest_pose_faces(tmp_path, rest_heading):
    turn = np.tile(rotations.heading_to_xyzw(rest_heading), (len(HUMAN), 1))
    image = picture(tmp_path, rebased(at_rest(HUMAN), turn), azimuth=0)
    assert places(image, RED)[:, 1].max() < 100 < places(image, BLUE)[:, 1].min()


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("faces_minus_z.bvh", "left_"),
        ("lying_bones_along_x.bvh", "left_"),
        ("kaykit_rig.glb", ".l"),
    ],
)
def test_the_samples_have_their_own_sides_and_no_control_bones(name, left):
    clip = read_clip(shared(f"data/failing/{name}"))
    capsules = capsules_of(clip)
    names = [clip.skeleton.joint_names[joint] for joint in capsules.joints]
    assert [left in name for name in names] == (capsules.sides == 1).tolist()
    assert (capsules.sides == 1).sum() >= 7
    assert not [name for name in names if "IK" in name or "control" in name or name == "root"]


def test_an_animal_keeps_every_bone():
    clip = read_clip(shared("data/failing/dog.bvh"))
    assert set(capsules_of(clip).joints) >= set(clip.skeleton.parents[1:])


def test_a_character_is_drawn_in_its_own_mesh_and_texture(tmp_path):
    clip = read_clip(path := textured_character(tmp_path / "a.glb"))
    [mesh] = read_meshes(path, clip.skeleton)
    np.testing.assert_allclose(mesh.posed(clip)[-1, [0, 2]], [[0.5, 0.5, 0], [1.5, 1.5, 0]])
    image = picture(tmp_path, [Figure(clip, meshes=[mesh])], azimuth=0, elevation=0)
    green = np.argwhere((image[..., 1] > 150) & (image[..., 0] < 20))
    assert len(green) > 5000 and green[:, 0].max() <= 100
    assert read_meshes(path, HUMAN) == []


def test_figures_share_one_world_or_get_a_panel_each(tmp_path):
    near, far = human(1), human(1)
    near.root_translation[:, 0] += 3
    for side_by_side in False, True:
        image = picture(tmp_path, [Figure(near), Figure(far)], azimuth=0, side_by_side=side_by_side)
        first, second = (places(image, colour)[:, 1].mean() for colour in PALETTE[:2])
        assert (first < 100 < second) if side_by_side else (second < 100 < first)


def test_the_command_plays_clips_of_any_rate_until_the_longest_ends(tmp_path):
    write_clip(robot(6), first := tmp_path / "reference.npz")
    write_clip(resampled(human(13), 60), second := tmp_path / "source.npz")
    flags = "--with", second, "--no-mujoco", "--size", "200x100"
    cli.succeeds("render", first, *flags, "-o", tmp_path / "both.gif")
    with Image.open(tmp_path / "both.gif") as gif:
        assert gif.n_frames == 8
        image = np.asarray(gif.convert("RGB"), int)
    assert places(image, PALETTE[0])[:, 1].max() < 100 < places(image, PALETTE[1])[:, 1].min()
