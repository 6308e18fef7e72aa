"""Scenes: agents who walk among obstacles and each other, sit on seats and use objects.

scene = read_scene("shot.json")
clips = play_scene(Planner.load(), scene)  # by the agents' names
write_scene(clips, "shot.glb")

Importing this loads SciPy, Shapely and numba.
"""

from .obstacles import Obstacle
from .output import SceneClips, scene_figures, write_scene
from .planning import Neighbour, plan_among
from .playing import play_scene
from .props import Props, SceneObject
from .scene import Scene, SceneAgent, parse_scene, read_scene

__all__ = [
    "Neighbour",
    "Obstacle",
    "Props",
    "Scene",
    "SceneAgent",
    "SceneClips",
    "SceneObject",
    "parse_scene",
    "plan_among",
    "play_scene",
    "read_scene",
    "scene_figures",
    "write_scene",
]
