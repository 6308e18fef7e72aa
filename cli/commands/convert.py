"""`motionserve convert`."""

from pathlib import Path
from typing import Annotated

import typer

from ..clip_options import ReadFlags, WriteFlags, with_clip_flags


def register(app: typer.Typer) -> None:
    app.command()(convert)


@with_clip_flags
def convert(
    source: Annotated[Path, typer.Argument(metavar="IN")],
    output: Annotated[Path, typer.Argument(metavar="OUT")],
    reading: ReadFlags,
    writing: WriteFlags,
) -> None:
    """Convert a motion file to the format that OUT's extension names."""
    writing.check(output)
    writing.write(reading.read(source), output)
