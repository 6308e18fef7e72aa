"""`motionserve plan`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ...core import InputError
from ...motion import Clip
from ...motion.edit import concatenate
from ...planner import (
    ENGINES,
    Command,
    EngineAssets,
    EngineName,
    LocalPlanner,
    Planner,
    Sampling,
    Step,
    read_script,
    with_idle_motion,
)
from ...planner.actions import with_human_actions
from ...planner.script import PlanRecorder, play_steps
from .. import model_options
from ..clip_options import WriteFlags, with_clip_flags
from ..output import note
from ..plan_report import shortfalls, top_ground_speed
from ..retargeting import PairsFile, Target, To
from ..scripts import check_styles, load_actions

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
        float | None, typer.Option(help="Without a script: m/s; 0 stands. Default: the style's.")
    ] = None,
    blend: Annotated[
        str | None, typer.Option(metavar="STYLE", help="Without a script: a style to mix in.")
    ] = None,
    blend_weight: Annotated[
        float | None, typer.Option(metavar="0-1", help="The share of --blend. Default: 0.5.")
    ] = None,
    seed: int = 0,
    sampling: Sampling = "argmax",
    foot_lock: Annotated[
        bool, typer.Option(help="Keep planted feet still, and hinges in their ranges.")
    ] = True,
    replan_on_change: Annotated[
        bool, typer.Option(help="Off, a new step waits for MotionBricks' 16-frame cadence.")
    ] = True,
    idle_motion: Annotated[
        bool, typer.Option("--idle-motion", help="Standing, it breathes and shifts its weight.")
    ] = False,
    to: To = None,
    pairs: PairsFile = None,
    engine: Annotated[EngineName | None, typer.Option(help="Default: graph with --graph.")] = None,
    graph: model_options.Graph = None,
    model: model_options.Model = "starter",
    styles: model_options.Styles = None,
    device: model_options.Device = "cpu",
    precision: model_options.Precision = "float32",
    threads: model_options.Threads = None,
) -> None:
    """Write motion from a script, or from flags, without a server.

    With --to, places and speeds are those of the character that is written.
    """
    flags = {"seconds": seconds, "style": style, "move": move, "face": face, "speed": speed}
    flags |= {"go_to": go_to, "blend": blend, "blend_weight": blend_weight}
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    if script is not None and given:
        raise InputError(f"Give a script or --{next(iter(given)).replace('_', '-')}, not both.")
    if graph is not None and engine not in (None, "graph"):
        raise InputError("--graph is for --engine graph.")
    for_networks = {
        "model": model != "starter",
        "styles": styles is not None,
        "sampling": sampling != "argmax",
        "device": device != "cpu",
        "precision": precision != "float32",
    }
    writing.check(output, inputs=[Path(to)] if to else [])
    target = Target.optional(to, pairs)
    if script is not None:
        steps = read_script(script)
    else:
        defaults = {} if style == "idle" or go_to else {"move": (0.0, 1.0)}
        seconds = given.pop("seconds", None if go_to else DEFAULT_SECONDS)
        steps = [Step(seconds, Command.from_json(defaults | given))]

    sources: dict[str, Clip] = {}
    engine = engine or ("graph" if graph else "neural")
    if ENGINES[engine].uses_networks:
        loaded = Planner.load(
            model, precision=precision, device=device, threads=threads, styles=styles
        )
        if script is not None:
            sources = load_actions(steps, script.parent, loaded.styles, output)
        assets, stages = EngineAssets(loaded.styles), loaded.stages
    elif unused := [name for name, is_set in for_networks.items() if is_set]:
        raise InputError(f"--{unused[0]} is for the networks, not for the {engine} engine.")
    else:
        assets, stages = EngineAssets(graph=graph), ()
    planner = LocalPlanner(ENGINES[engine].load(assets), stages)
    check_styles((step.command for step in steps), planner.engine.styles)

    scale = target.scale_from(planner.engine.standing.clip) if target else 1.0
    scaled = [replace(step, command=step.command.scaled(1 / scale)) for step in steps]
    agent = planner.agent(seed, sampling=sampling, foot_lock=foot_lock)
    recorder = PlanRecorder(agent)
    clips = play_steps(recorder, scaled, replan_on_change=replan_on_change)
    for line in shortfalls(planner, [step for step in steps if step.frames != 0], clips, scale):
        note(line)
    if strides := recorder.sources["stride"]:
        made = recorder.sources["networks"]
        note(f"{strides} plans play a gait's own stride, and the networks made {made}.")
    clip, plans = concatenate(clips), recorder.notes if stages and not target else None
    clip = with_idle_motion(clip, seed) if idle_motion else clip
    speed = scale * top_ground_speed(clip)
    if target:
        clip = with_human_actions(
            target.retarget(clip), target.figure, sources, recorder.plans, target.pairs
        )
    writing.write(clip, output, target, plans)
    note(
        f"Wrote {output}: {clip.seconds:.2f} s from {agent.plans} plans, at up to {speed:.1f} m/s."
    )
