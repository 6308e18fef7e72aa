"""`motionserve load`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..load_report import print_report
from ..output import JsonFlag, note, print_json

INTERRUPTED = 130


def register(app: typer.Typer) -> None:
    app.command()(load)


def load(
    url: Annotated[str, typer.Argument(metavar="URL")] = "http://127.0.0.1:8000",
    scenario: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="ramp, steady, spike, soak, or a TOML file.")
    ] = "ramp",
    users: Annotated[
        int | None, typer.Option(metavar="N", help="Scale the scenario to this many at its peak.")
    ] = None,
    idle: Annotated[
        int | None, typer.Option(metavar="N", help="Connections that hold a stream in silence.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Scale the scenario to last this long.")
    ] = None,
    transport: Annotated[
        Literal["stream", "lobby", "rest"] | None,
        typer.Option(help="Steer by a stream (default), also visit the lobby, or steer by REST."),
    ] = None,
    styles: Annotated[
        list[str] | None,
        typer.Option("--style", metavar="NAME", help="Steer only in this style. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes what every user does, and when.")] = 0,
    api_key: Annotated[
        str | None, typer.Option(metavar="KEY", envvar="MOTIONSERVE_API_KEY", help="The API key.")
    ] = None,
    own_server: Annotated[
        bool, typer.Option("--own-server", help="The server is mine. Needed beyond loopback.")
    ] = False,
    server_pid: Annotated[
        int | None,
        typer.Option(metavar="PID", help="Report the CPU and memory of this `motionserve serve`."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="The server's model, to time a lone plan of it here."),
    ] = None,
    redis_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The server's Redis: count its keys.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the run: .png, .svg or .pdf.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Steer a running service with simulated users, and report how it keeps up."""
    from ...benchmarks.load.run import LoadTest
    from ...benchmarks.load.scenario import read_scenario
    from ...motion.plots import check_plot_path

    if plot:
        check_plot_path(plot)
    test = LoadTest(
        url,
        read_scenario(scenario).scaled(
            users=users, idle=idle, seconds=seconds, transport=transport
        ),
        seed=seed,
        styles=styles or (),
        api_key=api_key,
        own_server=own_server,
        server_pid=server_pid,
        model=model,
        redis_url=redis_url,
        progress=note,
    )
    report = test.run()
    (print_json if as_json else print_report)(report)
    for warning in report["warnings"]:
        note(f"warning: {warning}")
    if plot:
        from ...benchmarks.load.plot import plot_report

        plot_report(report, plot)
    if report["interrupted"]:
        raise typer.Exit(INTERRUPTED)
