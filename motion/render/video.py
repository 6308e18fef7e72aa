"""From figures to captioned pictures: their times, panels, cameras and renderers."""

import importlib.util
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ...core import FormatError, InputError, MotionServeError, StrPath, atomic_path
from ..clip import Clip
from ..formats import PlanAnnotations
from ..shapes.meshes import Mesh
from . import outputs
from .camera import Camera
from .figure import PALETTE, Colour, Figure
from .mesh_renderer import MeshRenderer
from .mujoco_renderer import MujocoRenderer, NoMujocoError
from .plan_view import PlanViewRenderer

MAX_SIDE = 3840
MAX_PIXELS = {".mp4": 10**11, ".gif": 10**9, ".png": 10**8}
"""Of all pictures together. A GIF and a sheet are put together in memory."""

_FPS = {".mp4": 30.0, ".gif": 20.0}
_SIZES = {".mp4": (960, 540), ".gif": (480, 320), ".png": (240, 300)}
_WRITERS = {".mp4": outputs.write_mp4, ".gif": outputs.write_gif, ".png": outputs.write_sheet}
Renderer = MeshRenderer | MujocoRenderer | PlanViewRenderer

_MARKS, _NO_MARKS = 40, np.empty((0, 3))
_INK, _FLASH = (38, 48, 66), (224, 119, 11)


@dataclass(frozen=True)
class RenderOptions:
    """The size, view and style of a rendering."""

    size: tuple[int, int] | None = None
    """Of one picture: by default 960 × 540 in an MP4, 480 × 320 in a GIF, 240 × 300 on a sheet."""
    azimuth: float = 55.0
    """Degrees round from +Z toward +X, at which the camera stands."""
    pictures: int = 12
    """On a contact sheet."""
    captions: bool = True
    mujoco: bool | None = None
    """By default the G1 is drawn by MuJoCo if that works here."""
    meshes: list[Mesh] = field(default_factory=list)
    """Unitree's, for MuJoCo."""
    elevation: float = 14.0
    """Degrees above the horizon, at which the camera stands. 90 gives a plan view."""
    side_by_side: bool = False
    """Whether each figure has a panel and a camera of its own, and not a place in one world."""
    plan_view: Literal["none", "inset", "only"] = "none"
    """A floor plan with everyone's path: in a corner, or in place of the camera's picture."""


def check_render(path: StrPath, look: RenderOptions) -> None:
    """Raise what `render` would for this path and these options, before any work is done."""
    suffix = Path(path).suffix.lower()
    if suffix not in MAX_PIXELS:
        raise FormatError(f"Cannot write {path}: end its name in .mp4, .gif or .png.")
    if suffix == ".mp4" and importlib.util.find_spec("av") is None:
        raise MotionServeError(
            "MP4 needs PyAV: pip install 'motionserve[render]'. Or write a .gif."
        )
    if look.size and not all(32 <= side <= MAX_SIDE for side in look.size):
        raise InputError(f"A picture's sides are from 32 to {MAX_SIDE} pixels, not {look.size}.")
    if not 1 <= look.pictures <= 400:
        raise InputError(f"A contact sheet has 1 to 400 pictures, not {look.pictures}.")
    if not math.isfinite(look.azimuth):
        raise InputError(f"azimuth must be a number of degrees, not {look.azimuth}.")
    if not 0 <= look.elevation <= 90:
        raise InputError(f"elevation must be from 0 to 90 degrees, not {look.elevation}.")


