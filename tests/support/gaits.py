"""Steady walks of the training's walkers."""

from dataclasses import replace

import numpy as np

from motionserve.styles.builtin import builtin_styles
from motionserve.training.gait.footsteps import Track, Walkers, WalkerTargets
from motionserve.training.gait.parameters import Gait
from motionserve.training.gait.whole_body import posture_of

PLAIN = Gait.plain()
IDLE = builtin_styles()[0]


def walk(velocity, heading=0.0, frames=150, style=IDLE, gait=PLAIN, then=None):
    """`then` is the velocity and heading for the second half."""
    posture = posture_of(style.qpos[:1].astype(float))
    walkers, track = Walkers(gait, posture), []
    legs = [(velocity, heading), *([then] if then else [])]
    for velocity, heading in legs:
        wishes = {"velocity": np.array([velocity], complex), "heading": np.array([heading], float)}
        orders = replace(WalkerTargets.to_stand(posture, 1.27), **wishes)
        walkers.receive(orders, np.array([True]))
        track += [walkers.advance(orders) for _ in range(frames // len(legs))]
    return Track.stack(track)[0]
