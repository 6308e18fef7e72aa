"""`motionserve feed`: a steered session, live, for SONIC or a VMC receiver."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...core import FormatError, InputError, parse_json
from ...planner import Agent, Command, Planner, read_script
from ...planner.actions import builtin_actions
from ...planner.script import parse_script
from ...styles import UnknownStyleError
from .. import model_options
from ..output import note
from ..scripts import check_styles
from ..text import printable

if TYPE_CHECKING:
    from ...client import RemoteAgent
    from ...client.feed import Feed, Output

MAX_LINE = 2**16


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(feed)


def feed(
    protocol: Annotated[
        Literal["sonic", "vmc"],
        typer.Argument(help="sonic: NVIDIA's controller, over ZeroMQ. vmc: an avatar, over OSC."),
    ],
    script: Annotated[
        Path | None,
        typer.Argument(help="As `plan` takes it. Without one, commands come from standard input."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="sonic: the address to bind. vmc: the receiver's.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 5556 for sonic, 39539 for vmc.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="For sonic. Default: pose.")] = None,
    avatar: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For vmc: the receiver's VRM, for its proportions."),
    ] = None,
    delay: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds to stand first, once sonic subscribes.")
    ] = 1.0,
    seed: int = 0,
    url: Annotated[
        str | None, typer.Option(help="Plan on this server, in place of this process.")
    ] = None,
    api_key: Annotated[str | None, typer.Option(envvar="MOTIONSERVE_API_KEY")] = None,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
) -> None:
    """Send motion live to a robot's controller or an avatar. It always ends in a stop.

    On standard input, each line is a command such as {"move": [0, 1]}, which holds until the next,
    or for at least its "seconds". An empty line stops the robot. The end of the input, or Ctrl-C,
    stops it and ends the feed.
    """
    from ...client.feed import Feed

    steps = read_script(script) if script else None
    with (
        _open_output(protocol, host, port, topic, avatar) as (output, scale, has_receiver),
        _open_agent(url, api_key, model, styles, seed) as (agent, known),
    ):
        for step in steps or []:
            _check_names(step.command, known)
        with Feed(agent, output, lambda message: note(printable(message))) as live:
            while not has_receiver():
                live.wait(0.05)
            live.wait(delay)
            if steps is None:
                note('Ready for commands such as {"move": [0, 1]}. An empty line stops.')
                _follow_input(live, scale, known)
            else:
                note(f"Playing {script}.")
                live.play([replace(each, command=each.command.scaled(1 / scale)) for each in steps])
                live.wait()
    note("The robot stands, and the feed has ended.")


@contextmanager
def _open_output(
    protocol: str, host: str, port: int | None, topic: str | None, avatar: Path | None
) -> "Iterator[tuple[Output, float, Callable[[], bool]]]":
    """Yield the output, its metres for each of the G1's, and a test of whether it is heard."""
    from ...client.feed import SonicPublisher, VmcSender, sonic, vmc
    from ...motion.avatar import STANDARD_AVATAR, Avatar
    from ...motion.formats import read_figure

    if protocol == "sonic":
        if avatar is not None:
            raise InputError("--avatar is for vmc.")
        with SonicPublisher(host, port or sonic.PORT, topic or sonic.TOPIC) as publisher:
            note(f"Publishing on {publisher.address}. The robot stands until SONIC subscribes.")
            yield publisher, 1.0, publisher.subscribed.is_set
        return
    if topic is not None:
        raise InputError("--topic is for sonic.")
    figure = Avatar.of_figure(read_figure(avatar)[0]) if avatar else STANDARD_AVATAR
    with VmcSender(host, port or vmc.PORT, figure) as sender:
        note(f"Sending VMC to {host}:{port or vmc.PORT}.")
        yield sender, figure.scale, lambda: True


@contextmanager
def _open_agent(
    url: str | None, api_key: str | None, model: str, styles: Path | None, seed: int
) -> "Iterator[tuple[Agent | RemoteAgent, list[str]]]":
    """Yield an agent and the names of its styles."""
    from ...client import Client

    if url is None:
        planner = Planner.load(model, styles=styles)
        yield planner.agent(seed), [*planner.styles]
        return
    if model != "starter" or styles is not None:
        raise InputError("With --url, the server's model and styles are used.")
    client = Client(url, api_key=api_key, timeout=5, patience=10)
    with client, client.agent(seed) as agent:
        yield agent, [style["name"] for style in client.styles()]


def _check_names(command: Command, known: list[str]) -> None:
    check_styles([command], known)
    if command.action and command.action not in (*builtin_actions(), *known):
        raise UnknownStyleError(command.action, known)


def _follow_input(live: "Feed", scale: float, known: list[str]) -> None:
    command = Command()
    while line := sys.stdin.readline(MAX_LINE):
        try:
            command, seconds = _parse_line(line)
            _check_names(command, known)
        except (FormatError, InputError) as error:  # it may have been meant as a stop
            note(printable(f"The robot stops, as a line was refused: {error}"))
            command, seconds = Command(), 0.0
        live.steer(command.scaled(1 / scale))
        live.wait(seconds)
    if command.has_end and command.speed != 0:
        live.wait()


def _parse_line(line: str) -> tuple[Command, float]:
    """A command, and the least seconds that it holds."""
    fields = parse_json(line.strip() or "{}")
    if not isinstance(fields, dict):
        raise InputError('A command is an object such as {"move": [0, 1]}.')
    [step] = parse_script([{"seconds": 1} | fields])
    return step.command, fields.get("seconds") or 0.0
