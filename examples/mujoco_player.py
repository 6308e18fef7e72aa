"""Plan a walk, and play it in MuJoCo's viewer. On macOS, run this with mjpython."""

import time

import mujoco.viewer
import numpy as np

from motionserve.motion.physics.plant import plant_xml
from motionserve.planner import Command, Planner

clip = Planner.load().agent().play(Command(go_to=(2, 3, 1.57)))
model = mujoco.MjModel.from_xml_string(plant_xml(np.ones(29), np.ones(29)))  # any gains will do
data = mujoco.MjData(model)
with mujoco.viewer.launch_passive(model, data) as viewer:
    for qpos in clip.qpos():
        data.qpos[:], viewer.cam.lookat[:] = qpos, qpos[:3]
        mujoco.mj_forward(model, data)
        viewer.sync()
        time.sleep(1 / clip.fps)
