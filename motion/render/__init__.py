"""Video and pictures of a clip, with no display or GPU: `render(clip, "walk.mp4")`."""

from .figure import Figure
from .video import RenderOptions, check_render, render

__all__ = ["Figure", "RenderOptions", "check_render", "render"]
