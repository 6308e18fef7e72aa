"""The `.graph` file: an NPZ with a JSON header, read without pickle.

Poses are stored as second differences over time, low bytes apart from high ones, which deflate
packs to about a third.
"""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...core import (
    FormatError,
    StrPath,
    atomic_path,
    describe_validation_error,
    file_errors,
    load_bytes,
)
from ...motion import Skeleton
from ...motion.edit import MAX_POINTS, BodyLayout
from ...motion.formats import limits
from ...motion.formats.archive import Archive
from ...motion.skeletons import SKELETONS
from ...styles import checked_name
from .motion_graph import MAX_LABELS, ROTATION_STEPS, WINDOWS, Frames, MotionGraph, Transitions

VERSION = 1
SUFFIX = ".graph"
DEFAULT_GRAPH = Path(__file__).parent / "data" / "g1.graph"

_Index = Annotated[int, Field(ge=0, le=limits.MAX_FRAMES)]
_Positive = Annotated[float, Field(ge=1e-9, le=1e6)]
_Number = Annotated[float, Field(ge=-1e6, le=1e6)]
_Vector = tuple[_Number, _Number, _Number]


class _Header(BaseModel):
    model_config = ConfigDict(defer_build=True)

    skeleton: str
    joint_names: list[str] = Field(max_length=limits.MAX_JOINTS)
    parents: list[Annotated[int, Field(ge=-1, le=limits.MAX_JOINTS)]]
    offsets: list[_Vector]
    bone_ends: list[_Vector] | None
    movers: list[_Index] = Field(min_length=1)
    hips: _Index
    leftward: _Vector
    feet: list[_Index]
    points: list[_Index] = Field(min_length=1, max_length=MAX_POINTS)
    weights: list[_Positive]
    size: _Positive
    labels: list[str] = Field(max_length=MAX_LABELS)
    clips: list[tuple[str, _Index, _Index]] = Field(min_length=1)
    """Each one's name, label and frames."""
    window: int = Field(ge=WINDOWS[0], le=WINDOWS[-1])
    threshold: _Positive


def write_graph(graph: MotionGraph, path: StrPath) -> None:
    """Write a `.graph` file atomically. Raises `FormatError` if it cannot be written."""
    frames, transitions, skeleton = graph.frames, graph.transitions, graph.skeleton
    lengths = np.diff(graph.clip_starts).tolist()
    header = vars(graph.body) | {
        "type": "graph",
        "version": VERSION,
        "skeleton": skeleton.name,
        "joint_names": skeleton.joint_names,
        "parents": skeleton.parents,
        "offsets": skeleton.offsets,
        "bone_ends": frames.bone_ends,
        "movers": frames.movers,
        "labels": graph.labels,
        "clips": list(zip(graph.clip_names, graph.clip_labels.tolist(), lengths, strict=True)),
        "window": graph.window,
        "threshold": graph.threshold,
    }
    text = json.dumps(header, default=lambda array: array.tolist())
    arrays: dict[str, Any] = {
        "graph": np.frombuffer(text.encode(), np.uint8),
        "rotations": _delta_encode(frames.rotations, "<i2", 2),
        "translations": _delta_encode(frames.translations, "<i4", 2),
        "source": _delta_encode(transitions.source, "<i4", 1),
        "target": _delta_encode(transitions.target, "<i4", 0),
        "distance": _delta_encode(transitions.distance, "<f2", 0),
        "fit": _delta_encode(transitions.fit, "<f2", 0),
    }
    if frames.contacts is not None:
        arrays["contacts"] = _delta_encode(frames.contacts, "u1", 0)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)


def read_graph(path: StrPath | None = None) -> MotionGraph:
    """Read a `.graph` file, by default the G1's that comes with motionserve.

    Raises `FormatError` if it is not a graph, or is damaged, too large or newer.
    """
    path = DEFAULT_GRAPH if path is None else Path(path)
    with file_errors(path):
        data = load_bytes(path, unpack=False)
        if not data.startswith(b"PK") or "graph" not in (archive := Archive(data)):
            raise FormatError("it is not a motion graph. `motionserve graph build` makes one.")
        return _validate(_read(archive))


