"""Writing pictures as a video, an animation or a contact sheet."""

import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from PIL import Image


def write_sheet(pictures: Iterator[Image.Image], path: Path, fps: float) -> None:
    """Write a PNG with the pictures in rows."""
    images = list(pictures)
    (width, height), gap = images[0].size, 2
    usual = 4 if width > 1.5 * height else 6
    columns = min(len(images), max(usual, math.ceil(math.sqrt(usual * len(images) / 3))))
    rows = -(-len(images) // columns)
    sheet = Image.new("RGB", (columns * (width + gap) - gap, rows * (height + gap) - gap), "white")
    for number, image in enumerate(images):
        sheet.paste(image, (number % columns * (width + gap), number // columns * (height + gap)))
    sheet.save(path, "PNG")


def write_gif(pictures: Iterator[Image.Image], path: Path, fps: float) -> None:
    """Write a GIF that loops."""
    first, *rest = (
        image.quantize(48, Image.Quantize.MAXCOVERAGE, 1, dither=Image.Dither.NONE)
        for image in pictures
    )
    first.save(path, "GIF", save_all=True, append_images=rest, duration=round(1000 / fps), loop=0)


def write_mp4(pictures: Iterator[Image.Image], path: Path, fps: float) -> None:
    """Write H.264, for which the pictures' sides must be even."""
    import av

    with av.open(path, "w", "mp4", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("libx264", Fraction(fps).limit_denominator(1001), {"crf": "20"})
        for number, image in enumerate(pictures):
            if number == 0:
                codec = stream.codec_context
                (codec.width, codec.height), codec.pix_fmt = image.size, "yuv420p"
            file.mux(stream.encode(av.VideoFrame.from_image(image)))
        file.mux(stream.encode())
