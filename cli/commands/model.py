"""`motionserve model`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...core import InputError
from ..clip_options import summarise_notes
from ..model_options import Device, Precision, Threads
from ..output import JsonFlag, note, print_json, print_table, progress_bar
from ..scorecard_report import print_scorecard
from ..text import printable

if TYPE_CHECKING:
    import numpy as np

    from ...inference import Bundle
    from ...planner.evaluation.self_check import Measurement


def register(app: typer.Typer) -> None:
    """Add the `model` commands to `app`."""
    group = typer.Typer(help="Get, convert and check models.", no_args_is_help=True)
    for command in (pull, convert, check):
        group.command()(command)
    app.add_typer(group, name="model")


def pull(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="g1, NVIDIA's released model; g1-meshes, Unitree's; or g1-policy, for `simulate`.",
        ),
    ],
    source: Annotated[
        Literal["safetensors", "gguf"] | None,
        typer.Option(
            help="Take g1 only from this source. Default: NVIDIA's safetensors, or else GGUF."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download a model, meshes or a policy into your cache, or verify them there, by SHA-256."""
    from ...inference import g1_folder
    from ...inference.release import pull_g1

    if pull_other := {"g1-meshes": _pull_meshes, "g1-policy": _pull_policy}.get(name):
        summary = pull_other()
        return print_json(summary) if as_json else print_table([*map(list, summary.items())])
    if name != "g1":
        raise InputError(
            f"No model {name!r:.80} to download. There are g1, g1-meshes and g1-policy; "
            "starter is built in."
        )
    _report(pull_g1(g1_folder(), source), "g1", as_json)


def convert(
    source: Annotated[
        Path, typer.Argument(metavar="SRC", help="A folder of safetensors, GGUF or .ckpt files.")
    ],
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the bundle.")],
    as_json: JsonFlag = False,
) -> None:
    """Make a bundle from the files of a MotionBricks release."""
    from ...inference.release import convert_release

    bundle, notes = convert_release(source, output)
    for message in notes:
        note(message)
    _report(bundle, str(bundle.folder), as_json)


def check(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="starter, g1, or a bundle's folder.")
    ],
    legs: Annotated[
        int, typer.Option(help="Measure its quality over so many legs of five seconds; 0 skips it.")
    ] = 120,
    clips: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Clips or folders it never saw, to take key poses from."),
    ] = None,
    precision: Precision = "float32",
    device: Device = "cpu",
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Check that a model works, and measure how well.

    Any model takes a short walk. The released weights must also give their published outputs.
    A model that passes gets the figures of the starter model's card.
    """
    from ...planner import Planner
    from ...planner.evaluation.legs import MAX_LEGS
    from ...planner.evaluation.scorecard import score
    from ...planner.evaluation.self_check import check_model, walking_style

    if not 0 <= legs <= MAX_LEGS:
        raise InputError(f"--legs must be from 0 to {MAX_LEGS}, not {legs}.")
    unseen = _load_clips(clips) if clips else []
    planner = Planner.load(model, precision=precision, device=device, threads=threads)
    result = check_model(planner, float32=precision == "float32")
    card = None
    if legs and result.passed:
        card = score(planner, legs=legs, style=walking_style(planner).name, clips=unseen)
    if as_json:
        quality = {"quality": card and card.to_json()}
        print_json({"model": _summary(planner.bundle)} | result.to_json() | quality)
    else:
        _print_summary(planner.bundle)
        _print_figures("Walk", result.walk)
        if result.numeric:
            _print_figures("Difference from the published outputs", result.numeric)
        else:
            print(f"\nNo numeric check: {result.numeric_skipped}.")
        if card:
            print_scorecard(card)
        print("\nPassed." if result.passed else "\nFailed.")
    origin = planner.bundle.manifest.origin
    if origin and origin.layout == "safetensors" and not all(f.passed for f in result.numeric):
        note(
            "The published outputs are those of the GGUF files, whose values may not be the "
            "official ones. To compare: motionserve model pull g1 --source gguf"
        )
    if not result.passed:
        raise typer.Exit(1)


def _pull_meshes() -> dict[str, str]:
    from ...inference.release import published, pull_meshes

    with progress_bar() as bar:
        folder = pull_meshes(bar)
    note("The viewer and `motionserve render` use them from now on.")
    return {"folder": str(folder), "licence": published.G1.meshes.licence}


def _pull_policy() -> dict[str, str]:
    from ...inference.release import published, pull_policy

    source = published.G1.policy
    note(f"This is another project's tracking policy, for `simulate`. {source.training_data}")
    return {"file": str(pull_policy()), "licence": source.licence}


def _load_clips(sources: list[Path]) -> "list[np.ndarray]":
    from ...training import load_corpus

    with summarise_notes(sources), progress_bar() as bar:
        corpus = load_corpus(sources, progress=bar)
    for line in corpus.skipped:
        note(f"Skipped {printable(line)}")
    return [take.qpos for take in corpus.training + corpus.held_out]


def _report(bundle: "Bundle", model: str, as_json: bool) -> None:
    if as_json:
        print_json(_summary(bundle))
    else:
        _print_summary(bundle)
        note(f"Check it with: motionserve model check {shlex.quote(model)}")


def _summary(bundle: "Bundle") -> dict[str, Any]:
    manifest, origin = bundle.manifest, bundle.manifest.origin
    return {
        "name": manifest.name,
        "folder": str(bundle.folder),
        "source": manifest.source,
        "licence": manifest.licence,
        "parameters": bundle.architecture.parameter_count(),
        "styles": [style.name for style in bundle.styles],
        "published_weights": origin is not None and origin.published_weights,
        "published_styles": origin is not None and origin.published_styles,
    }


def _print_summary(bundle: "Bundle") -> None:
    summary = _summary(bundle)
    rows = [[field, summary[field]] for field in ("name", "folder", "source", "licence")]
    sizes = {"weights": f"{summary['parameters']:,}", "styles": str(len(summary["styles"]))}
    for part, size in sizes.items():
        if bundle.manifest.origin is not None:
            size += f" ({'' if summary[f'published_{part}'] else 'not '}as published)"
        rows.append([part, size])
    print_table(rows)


def _print_figures(title: str, figures: "list[Measurement]") -> None:
    rows = [
        [
            f"  {figure.name.removesuffix('_degrees').replace('_', ' ')}",
            f"{round(figure.value, 7):.3g} {figure.unit}",
            f"at most {figure.limit:g}",
            "ok" if figure.passed else "FAILED",
        ]
        for figure in figures
    ]
    print(f"\n{title}")
    print_table(rows)
