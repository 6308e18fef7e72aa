"""HTR, Motion Analysis' Hierarchical Translation-Rotation format, version 1.

A frame's translation adds to the base position, and its rotation follows the base rotation. The
order ZYX means Rz Ry Rx. A bone's length and scale describe the bone, and move no joint.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np

from ...core import FormatError, line_number, numbered_lines, parse_number
from ..clip import Clip
from ..edit import rebased, world_xyzw
from ..geometry import rotations
from ..geometry.directions import UP, swing_xyzw
from ..geometry.euler import ORDERS, euler_curves, euler_to_xyzw
from . import limits, rig
from .detect_units import to_metres_y_up
from .options import UNITS, ReadContext, WriteContext
from .rows import count_frames, row_blocks, semicolons_to_tabs, write_rows

_ORDER = "ZYX"
_TITLE = re.compile(r"(?m)^[ \t]*\[([^\n#]{0,500})\]")
_TABLES = ("header", "segmentnames&hierarchy", "baseposition")
_UNIT_NAMES = {
    "m": "m|met(er|re)s?",
    "dm": "dm|decimet(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
    "in": "in|inch(es)?",
    "ft": "ft|foot|feet",
}

Span = tuple[int, int]


class _Sections:
    """Where each bracketed section's lines are in the text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tables: dict[str, Span] = {}
        self.segments: dict[str, Span] = {}
        titles = list(islice(_TITLE.finditer(text), 2 * limits.MAX_JOINTS))
        limits.check_size(0, len(titles) - len(_TABLES) - 1)
        ends = [match.start() for match in titles[1:]] + [len(text)]
        for match, end in zip(titles, ends, strict=False):
            title = match[1]
            key = "".join(title.lower().split())
            if key in _TABLES and key not in self.tables:
                self.tables[key] = (match.end(), end)
            elif (name := " ".join(title.split())) in self.segments:
                line = line_number(text, match.start())
                raise FormatError(f"line {line} begins a second section for {name[:40]!r}.")
            else:
                self.segments[name] = (match.end(), end)

    def lines(self, title: str) -> Iterator[tuple[int, list[str]]]:
        """The number and words of each line of a table."""
        if title.lower() not in self.tables:
            raise FormatError(f"it has no [{title}] section.")
        lines = numbered_lines(self.text, *self.tables[title.lower()])
        for count, (line, content, _) in enumerate(lines):
            limits.check_size(0, count // 4)
            if words := content.partition("#")[0].replace('"', "").split():
                yield line, words


class _Header:
    def __init__(self, sections: _Sections) -> None:
        lines = sections.lines("Header")
        self._values = {words[0].lower(): (words[1], n) for n, words in lines if len(words) > 1}

    def number(self, key: str, default: float) -> float:
        return parse_number(*self._values[key.lower()]) if key.lower() in self._values else default

    def choice(self, key: str, patterns: dict[str, str]) -> str | None:
        if key.lower() not in self._values:
            return None
        value, line = self._values[key.lower()]
        for name, pattern in patterns.items():
            if re.fullmatch(pattern, value, re.IGNORECASE):
                return name
        choices = ", ".join(patterns)
        raise FormatError(f"line {line}: {key} is {value[:30]!r}, not one of {choices}.")


def read(text: str, reading: ReadContext) -> Clip:
    """Parse an HTR file; its base pose becomes the rest pose. Raises `FormatError` for damage."""
    reading.format = "HTR"
    sections = _Sections(semicolons_to_tabs(text))
    header = _Header(sections)
    if header.number("FileVersion", 1) >= 2:
        raise FormatError("it is HTR version 2. Export it again as version 1, or as BVH.")
    order = header.choice("EulerRotationOrder", {order: order for order in ORDERS})
    if order is None:
        reading.note(f"it states no EulerRotationOrder; assumed {_ORDER}")
    order = order or _ORDER
    angle_unit = header.choice(
        "RotationUnits", {"Degrees": "deg(rees?)?", "Radians": "rad(ians?)?"}
    )
    to_radians = 1.0 if angle_unit == "Radians" else np.pi / 180
    if rate := header.number("DataFrameRate", 0):
        fps = reading.stated_fps(rate)
    else:
        fps = reading.assumed_fps(30, "the usual rate")

    def rotation(xyz: np.ndarray) -> np.ndarray:
        return euler_to_xyzw(xyz * to_radians, order)

    names, parents = _hierarchy(sections)
    base = _base_pose(sections, names)
    base_xyzw = rotation(base[:, 3:6])
    local, tracks = np.empty((0, len(names), 4)), {}
    for joint, rows in enumerate(_motion(sections, names, reading)):
        if joint == 0:
            local = np.empty((len(rows), len(names), 4))
        local = local[: len(rows)]
        local[:, joint] = rotations.multiply_xyzw(base_xyzw[joint], rotation(rows[:, 4:7]))
        if rows[:, 1:4].any():
            tracks[joint] = base[joint, :3] + rows[:, 1:4]
    tracks = {joint: track[: len(local)] for joint, track in tracks.items()}
    reading.check_frame_count(header.number("NumFrames", len(local)), len(local))

    axes = {axis: rf"\+?{axis}" for axis in ("x", "y", "z", "-x", "-y", "-z")}
    along = header.choice("BoneLengthAxis", axes) or "y"
    ends = np.zeros((len(names), 3))
    ends[:, "xyz".index(along[-1])] = base[:, 6] * (-1 if along[0] == "-" else 1)
    ends[[parent for parent in parents if parent >= 0]] = 0
    clip = rig.assemble(reading, names, parents, base[:, :3], local, tracks, fps, ends)
    if len(clip.skeleton) > len(names):
        base_xyzw = np.insert(base_xyzw, 0, rotations.IDENTITY_XYZW, 0)
    clip = rebased(clip, world_xyzw(clip.skeleton, base_xyzw))

    name = None if reading.unit() else header.choice("CalibrationUnits", _UNIT_NAMES)
    if not 1e-6 <= (scale := header.number("ScaleFactor", 1)) <= 1e6:
        raise FormatError(f"its ScaleFactor of {scale:g} is outside 1e-6 to 1e6.")
    unit = UNITS[name] * scale if name else None
    return to_metres_y_up(clip, reading, unit=unit, up=header.choice("GlobalAxisofGravity", axes))


def _hierarchy(sections: _Sections) -> tuple[list[str], list[int]]:
    """Names and parents, with parents first."""
    lines = list(sections.lines("SegmentNames&Hierarchy"))
    limits.check_size(0, len(lines))
    known = {" ".join(words[:-7]) for _, words in sections.lines("BasePosition")}
    parent_of: dict[str, str] = {}
    for line, words in lines:
        # Names may hold spaces, so the line is split where both halves are segments.
        splits = ((" ".join(words[:n]), " ".join(words[n:])) for n in range(1, min(len(words), 32)))
        for child, parent in splits:
            if child in known and (parent in known or parent.upper() == "GLOBAL"):
                break
        else:
            raise FormatError(
                f"line {line} must name a segment and its parent (or GLOBAL), "
                "and each needs a line of seven numbers under [BasePosition]."
            )
        if child in parent_of:
            raise FormatError(f"line {line} gives {child[:40]!r} a second parent.")
        parent_of[child] = parent
    if not parent_of:
        raise FormatError("it has no segments.")
    if orphans := [p for p in parent_of.values() if p not in parent_of and p.upper() != "GLOBAL"]:
        raise FormatError(f"{orphans[0][:40]!r} has no line under [SegmentNames&Hierarchy].")

    def parents(names: list[str]) -> list[int]:
        index = {name: joint for joint, name in enumerate(names)}
        return [index.get(parent_of[name], -1) for name in names]

    names = list(parent_of)
    names = [names[joint] for joint in rig.parents_first(parents(names))]
    return names, parents(names)


def _base_pose(sections: _Sections, names: list[str]) -> np.ndarray:
    """[J, 7]: translation, angles about X, Y and Z, and bone length."""
    rows = {
        " ".join(words[:-7]): [parse_number(word, line) for word in words[-7:]]
        for line, words in sections.lines("BasePosition")
    }
    return np.array([rows[name] for name in names])


def _motion(sections: _Sections, names: list[str], reading: ReadContext) -> Iterator[np.ndarray]:
    """For each segment, [F, 8]: frame number, translation, angles and bone scale."""
    frames = None
    for name in names:
        if name not in sections.segments:
            raise FormatError(f"it has no frames for the segment {name[:40]!r}. Is it cut short?")
        start, end = sections.segments[name]
        count_frames(sections.text, len(names), start, end)
        rows = np.concatenate([np.empty((0, 8)), *row_blocks(sections.text, 8, start, end)])
        if frames and 0 < len(rows) < frames and end == len(sections.text):
            reading.truncated(f"its last segment has {len(rows)} of {frames} frames")
            frames = len(rows)
        frames = frames or len(rows)
        if len(rows) != frames or frames == 0:
            others = f", and {names[0][:40]!r} has {frames}" if frames else ""
            raise FormatError(
                f"line {line_number(sections.text, start)}: "
                f"the segment {name[:40]!r} has {len(rows)} frames{others}."
            )
        yield rows


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write HTR, with each segment's Y axis along its bone, as HTR's readers expect."""
    unit = writing.unit()
    stated = next((name for name in _UNIT_NAMES if UNITS[name] == unit), None)
    if stated is None:
        raise FormatError(f"HTR states its unit by name: choose from {', '.join(_UNIT_NAMES)}.")
    names = rig.text_names(clip, r'[\[\]#"]|(?i:(?<=^GLOBAL)$|(?<=^EndOfFile)$)', writing)
    parents = clip.skeleton.parents.tolist()
    bones = _bones(clip)
    frames_xyzw = swing_xyzw(UP, bones)
    to_parent = np.insert(rotations.invert_xyzw(frames_xyzw[parents[1:]]), 0, [0, 0, 0, 1], 0)
    base_xyzw = rotations.multiply_xyzw(to_parent, frames_xyzw)
    offsets = rotations.rotate(to_parent, clip.skeleton.offsets)
    offsets[0] = 0, rig.standing_height(clip), 0

    def degrees(xyzw: np.ndarray) -> np.ndarray:
        return np.degrees(euler_curves(rotations.normalize(xyzw), _ORDER))

    base = np.column_stack(
        [offsets / unit, degrees(base_xyzw[None])[0], np.hypot.reduce(bones, -1) / unit]
    )
    lines = [
        "[Header]",
        "FileType htr",
        "DataType HTRS",
        "FileVersion 1",
        f"NumSegments {len(names)}",
        f"NumFrames {len(clip)}",
        f"DataFrameRate {clip.fps:.12g}",
        f"EulerRotationOrder {_ORDER}",
        f"CalibrationUnits {stated}",
        "RotationUnits Degrees",
        "GlobalAxisofGravity Y",
        "BoneLengthAxis Y",
        "ScaleFactor 1.0",
        "[SegmentNames&Hierarchy]",
        *(f"{n}\t{names[p] if p >= 0 else 'GLOBAL'}" for n, p in zip(names, parents, strict=True)),
        "[BasePosition]",
        *("\t".join([n, *(f"{v:z.6f}" for v in row)]) for n, row in zip(names, base, strict=True)),
    ]
    file.write(("\n".join(lines) + "\n").encode())
    for joint, name in enumerate(names):
        turn = rotations.multiply_xyzw(clip.local_rotation_xyzw[:, joint], frames_xyzw[joint])
        angles = degrees(rotations.multiply_xyzw(rotations.invert_xyzw(frames_xyzw[joint]), turn))
        track = rotations.rotate(to_parent[joint], rig.translation_track(clip, joint))
        rows = np.column_stack([np.arange(len(clip)) + 1, (track - offsets[joint]) / unit, angles])
        file.write(f"[{name}]\n".encode())
        write_rows(file, rows, "%d" + "\t%.6f" * 6 + "\t1.0", 6)
    file.write(b"[EndOfFile]\n")


def _bones(clip: Clip) -> np.ndarray:
    """[J, 3] from each joint to the child that leads to most joints, or to its bone's end."""
    skeleton = clip.skeleton
    bones, below, most = np.zeros((len(skeleton), 3)), [1] * len(skeleton), [0] * len(skeleton)
    for joint in range(len(skeleton) - 1, 0, -1):
        parent = skeleton.parents[joint]
        below[parent] += below[joint]
        if below[joint] >= most[parent]:
            most[parent], bones[parent] = below[joint], skeleton.offsets[joint]
    for joint, end in rig.leaf_ends(clip).items():
        bones[joint] = end
    return bones
