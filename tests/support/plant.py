"""The recorded MuJoCo plant of the G1, which measures collisions without any code of ours."""

import functools

import numpy as np

from support import shared


@functools.cache
def plant_model():
    import mujoco

    return mujoco.MjModel.from_xml_path(str(shared("data/physics/g1-plant.xml")))


def mujoco_collisions(qpos):
    """For poses [F, 36]: the deepest self-overlap [F], its links' names, and the depth in the
    floor [F]. Depths are 0 where nothing touches."""
    import mujoco

    model = plant_model()
    data, floor = mujoco.MjData(model), model.geom("floor").id
    overlaps, sunk, names = np.zeros(len(qpos)), np.zeros(len(qpos)), [set() for _ in qpos]
    for frame, pose in enumerate(qpos):
        data.qpos[:] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        for distance, geoms in zip(data.contact.dist, data.contact.geom, strict=True):
            if floor in geoms:
                sunk[frame] = max(sunk[frame], -distance)
            elif -distance > overlaps[frame]:
                overlaps[frame] = -distance
                names[frame] = {model.body(body).name for body in model.geom_bodyid[geoms]}
    return overlaps, names, sunk
