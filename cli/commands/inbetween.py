"""`motionserve inbetween`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core import FormatError, InputError
from ...motion import g1
from .. import model_options
from ..clip_options import WriteFlags, with_clip_flags
from ..output import note
from ..retargeting import PairsFile, Target, To


def register(app: typer.Typer) -> None:
    app.command()(inbetween)


@with_clip_flags
def inbetween(
    keys: Annotated[
        Path,
        typer.Argument(
            metavar="KEYS",
            help='JSON: [{"seconds": 2, "position": [0, 1.5], "pose": "idle"}, ...], '
            "or Kimodo's constraints.json.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    writing: WriteFlags,
    style: Annotated[str, typer.Option(help="How it walks where keys are far apart.")] = "walk",
    seed: int = 0,
    foot_lock: Annotated[
        bool, typer.Option(help="Keep planted feet still, and hinges in their ranges.")
    ] = True,
    to: To = None,
    pairs: PairsFile = None,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
    device: model_options.Device = "cpu",
    precision: model_options.Precision = "float32",
    threads: model_options.Threads = None,
) -> None:
    """Write motion that hits sparse keyframes. With --to, their places are the character's."""
    from ...planner import Planner
    from ...planner.keyframes import InbetweenOptions, inbetween, read_keys

    writing.check(output, inputs=[Path(to)] if to else [])
    target, entries = Target.optional(to, pairs), read_keys(keys)
    planner = Planner.load(
        model, precision=precision, device=device, threads=threads, styles=styles
    )
    options = InbetweenOptions(
        style, seed, foot_lock, target.scale_from(g1.SKELETON) if target else 1
    )
    options.check(planner.styles)  # what is refused after this is the file's fault
    try:
        made = planner.run(inbetween(entries, planner.styles, options))
    except InputError as error:
        raise FormatError(f"{keys}: {error}") from None
    clip, count = made.clip, len(made.frames)
    writing.write(target.retarget(clip) if target else clip, output, target)
    note(
        f"Wrote {output}: {clip.seconds:.2f} s through {count} key{'s' * (count > 1)}. "
        f"The largest miss that had to be spread out was {100 * max(made.misses):.0f} cm."
    )
