"""`motionserve serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .. import model_options
from ..output import note

if TYPE_CHECKING:
    from ...deployments.launch.launcher import Running


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    model: Annotated[str | None, typer.Option(help="starter (default), g1, or a folder.")] = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8000. 0 takes a free one.")] = None,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allowed-host", metavar="NAME", help="A name by which clients reach it. Repeatable."
        ),
    ] = None,
    redis_url: Annotated[
        str | None, typer.Option(help="Default: a private redis-server, or else SQLite.")
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="Join the Ray cluster at HOST:PORT, or auto.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings as YAML. Flags override them.")
    ] = None,
    styles: model_options.Styles = None,
    engine: Annotated[
        str | None, typer.Option(help="neural (default) or graph, unless a session chooses.")
    ] = None,
    graph: model_options.Graph = None,
    fallback: Annotated[
        bool | None, typer.Option(help="Streams go on from the graph while the networks are down.")
    ] = None,
    meshes: model_options.Meshes = None,
    scene: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Its props furnish the rooms; its agents are the crowd."),
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu (default) or cuda.")] = None,
    precision: Annotated[
        str | None, typer.Option(help="float32 (default), int8 or float16.")
    ] = None,
    threads: model_options.Threads = None,
) -> None:
    """Start the service and the viewer."""
    flags = {name: value for name, value in locals().items() if name != "config"}

    from ...deployments.launch import launcher
    from ...deployments.settings import load_settings

    launcher.serve(load_settings(flags, config), _announce)


def _announce(running: "Running") -> None:
    note(f"Model: {running.model}. Sessions: {running.store}.")
    print(f"motionserve is ready at {running.url}  (Ctrl-C stops it)", flush=True)