def _read(archive: Archive) -> MotionGraph:
    header = _header(archive.array("graph").tobytes())
    names, joints = tuple(header.joint_names), len(header.joint_names)
    skeleton = Skeleton(header.skeleton, names, np.array(header.parents), np.array(header.offsets))
    skeleton = next((known for known in SKELETONS.values() if known.matches(skeleton)), skeleton)
    clip_names, clip_labels, lengths = zip(*header.clips, strict=True)
    count, ends = sum(lengths), header.bone_ends
    limits.check_size(count, joints)
    _require(
        max(header.hips, *header.movers, *header.feet, *header.points) < joints
        and header.movers[0] == 0
        and len(header.feet) in (0, 4)
        and len(header.weights) == len(header.points)
        and (ends is None or len(ends) == joints),
        "its header names joints that there are not",
    )
    _require(
        set(clip_labels) == set(range(len({*map(checked_name, header.labels)})))
        and len(set(header.labels)) == len(header.labels)
        and min(lengths) > 2 * header.window,
        "its clips do not match its labels or its window",
    )

    def array(name: str, kind: str, order: int, *shape: int) -> np.ndarray:
        return _delta_decode(archive.array(name), name, kind, order, shape)

    frames = Frames(
        skeleton,
        array("rotations", "<i2", 2, count, joints, 4),
        np.array(header.movers),
        array("translations", "<i4", 2, count, len(header.movers), 3),
        array("contacts", "u1", 0, count, 4) != 0 if "contacts" in archive else None,
        None if ends is None else np.array(ends),
    )
    total = archive.array("source").size // 4
    transitions = Transitions(
        array("source", "<i4", 1, total).astype(np.intp),
        array("target", "<i4", 0, total).astype(np.intp),
        array("distance", "<f2", 0, total),
        array("fit", "<f2", 0, total, 3),
    )
    feet, points = np.array(header.feet, np.intp), np.array(header.points)
    leftward, weights = np.array(header.leftward), np.array(header.weights)
    return MotionGraph(
        frames,
        BodyLayout(header.hips, leftward, feet, points, weights, header.size),
        clip_names,
        np.cumsum([0, *lengths]),
        np.array(clip_labels),
        tuple(header.labels),
        transitions,
        header.window,
        header.threshold,
    )


def _header(text: bytes) -> _Header:
    try:
        fields = json.loads(text)
        if fields["version"] != VERSION:
            raise FormatError(
                f"it has graph format {fields['version']!r:.20}, and this motionserve reads "
                f"format {VERSION}. Upgrade motionserve, or build the graph again."
            )
        return _Header.model_validate(fields)
    except ValidationError as error:
        raise _damaged(describe_validation_error(error)) from None
    except (KeyError, RecursionError, TypeError, ValueError):
        raise _damaged("its header cannot be read") from None


def _validate(graph: MotionGraph) -> MotionGraph:
    """Refuse a graph that has a dead end, a transition out of range or an invalid pose."""
    transitions, count = graph.transitions, len(graph.frames)
    ends = np.append(transitions.source, transitions.target + graph.window)
    _require(
        bool(ends.size and ends.min() >= 0 and ends.max() < count and graph.live[ends].all())
        and bool((np.diff(transitions.source) >= 0).all()),
        "a transition joins frames that it cannot",
    )
    _require(bool((np.diff(graph.exits)[graph.last_live] > 0).all()), "it has a dead end")
    numbers = np.append(transitions.fit, transitions.distance)
    _require(bool(np.isfinite(numbers).all()), "it holds NaN or infinity")
    xyzw = graph.frames.rotations
    lengths = np.einsum("nji,nji->nj", xyzw, xyzw, dtype=np.float32) / ROTATION_STEPS**2
    _require(0.9 < lengths.min() <= lengths.max() < 1.1, "a rotation is not of unit length")
    return graph


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise _damaged(problem)


def _damaged(problem: str) -> FormatError:
    return FormatError(f"it is damaged: {problem}. Build the graph again.")


def _delta_encode(array: np.ndarray, kind: str, order: int) -> np.ndarray:
    """Bytes [size of `kind`, columns, rows] of the differences of this `order` down the rows."""
    columns = np.ascontiguousarray(array.reshape(len(array), -1).T, kind)
    for _ in range(order):
        columns[:, 1:] = columns[:, 1:] - columns[:, :-1]
    if order:  # so that the high bytes of small steps either way are zero
        columns += 128
    return np.ascontiguousarray(np.moveaxis(columns[..., None].view(np.uint8), -1, 0))


def _delta_decode(
    planes: np.ndarray, name: str, kind: str, order: int, shape: tuple[int, ...]
) -> np.ndarray:
    expected = np.dtype(kind).itemsize, int(np.prod(shape[1:])), shape[0]
    _require(planes.dtype == np.uint8 and planes.shape == expected, f"{name} has the wrong shape")
    columns = np.ascontiguousarray(np.stack(list(planes), axis=-1)).view(kind)[..., 0]
    if order:
        columns -= 128
    for _ in range(order):
        np.cumsum(columns, axis=1, out=columns)
    return np.ascontiguousarray(columns.T).reshape(shape)
