"""Scenes: agents who walk among obstacles and each other, sit on seats and use objects.

scene = read_scene("shot.json")
clips = play_scene(Planner.load(), scene)  # by the agents' names
write_scene(clips, "shot.glb")

Importing this loads SciPy, Shapely and numba.
"""

from .crowd import Crowd, plan_crowd
from .floor_plan import FloorPlan
from .obstacles import Obstacle
from .output import SceneClips, scene_figures, write_scene
from .planning import plan_among, warm_up
from .playing import play_scene
from .props import Props, SceneObject
from .scene import MAX_BYTES, Scene, SceneAgent, parse_scene, read_scene

__all__ = [
    "MAX_BYTES",
    "Crowd",
    "FloorPlan",
    "Obstacle",
    "Props",
    "Scene",
    "SceneAgent",
    "SceneClips",
    "SceneObject",
    "parse_scene",
    "plan_among",
    "plan_crowd",
    "play_scene",
    "read_scene",
    "scene_figures",
    "warm_up",
    "write_scene",
]
