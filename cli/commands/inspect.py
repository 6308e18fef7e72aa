"""`motionserve inspect`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from ...core import FormatError
from ...motion import ClipFile, Note
from ...motion.formats import AnimationChoiceError, AnimationInfo, list_animations
from ..clip_options import ReadFlags, with_clip_flags
from ..graph_report import graph_lines
from ..output import JsonFlag, print_json, print_table
from ..style_report import read_any_style, style_summary, style_table
from ..text import printable, spans

if TYPE_CHECKING:
    from ...inference import Bundle
    from ...styles import Style

Report = tuple[dict[str, Any], list[list[str]]]
"""For programs, and as rows of a label and its text for people."""

_MAX_INDENT = 40


def register(app: typer.Typer) -> None:
    """Add this module's commands to `app`."""
    app.command()(inspect)


@with_clip_flags
def inspect(
    target: Annotated[
        str,
        typer.Argument(
            metavar="PATH", help="A clip, style or graph, a model's folder, starter or g1."
        ),
    ],
    reading: ReadFlags,
    joints: Annotated[bool, typer.Option("--joints", help="Also print a clip's joints.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Describe a clip, a style, a motion graph or a model."""
    if Path(target).suffix.lower() == ".graph":
        return _print_graph(Path(target), as_json)
    if bundle := _model_at(target):
        report, rows = _model(bundle)
    elif style := read_any_style(Path(target)):
        report, rows = _style(style)
    else:
        report, rows = _clip(_clip_at(Path(target), reading), list_animations(target))
    if as_json:
        return print_json(report)
    print_table([[label, printable(text)] for label, text in rows])
    if report["kind"] == "model":
        print()
        print_table(style_table(report["styles"]))
    if report["kind"] == "clip" and joints:
        print()
        print_table(_tree(report["joint_names"], report["parents"], report["offsets"]))


def _print_graph(path: Path, as_json: bool) -> None:
    from ...planner.graph import describe, read_graph

    report = describe(read_graph(path))
    if as_json:
        print_json({"kind": "graph", **asdict(report)})
    else:
        print("\n".join(graph_lines(report)))


def _model_at(target: str) -> "Bundle | None":
    """The model that `target` names, if it names one. Looking never downloads it."""
    path = Path(target)
    folder = path.parent if path.name == "manifest.json" else path
    if target not in ("starter", "g1") and not (folder / "manifest.json").is_file():
        return None

    from ...inference import ModelError, g1_folder, open_model

    if target == "g1" and not (g1_folder() / "manifest.json").is_file():
        if path.exists():
            return _model_at("./g1")
        raise ModelError("The model g1 is not downloaded. Run `motionserve model pull g1`.")
    return open_model(target if target in ("starter", "g1") else folder)


def _clip_at(path: Path, reading: ReadFlags) -> ClipFile:
    try:
        return reading.read_file(path)
    except AnimationChoiceError as error:  # the report lists them all
        first = error.animations[0].name
        file = replace(reading, animation=first).read_file(path)
        note = Note(f"described its animation {first[:60]!r}", "animation", first)
        return replace(file, notes=(note, *file.notes))
    except FormatError as error:
        if not path.is_dir():
            raise
        raise FormatError(f"{error} Nor is it a model: it has no manifest.json.") from None


def _model(bundle: "Bundle") -> Report:
    bundle.verify()
    manifest, parameters = bundle.manifest, bundle.architecture.parameter_count()
    size = sum((bundle.folder / name).stat().st_size for name in manifest.files)
    report = {"kind": "model", **manifest.model_dump(mode="json")} | {
        "folder": str(bundle.folder),
        "identity": bundle.identity,
        "parameters": parameters,
        "bytes": size,
        "styles": [style_summary(style) for style in bundle.styles],
    }
    return report, [
        ["model", manifest.name],
        *([field, report[field]] for field in ("folder", "source", "licence", "identity")),
        ["skeleton", f"{manifest.skeleton} at {manifest.fps} FPS"],
        ["parameters", f"{parameters:,}"],
        ["files", f"{len(manifest.files)}, {size / 1e6:,.1f} MB; all match their hashes"],
    ]


def _style(style: "Style") -> Report:
    heights = _extent(style.positions[:, 0, 1])
    clips = len(style.clip_starts)
    rows = [
        ["style", style.name],
        ["description", style.description],
        ["speed", f"{style.speed:g} m/s"],
        ["key", style.key],
        ["key poses", f"{len(style)} frames" + (f" from {clips} clips" if clips > 1 else "")],
        ["durations", f"{spans(style.durations)} tokens of four frames"],
        ["root height", "{:.2f} to {:.2f} m".format(*heights)],
        *(["source SHA-256", digest] for digest in style.source_sha256),
    ]
    report = style_summary(style) | {
        "kind": "style",
        "moves_as": style.kind,
        "root_height": heights,
    }
    return report, [row for row in rows if row[1]]


def _clip(file: ClipFile, animations: tuple[AnimationInfo, ...]) -> Report:
    from ...motion.edit import world_track
    from ...motion.humanoid import find_anatomy, sampled_positions

    clip, skeleton = file.clip, file.clip.skeleton
    body = find_anatomy(skeleton)
    hips = world_track(clip, body.hips if body else 0)[0]
    travel = float(np.hypot(*np.diff(hips[:, ::2], axis=0).T).sum())
    speed = travel * clip.fps / max(len(clip) - 1, 1)
    heights = _extent(sampled_positions(clip, 256)[1][..., 1])
    contact = None if clip.contacts is None else clip.contacts.mean(axis=0).tolist()
    report = {
        "kind": "clip",
        "format": file.format,
        "skeleton": skeleton.name,
        "joints": len(skeleton),
        "frames": len(clip),
        "fps": clip.fps,
        "seconds": clip.seconds,
        "travel": travel,
        "speed": speed,
        "joint_heights": heights,
        "animated_translations": clip.local_translation is not None,
        "contact_shares": contact,
        "animations": file.animations,
        "animation_seconds": [each.seconds for each in animations],
        "notes": [asdict(each) for each in file.notes],
        "joint_names": skeleton.joint_names,
        "parents": skeleton.parents.tolist(),
        "offsets": skeleton.offsets.tolist(),
    }
    moving = ", with animated translations" if report["animated_translations"] else ""
    rows = [
        ["clip", file.format],
        ["skeleton", f"{skeleton.name}, {len(skeleton)} joints{moving}"],
        ["length", f"{len(clip):,} frames at {clip.fps:g} FPS, {clip.seconds:.2f} s"],
        ["travel", f"{travel:.2f} m at {speed:.2f} m/s"],
        ["heights", "joints from {:.2f} to {:.2f} m".format(*heights)],
    ]
    if contact:
        shares = "left ankle {:.0%}, toe {:.0%}; right ankle {:.0%}, toe {:.0%}"
        rows.append(["contacts", shares.format(*contact)])
    if file.animations:
        rows.append(["animations", ", ".join(map(str, animations))])
    return report, rows + [["note", str(each)] for each in file.notes]


def _extent(values: np.ndarray) -> list[float]:
    return [round(float(value), 4) + 0.0 for value in (values.min(), values.max())]


def _tree(names: list[str], parents: list[int], offsets: list[list[float]]) -> list[list[str]]:
    depths: list[int] = []
    rows = [["index", "joint", "parent", "offset (m)"]]
    for joint, (name, parent, offset) in enumerate(zip(names, parents, offsets, strict=True)):
        depths.append(0 if parent < 0 else min(depths[parent] + 1, _MAX_INDENT))
        place = " ".join(f"{value:z7.3f}" for value in offset)
        rows.append([str(joint), " " * depths[-1] + printable(name), str(parent), place])
    return rows
