"""From a clip to captioned pictures, and from those to a video, an animation or a contact sheet."""

import importlib.util
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...core import FormatError, InputError, MotionServeError, StrPath, atomic_path
from .. import g1
from ..clip import Clip
from ..formats.plan_annotations import PlanAnnotations
from ..humanoid import body_joints
from ..shapes.meshes import Mesh
from .camera import Camera
from .capsule_renderer import CapsuleRenderer
from .mujoco_renderer import MujocoRenderer, NoMujocoError

MAX_SIDE = 3840
MAX_PIXELS = {".mp4": 10**11, ".gif": 10**9, ".png": 10**8}
"""Of all pictures together. A GIF and a sheet are put together in memory."""

_FPS = {".mp4": 30.0, ".gif": 20.0}
_MARKS = 40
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


def render(
    clip: Clip,
    path: StrPath,
    look: RenderOptions | None = None,
    *,
    plans: PlanAnnotations | None = None,
    first_frame: int = 0,
    progress: Callable[[str, float], None] = lambda task, done: None,
) -> list[str]:
    """Write a video (.mp4), an animation (.gif) or a contact sheet (.png), and return any notes.

    `plans` add target ghosts, the style, and a mark where each plan starts. `first_frame` is the
    number of the clip's first frame, if it is cut from a longer one. Raises `FormatError` for
    another extension, and `InputError` for options out of range or more than `MAX_PIXELS`.
    """
    look, suffix = look or RenderOptions(), Path(path).suffix.lower()
    check_render(path, look)
    width, height = (
        look.size or {".mp4": (960, 540), ".gif": (480, 320), ".png": (240, 300)}[suffix]
    )
    size = (width + width % 2, height + height % 2) if suffix == ".mp4" else (width, height)
    fps = min(clip.fps, _FPS.get(suffix, 1.0))
    if suffix == ".gif":  # it counts in hundredths of a second
        fps = 100 / math.ceil(100 / fps - 1e-6)
    count = min(look.pictures, len(clip)) if suffix == ".png" else max(round(clip.seconds * fps), 1)
    if count * width * height > MAX_PIXELS[suffix]:
        raise InputError(
            f"{count:,} pictures of {width} × {height} are too many for one {suffix} file. "
            "Choose a range with --frames, or a smaller --size."
        )
    step = (len(clip) - 1) / max(count - 1, 1) if suffix == ".png" else clip.fps / fps
    frames = np.minimum(np.round(step * np.arange(count)).astype(int), len(clip) - 1).tolist()

    is_g1 = clip.skeleton.matches(g1.SKELETON)
    body = clip.positions()[:, body_joints(clip.skeleton)]
    camera = Camera.following(body, clip.fps, look.azimuth, width / height)
    renderer, notes = _renderer(clip, camera, size, look)

    def pictures() -> Iterator[Image.Image]:
        for done, frame in enumerate(frames):
            progress("Drawing", done / count)
            seconds, ghosts, marks, words = (first_frame + frame) / clip.fps, None, [], []
            starting = False
            if plans and (plan := plans.playing(seconds)) is not None:
                ghosts = Clip.from_qpos(plans.targets[plan]) if is_g1 else None
                starts = np.round(plans.seconds[: plan + 1] * clip.fps).astype(int) - first_frame
                marks = clip.root_translation[starts[starts >= 0][-_MARKS:].clip(max=frame)]
                marks = marks * (1, 0, 1)
                words, starting = [plans.styles[plan]], seconds - plans.seconds[plan] < 0.1
            image = renderer.picture(frame, clip[frame : frame + 1], ghosts, np.array(marks))
            if look.captions:
                _caption(image, [f"frame {first_frame + frame}", *words], starting)
            yield image

    with closing(renderer), atomic_path(path) as partial:
        if suffix == ".png":
            _sheet(list(pictures())).save(partial, "PNG")
        else:
            (_write_gif if suffix == ".gif" else _write_mp4)(pictures(), partial, fps, size)
    return notes


def _renderer(
    clip: Clip, camera: Camera, size: tuple[int, int], look: RenderOptions
) -> tuple[CapsuleRenderer | MujocoRenderer, list[str]]:
    if not clip.skeleton.matches(g1.SKELETON) and look.mujoco:
        raise InputError("MuJoCo draws only the G1. Retarget the clip, or leave out --mujoco.")
    if not clip.skeleton.matches(g1.SKELETON) or look.mujoco is False:
        return CapsuleRenderer(clip, camera, size), []
    try:
        return MujocoRenderer(camera, size, look.meshes), []
    except NoMujocoError as error:
        if look.mujoco:
            raise
        return CapsuleRenderer(clip, camera, size), [f"Drew a plain figure. {error}"]


def _caption(image: Image.Image, words: list[str], starting: bool) -> None:
    height = max(min(image.size) // 24, 11)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(height)
    pen.text((height, 0.7 * height), "   ".join(words), _INK, font)
    if starting:
        pen.text((height, 2.0 * height), "new plan", _FLASH, font)


def _sheet(images: list[Image.Image]) -> Image.Image:
    (width, height), gap = images[0].size, 2
    columns = min(len(images), max(6, math.ceil(math.sqrt(2 * len(images)))))
    rows = -(-len(images) // columns)
    sheet = Image.new("RGB", (columns * (width + gap) - gap, rows * (height + gap) - gap), "white")
    for number, image in enumerate(images):
        sheet.paste(image, (number % columns * (width + gap), number // columns * (height + gap)))
    return sheet


def _write_gif(images: Iterator[Image.Image], path: Path, fps: float, _: tuple[int, int]) -> None:
    first, *rest = (
        image.quantize(48, Image.Quantize.MAXCOVERAGE, 1, dither=Image.Dither.NONE)
        for image in images
    )
    first.save(path, "GIF", save_all=True, append_images=rest, duration=round(1000 / fps), loop=0)


def _write_mp4(
    images: Iterator[Image.Image], path: Path, fps: float, size: tuple[int, int]
) -> None:
    from fractions import Fraction

    import av

    with av.open(path, "w", "mp4", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("libx264", Fraction(fps).limit_denominator(1001), {"crf": "20"})
        (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_image(image)))
        file.mux(stream.encode())
