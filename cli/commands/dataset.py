"""`motionserve dataset`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from .. import model_options
from ..batch_options import Address, Format, WorkerCount, counting_clips, open_workers
from ..output import JsonFlag, note, print_json


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(dataset)


def dataset(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many clips it is to hold.")],
    seed: int = 0,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="mjlab, beyondmimic or kimodo (NPZ); mujoco, unitree or bones-seed (CSV); sonic.",
        ),
    ] = None,
    format: Format = None,
    settings: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="TOML with the speeds, turns, steps and styles to draw."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Of each clip. Default: the settings', or 8.")
    ] = None,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Keep only what a policy also follows in physics.")
    ] = False,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Simulate with this one, not the pulled one."),
    ] = None,
    workers: WorkerCount = None,
    address: Address = None,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
    as_json: JsonFlag = False,
) -> None:
    """Write varied, reproducible clips that pass `check`, and a manifest of their scripts.

    Run it again to go on after an interruption, or with a larger --count to add clips.
    """
    from ...planner.dataset import BATCH, DatasetSettings, make_dataset, read_dataset_settings

    chosen = read_dataset_settings(settings) if settings else DatasetSettings()
    if seconds is not None:
        fields: dict[str, Any] = dict(chosen) | {"seconds": seconds}
        chosen = DatasetSettings(**fields)
    pool = open_workers(workers, address, most=math.ceil(count / BATCH))
    with pool as running, counting_clips() as show:
        report = make_dataset(
            output,
            count,
            seed=seed,
            dialect=cast(Any, dialect),
            format=format,
            settings=chosen,
            simulate=simulate,
            policy=policy,
            model=model,
            styles=styles,
            workers=running,
            progress=lambda done: show(done, count),
        )
    if as_json:
        print_json(asdict(report))
    causes = ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in report.failures.items())
    rejected = f" {report.rejected:,} more were rejected ({causes})." if report.rejected else ""
    note(f"{output} holds {report.count:,} clips, of which {report.written:,} are new.{rejected}")
