"""The `motionserve` command. Each subcommand parses, calls the library and prints."""

import importlib
import pkgutil
import sys

import typer

from ..motion import MotionServeError
from . import commands

app = typer.Typer(
    help="Real-time humanoid motion planning as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}").register(app)


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    """Run the command line. A user's mistake ends as a message, not a traceback."""
    try:
        sys.exit(app(prog_name="motionserve", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
        sys.exit(message if message.startswith("Usage:") else f"error: {message}")
    except MotionServeError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
