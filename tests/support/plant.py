"""The recorded MuJoCo plant of the G1, which measures collisions without any code of ours."""

import functools

from motionserve.benchmarks import physics
from support import shared


@functools.cache
def plant_model():
    import mujoco

    return mujoco.MjModel.from_xml_path(str(shared("data/physics/g1-plant.xml")))


def mujoco_collisions(qpos):
    """For poses [F, 36]: the deepest self-overlap, its links' names, and the depth in the floor."""
    return physics.mujoco_collisions(plant_model(), qpos)
