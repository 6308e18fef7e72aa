"""`motionserve plan`."""

import cmath
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...motion import InputError
from .. import model_options
from ..clip_options import ReadFlags, WriteFlags, with_clip_flags
from ..output import check_not_an_input, note
from ..retargeting import PairsFile, Target, To

if TYPE_CHECKING:
    from ...styles import Style

DEFAULT_SECONDS = 4.0


def register(app: typer.Typer) -> None:
    app.command()(plan)


@with_clip_flags
def plan(
    output: Annotated[Path, typer.Option("--output", "-o", help="Its extension picks the format.")],
    writing: WriteFlags,
    script: Annotated[
        Path | None,
        typer.Argument(help='JSON: [{"seconds": 2, "style": "walk", "move": [0, 1]}, ...].'),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Without a script: how long. Default: 4.")
    ] = None,
    style: Annotated[str | None, typer.Option(help="Without a script. Default: walk.")] = None,
    move: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="X Z", help="Without a script: the way to go. Default: 0 1."),
    ] = None,
    face: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="X Z", help="Without a script. Default: the way it goes."),
    ] = None,
    go_to: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Z HEADING", help="Without a script: walk there and stand."),
    ] = None,
    speed: Annotated[
        float | None, typer.Option(help="Without a script: m/s. Default: the style's.")
    ] = None,
    seed: int = 0,
    sampling: Literal["argmax", "gumbel"] = "argmax",
    foot_lock: Annotated[bool, typer.Option(help="Keep planted feet still.")] = True,
    replan_on_change: Annotated[
        bool, typer.Option(help="Off, a new step waits for MotionBricks' 16-frame cadence.")
    ] = True,
    to: To = None,
    pairs: PairsFile = None,
    engine: Annotated[
        Literal["neural", "graph"] | None, typer.Option(help="Default: graph with --graph.")
    ] = None,
    graph: model_options.Graph = None,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
    device: model_options.Device = "cpu",
    precision: model_options.Precision = "float32",
    threads: model_options.Threads = None,
) -> None:
    """Write motion from a script, or from flags, without a server."""
    from ...planner import Command, Planner, Step, play_script, read_script
    from ...planner.directing import checked_action
    from ...planner.graph import GraphAgent, GraphPlanner
    from ...planner.playback import Noted

    flags = {"seconds": seconds, "style": style, "move": move, "face": face, "speed": speed}
    flags["go_to"] = go_to
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    if script is not None and given:
        raise InputError(f"Give a script or --{next(iter(given)).replace('_', '-')}, not both.")
    if graph is not None and engine == "neural":
        raise InputError("--graph is for --engine graph.")
    on_graph = engine == "graph" or graph is not None
    for_networks = {
        "model": model != "starter",
        "styles": styles is not None,
        "sampling": sampling != "argmax",
        "device": device != "cpu",
        "precision": precision != "float32",
    }
    if on_graph and (unused := [name for name, is_set in for_networks.items() if is_set]):
        raise InputError(f"--{unused[0]} is for the networks, not for the motion graph.")
    writing.check(output, inputs=[Path(to)] if to else [])
    target = Target.optional(to, pairs)
    if script is not None:
        steps = read_script(script)
    else:
        defaults = {} if style == "idle" or go_to else {"move": (0.0, 1.0)}
        seconds = given.pop("seconds", None if go_to else DEFAULT_SECONDS)
        steps = [Step(seconds, Command.from_json(defaults | given))]

    if on_graph:
        agent = GraphPlanner.load(graph).agent(seed, foot_lock=foot_lock)
        check_style, noted = agent.graph.frames_of, None
    else:
        planner = Planner.load(
            model, precision=precision, device=device, threads=threads, styles=styles
        )
        agent = planner.agent(seed, sampling=sampling, foot_lock=foot_lock)
        check_style, noted = planner.styles.__getitem__, Noted(agent)
        for name in dict.fromkeys(step.command.action for step in steps):
            if name is not None and script is not None and "." in name:
                check_not_an_input(output, [script.parent / name])
                planner.styles[name] = _action(script.parent / name)
            if name is not None:
                checked_action(planner.styles[name])
    for step in steps:
        check_style(step.command.style)  # refuse a mistake in the last step before the first
    clip = play_script(noted or agent, steps, replan_on_change=replan_on_change)
    if isinstance(agent, GraphAgent) and steps[-1].command.waypoints:
        _note_miss(agent.graph.body.track(clip[-1:]), *steps[-1].command.waypoints[-1])
    clip, plans = (target.take(clip), None) if target else (clip, noted and noted.notes)
    writing.write(clip, output, target, plans)
    note(f"Wrote {output}: {clip.seconds:.2f} s from {agent.plans} plans.")


def _note_miss(end: tuple[Any, Any], x: float, z: float, heading: float | None = None) -> None:
    """A graph stops where its clips let it. `end` is a track of one frame."""
    place, facing = (complex(part[0]) for part in end)
    miss = f"It ends {abs(place - complex(z, x)):.2f} m from the goal"
    if heading is not None:
        miss += f", and {abs(math.degrees(cmath.phase(facing / cmath.rect(1, heading)))):.0f}° off"
    note(f"{miss}.")


def _action(path: Path) -> "Style":
    """The clip of any humanoid that a script names by its file."""
    from ...planner.directing import action_of

    try:
        return action_of(Target.open("g1").take(ReadFlags().read(path), quiet=True))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
