"""`python -m motionserve.deployments.jobs.precompile` fills numba's cache, as the images do."""

import numpy as np

from ...client.protocol import Tracking
from ...motion import g1, physics
from ...planner import scenes
from . import tracking


def precompile() -> None:
    """Run each compiled solver once: clearance, collision queries, avoidance and IK."""
    physics.warm_up()
    standing = np.eye(1, g1.QPOS_WIDTH, 3)
    physics.self_overlap(standing)
    physics.lowest_point(standing)
    scenes.warm_up(scenes.FloorPlan([]))
    tracking.solve(Tracking.model_validate(tracking.T_POSE))


if __name__ == "__main__":
    precompile()
