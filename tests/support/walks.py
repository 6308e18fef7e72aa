"""Captured walking that needs no sample files: it comes from the G1's own motion graph."""

import functools

from motionserve.motion import metrics
from motionserve.motion.retarget import retarget
from motionserve.planner import Command
from motionserve.planner.graph import GraphPlanner


@functools.cache
def shipped():
    return GraphPlanner.load()


def captured_walk(frames=90):
    """The G1 in mid-stride, going along +Z."""
    return shipped().agent().play(Command(move=(0, 1), speed=0.8), 60 + frames)[60:]


@functools.cache
def human_walk(skeleton="smplx22", frames=90):
    return retarget(captured_walk(frames), skeleton)


def accelerations(clip):
    """[F - 2, J] in m/s²."""
    return metrics.acceleration(clip.positions(), clip.fps)
