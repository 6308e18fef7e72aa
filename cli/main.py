"""The `motionserve` command. Each subcommand parses, calls the library and prints."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from ..core import MotionServeError
from ..core.files import clean_up_on_termination
from .commands import (
    bench,
    check,
    convert,
    dataset,
    feed,
    graph,
    ik,
    inbetween,
    inspect,
    load,
    model,
    plan,
    render,
    scene,
    serve,
    simulate,
    style,
    train,
)
from .output import note, on_assumption

app = typer.Typer(
    help="Real-time humanoid motion planning as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_MOTION = (serve, plan, inbetween, scene, convert, dataset, feed, inspect, check, simulate)
for _command in (*_MOTION, render, model, style, ik, graph, train, bench, load):
    _command.register(app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"motionserve {version('motionserve')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    context.with_resource(on_assumption(note))


def main() -> None:
    """Run the command line. A user's mistake ends as a message, not a traceback."""
    try:
        with clean_up_on_termination():
            sys.exit(app(prog_name="motionserve", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
        sys.exit(message if message.startswith("Usage:") else f"error: {message}")
    except MotionServeError as error:
        sys.exit(f"error: {error}")
    except MemoryError:
        sys.exit("error: There is not enough memory for this. Try fewer frames or a lower --fps.")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
