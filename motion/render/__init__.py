"""Video and pictures of a clip, with no display or GPU: `render(clip, "walk.mp4")`."""

from .video import RenderOptions, check_render, render

__all__ = ["RenderOptions", "check_render", "render"]
