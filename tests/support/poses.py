"""Small made-up motions for tests of the toolkit and of styles."""

from dataclasses import replace

import numpy as np

from motionserve.motion import Clip, g1
from motionserve.motion.geometry import rotations
from motionserve.styles import Style


def gliding_qpos(frames=12, *, speed=0.6, fps=30, seed=0):
    """The G1 standing on the floor, carried along +Z while its arms sway."""
    seconds = np.arange(frames) / fps
    qpos = np.zeros((frames, g1.QPOS_WIDTH))
    qpos[:, 0], qpos[:, 2], qpos[:, 3] = speed * seconds, 0.791864, 1
    phases = np.random.default_rng(seed).uniform(0, 6, 14)
    qpos[:, 22:] = 0.4 * np.sin(3 * seconds[:, None] + phases)
    return qpos


def standing_qpos(frames=12):
    """The G1 standing still, with its arms clear of its body."""
    qpos = gliding_qpos(frames, speed=0)
    qpos[:, 22:], qpos[:, 23], qpos[:, 30] = 0, 0.3, -0.3
    return qpos


def gliding_style(name="glide", frames=12, **details):
    return Style.from_qpos(name, [gliding_qpos(frames)], **{"speed": 0.6} | details)


def random_rotations(shape, seed=0):
    xyzw = rotations.normalize(np.random.default_rng(seed).normal(size=(*shape, 4)))
    return rotations.xyzw_to_matrix(xyzw)


def wandering(skeleton, frames=20, seed=0):
    """A clip of any skeleton: upright, on a curved path, every joint swaying."""
    random = np.random.default_rng(seed)
    seconds = np.arange(frames) / 30
    phases = random.uniform(0, 6, (len(skeleton), 3))
    turns = 0.2 * np.sin(4 * seconds[:, None, None] + phases)
    turns[:, 0, 1] += random.uniform(-3, 3) + seconds
    root = np.stack([np.sin(seconds), 0.9 + 0.02 * np.cos(9 * seconds), seconds], axis=-1)
    root[:, ::2] += random.uniform(-2, 2, 2)
    return Clip(skeleton, root, rotations.axis_angle_to_xyzw(turns))


def renamed(clip, names):
    """The clip with other joint names."""
    return replace(clip, skeleton=replace(clip.skeleton, joint_names=tuple(names)))