def render(
    figures: Clip | Sequence[Figure],
    path: StrPath,
    look: RenderOptions | None = None,
    *,
    plans: PlanAnnotations | None = None,
    first_frame: int = 0,
    progress: Callable[[str, float], None] = lambda task, done: None,
) -> list[str]:
    """Write a video (.mp4), an animation (.gif) or a contact sheet (.png), and return any notes.

    Several figures play together until the last one ends, each in a colour of its own. The first
    gives the frames' numbers, from `first_frame` on, and its `plans` add target ghosts, the style,
    and a mark where each plan starts. Raises `FormatError` for another extension, and `InputError`
    for no figure, options out of range or more than `MAX_PIXELS`.
    """
    look, suffix = look or RenderOptions(), Path(path).suffix.lower()
    check_render(path, look)
    figures = [Figure(figures)] if isinstance(figures, Clip) else list(figures)
    if not figures:
        raise InputError("There is no figure to draw.")
    if len(figures) > 1:
        figures = [replace(f, colour=f.colour or c) for f, c in zip(figures, cycle(PALETTE))]
    panels = [[figure] for figure in figures] if look.side_by_side else [figures]
    width, height = look.size or _SIZES[suffix]
    if look.size is None and suffix == ".png":
        width *= len(panels)
    size = (width + width % 2, height + height % 2) if suffix == ".mp4" else (width, height)
    times, rate = _times(figures, suffix, look)
    if len(times) * width * height > MAX_PIXELS[suffix]:
        raise InputError(
            f"{len(times):,} pictures of {width} × {height} are too many for one {suffix} file. "
            "Choose a range with --frames, or a smaller --size."
        )
    part = max(size[0] // len(panels), 1), size[1]
    cameras, notes = _cameras(panels, times, rate, part, look), []
    side = round(0.36 * min(size))
    inset = PlanViewRenderer(figures, (side, side)) if look.plan_view == "inset" else None

    def pictures(renderers: list[Renderer]) -> Iterator[Image.Image]:
        for number, seconds in enumerate(times.tolist()):
            progress("Drawing", number / len(times))
            image = Image.new("RGB", size, "white")
            frame = round(seconds * figures[0].clip.fps)
            shown = _plan_at(figures[0], plans, frame, first_frame)
            for index, renderer in enumerate(renderers):
                ghosts, marks = (None, _NO_MARKS) if index else (shown.ghosts, shown.marks)
                panel = renderer.picture(number, seconds, ghosts, marks)
                if look.captions:
                    names = [(f.name, f.colour) for f in panels[index] if f.name and f.colour]
                    _caption(panel, [*([] if index else shown.captions), *names])
                image.paste(panel, (index * part[0], 0))
            if inset:
                plan = ImageOps.expand(inset.picture(number, seconds, None, _NO_MARKS), 1, _INK)
                image.paste(plan, (size[0] - plan.width - 4, 4))
            yield image

    with ExitStack() as stack:
        renderers = [
            stack.enter_context(closing(_renderer(panel, camera, part, look, notes)))
            for panel, camera in zip(panels, cameras, strict=True)
        ]
        _WRITERS[suffix](pictures(renderers), stack.enter_context(atomic_path(path)), rate)
    return list(dict.fromkeys(notes))


def _times(figures: list[Figure], suffix: str, look: RenderOptions) -> tuple[np.ndarray, float]:
    """The seconds [N] of the pictures, and how many there are to a second."""
    longest = max((figure.clip for figure in figures), key=lambda clip: clip.seconds)
    if suffix == ".png":
        count, last = min(look.pictures, len(longest)), (len(longest) - 1) / longest.fps
        first = last if count == 1 and look.plan_view == "only" else 0
        return np.linspace(first, last, count), count / longest.seconds
    fps = min(max(figure.clip.fps for figure in figures), _FPS[suffix])
    if suffix == ".gif":  # it counts in hundredths of a second
        fps = 100 / math.ceil(100 / fps - 1e-6)
    return np.arange(max(round(longest.seconds * fps), 1)) / fps, fps


def _cameras(
    panels: list[list[Figure]],
    times: np.ndarray,
    rate: float,
    size: tuple[int, int],
    look: RenderOptions,
) -> list[Camera]:
    """One for each panel, all equally far away, so that sizes compare."""
    outlines = (
        np.hstack([f.outline(times) for f in panel if f.footprint is None]) for panel in panels
    )
    view = rate, look.azimuth, look.elevation, size[0] / size[1]
    cameras = [Camera.following(points, *view) for points in outlines]
    distance = max(camera.distance for camera in cameras)
    return [replace(camera, distance=distance) for camera in cameras]


def _renderer(
    figures: list[Figure],
    camera: Camera,
    size: tuple[int, int],
    look: RenderOptions,
    notes: list[str],
) -> Renderer:
    if look.plan_view == "only":
        return PlanViewRenderer(figures, size)
    are_robots = all(figure.is_robot for figure in figures)
    if look.mujoco and not are_robots:
        raise InputError("MuJoCo draws only the G1. Retarget the clip, or leave out --mujoco.")
    if are_robots and look.mujoco is not False:
        try:
            return MujocoRenderer(figures, camera, size, look.meshes)
        except NoMujocoError as error:
            if look.mujoco:
                raise
            notes.append(f"Drew a plain figure. {error}")
    return MeshRenderer(figures, camera, size)


@dataclass(frozen=True, eq=False)
class _Annotations:
    captions: list[tuple[str, Colour]]
    ghosts: Clip | None
    marks: np.ndarray


def _plan_at(
    figure: Figure, plans: PlanAnnotations | None, frame: int, first_frame: int
) -> _Annotations:
    clip, label = figure.clip, f"frame {first_frame + frame}"
    seconds = (first_frame + frame) / clip.fps
    if plans is None or (plan := plans.playing(seconds)) is None:
        return _Annotations([(label, _INK)], None, _NO_MARKS)
    captions = [(f"{label}   {plans.styles[plan]}", _INK)]
    captions += [("new plan", _FLASH)] if seconds - plans.seconds[plan] < 0.1 else []
    starts = np.round(plans.seconds[: plan + 1] * clip.fps).astype(int) - first_frame
    marks = clip.root_translation[starts[starts >= 0][-_MARKS:].clip(max=min(frame, len(clip) - 1))]
    ghosts = Clip.from_qpos(plans.targets[plan]) if figure.is_robot else None
    return _Annotations(captions, ghosts, marks * (1, 0, 1))


def _caption(image: Image.Image, lines: list[tuple[str, Colour]]) -> None:
    height = max(min(image.size) // 24, 11)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(height)
    for row, (text, colour) in enumerate(lines):
        pen.text((height, (0.7 + 1.3 * row) * height), text, colour, font)
