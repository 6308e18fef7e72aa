"""`motionserve simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core import InputError
from ...motion import physics
from ...planner import Planner, play_script, read_script
from .. import model_options
from ..clip_options import ReadFlags, WriteFlags, with_clip_flags
from ..output import JsonFlag, note, print_json, print_table
from ..retargeting import Target
from ..scripts import load_actions


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(simulate)


@with_clip_flags
def simulate(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="CLIP", help="Any humanoid's motion, or a script that ends in .json."
        ),
    ],
    reading: ReadFlags,
    writing: WriteFlags,
    policy: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The ONNX file. Default: that of `model pull g1-policy`."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write what the robot did, in any format."),
    ] = None,
    shove: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AT,X,Z[,SECONDS]",
            help="Push the torso AT so many seconds, with X and Z newtons, for 0.2 s. Repeatable.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="For a script.")] = 0,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
    as_json: JsonFlag = False,
) -> None:
    """Have a tracking policy drive a physical G1 along a clip or a script, in MuJoCo.

    Exits with 1 if the robot falls, or if its errors show that it did not follow the motion.
    """
    shoves = [_shove(text) for text in shove or ()]
    if output:
        writing.check(output, inputs=[source])
    controller = physics.WbcPolicy(policy)
    if source.suffix.lower() == ".json":
        planner, steps = Planner.load(model, styles=styles), read_script(source)
        load_actions(steps, source.parent, planner.styles, output)
        reference = play_script(planner.agent(seed), steps)
    else:
        reference = Target.open("g1").retarget(reading.read(source), quiet=True)
    simulation = physics.simulate(reference, controller, shoves=shoves)
    if output:
        writing.write(simulation.clip, output)
        note(f"Wrote {output}.")
    if as_json:
        print_json(simulation.report.to_json())
    else:
        _print(simulation.report)
    if not simulation.report.followed:
        raise typer.Exit(1)


def _shove(text: str) -> physics.Shove:
    try:
        at, x, z, *lasting = map(float, text.split(","))
        (seconds,) = lasting or [physics.Shove.seconds]
    except ValueError:
        raise InputError(
            f"--shove takes AT,X,Z or AT,X,Z,SECONDS, such as 2,200,0, not {text!r:.40}."
        ) from None
    return physics.Shove(at, (x, z), seconds)


def _print(report: physics.SimulationReport) -> None:
    print_table(
        [
            ["simulated", f"{report.seconds:.2f} s"],
            ["fell", f"at {report.fell_at:.2f} s" if report.fell else "no"],
            ["hinge error", f"{report.hinge_error_degrees:.1f}°"],
            [
                "root error",
                f"{report.root_error:.2f} m; {report.final_root_error:.2f} m at the end",
            ],
            ["heading error", f"{report.heading_error_degrees:.1f}°"],
            ["height error", f"{report.height_error:.2f} m"],
            ["float height", f"{report.float_height:.2f} m"],
            ["stride error", f"{report.stride_error:.2f}"],
        ]
    )
    print("\nFollowed." if report.followed else f"\nNot followed: {'; '.join(report.reasons)}.")
