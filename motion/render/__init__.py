"""Video and pictures of a clip, with no display or GPU: `render(clip, "walk.mp4")`."""

from .video import Look, check_render, render

__all__ = ["Look", "check_render", "render"]
