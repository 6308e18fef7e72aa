"""BVH, the Biovision Hierarchy.

Position channels take the place of a joint's offset, the root's too. Rotation channels compose in
the order listed, the first outermost.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import BinaryIO

import numpy as np

from ...core import FormatError, Remedy, numbered_lines, parse_number
from ..clip import Clip
from ..edit import frame_blocks, reordered
from ..geometry import rotations
from ..geometry.euler import euler_curves, euler_to_xyzw
from . import limits, rig
from .detect_units import to_metres_y_up
from .options import ReadContext, WriteContext
from .rows import count_frames, row_blocks, semicolons_to_tabs, write_rows

_STILL = 1e-5  # m; exporters bake a constant translation with rounding errors
_ORDER = "ZXY"
_CHANNELS = {
    f"{axis}{kind}": (kind[0], axis.upper())
    for axis in "xyz"
    for kind in ("position", "rotation", "scale")
}
_MAX_WORDS, _MAX_HEADER_LINES = 500, 100_000
_COMMENTS = ("#", "//")
_START = re.compile(r"(?im)^[ \t]*HIERARCHY[ \t]*$")
_BRACE = re.compile("([{}])")
_TIMING = re.compile(r"frame(s|\s*time)\s*[:=\s]\s*([^\s:=]+)", re.IGNORECASE)
# BVH has no field for a unit, and programs refuse comments. Our files spell the root's offset,
# which is zero, as 0e-2 for centimetres: a plain zero to others, and the unit and +Y up to us.
_UNIT_MARK = re.compile(r"0e-([0-3]) 0e-\1 0e-\1")


@dataclass
class _Joint:
    name: str
    parent: int
    offset: list[float] | None = None
    end: list[float] | None = None
    columns: dict[str, dict[str, int]] = field(default_factory=dict)
    """By kind ("p", "r" or "s"), then by axis in the file's order."""


class _Header:
    """Everything before the first frame."""

    def __init__(self, text: str) -> None:
        self.joints: list[_Joint] = []
        self.width = self.end = 0
        self.unit: float | None = None
        self._open: list[int | None] = []  # None stands for an End Site
        self._pending: list[int | None] = []  # declared, and waiting for its brace
        start = found.start() if (found := _START.search(text, 0, 2**14)) else 0  # below any title
        lines = islice(numbered_lines(text, start), _MAX_HEADER_LINES)
        self._read_hierarchy(lines)

        timing: dict[str, float] = {}
        for line, content, end in lines:
            found = _TIMING.findall(content[:200])
            if not found and "e" in timing:
                break
            if not found and not content.startswith(_COMMENTS):
                raise FormatError(f"line {line} should give 'Frames:' or 'Frame Time:'.")
            timing |= {key[-1].lower(): parse_number(value, line) for key, value in found}
            self.end = end
        if "e" not in timing:
            raise FormatError("it ends without a 'Frame Time:' line.")
        self.declared_frames, self.frame_time = timing.get("s"), timing["e"]

    def _read_hierarchy(self, lines: Iterator[tuple[int, str, int]]) -> None:
        for line, content, _ in lines:
            if content.upper() in ("MOTION", "MOTION:") and self.joints:
                if self._open or self._pending:
                    raise FormatError(f"line {line}: MOTION begins before every {{ is closed.")
                return
            if not content.startswith(_COMMENTS):
                for part in _BRACE.split(content):
                    self._statement(part.split(), line)
        raise FormatError(f"it ends without a {'MOTION' if self.joints else 'ROOT'} line.")

    def _statement(self, words: list[str], line: int) -> None:
        if len(words) > _MAX_WORDS:
            raise FormatError(f"line {line} has {len(words)} words, and MOTION has not begun.")
        while words:
            keyword, rest = words[0].upper(), []
            if keyword in ("ROOT", "JOINT"):
                self._declare(" ".join(words[1:]), keyword, line)
            elif not self.joints:
                rest = words[1:] if keyword == "HIERARCHY" else []  # anything else is a title
            elif keyword == "{" and self._pending:
                self._open.append(self._pending.pop())
            elif self._pending:
                raise FormatError(f"line {line} should be an opening brace.")
            elif not self._open:
                raise FormatError(f"line {line} has {words[0][:30]!r} outside every joint.")
            elif keyword == "}":
                closed = self._open.pop()
                if closed is not None and self.joints[closed].offset is None:
                    raise FormatError(f"line {line} closes a joint that has no OFFSET.")
            elif keyword == "OFFSET":
                self._offset(words[1:4], line)
                rest = words[4:]
            elif self._open[-1] is None:
                raise FormatError(f"line {line} has {words[0][:30]!r} inside an End Site.")
            elif keyword == "CHANNELS":
                rest = self._channels(self.joints[self._open[-1]], words[1:], line)
            elif keyword in ("END", "ENDSITE"):
                self._pending.append(None)
            else:
                raise FormatError(f"line {line} has {words[0][:30]!r}, which is no BVH keyword.")
            words = rest

    def _declare(self, name: str, keyword: str, line: int) -> None:
        parent = self._open[-1] if self._open else -1
        if self._pending or parent is None or (parent < 0) != (keyword == "ROOT"):
            raise FormatError(f"line {line}: a {keyword} cannot begin here. Check the braces.")
        limits.check_size(0, len(self.joints) + 1)
        limits.check_depth(len(self._open))
        self._pending.append(len(self.joints))
        self.joints.append(_Joint(name, parent))

    def _offset(self, words: list[str], line: int) -> None:
        if len(words) < 3:
            raise FormatError(f"line {line}: an OFFSET has three numbers, not {len(words)}.")
        offset = [parse_number(word, line) for word in words]
        if (joint := self._open[-1]) is None:
            self.joints[self._open[-2] or 0].end = offset
            return
        self.joints[joint].offset = offset
        if joint == 0 and (mark := _UNIT_MARK.fullmatch(" ".join(words))):
            self.unit = 10.0 ** -int(mark[1])

    def _channels(self, joint: _Joint, words: list[str], line: int) -> list[str]:
        count = 0
        for word in words[1:]:
            if (channel := _CHANNELS.get(word.lower())) is None:
                break
            kind, axis = channel
            if axis in joint.columns.setdefault(kind, {}):
                raise FormatError(f"line {line} gives a joint a second {word} channel.")
            joint.columns[kind][axis] = self.width + count
            count += 1
        if words[:1] != [str(count)]:
            raise FormatError(
                f"line {line}: CHANNELS must give a count, then that many names like Xrotation."
            )
        self.width += count
        return words[1 + count :]


def read(text: str, reading: ReadContext) -> Clip:
    """Parse a BVH file. Raises `FormatError`, naming the line, for damage."""
    reading.format = "BVH"
    header = _Header(text := semicolons_to_tabs(text))
    joints = header.joints
    if header.width == 0:
        raise FormatError("no joint has any channel.")
    fps = reading.stated_fps(_rate(header.frame_time))
    if fps < 1 and reading.option("source_fps") is None:
        message = f"by its Frame Time, each frame lasts {1 / fps:g} seconds"
        if fps <= 0.1 and header.unit is None and not reading.figure_only:
            remedy = Remedy("source_fps", f"If that is its rate, give {{flag}} {1 / fps:g}.")
            raise FormatError(f"{message}.", remedy=remedy)
        reading.note(message, "source_fps", fps)
    local, positions = _frames(text, header)
    if len(local) == 0 and not reading.figure_only:
        raise FormatError("it has a skeleton and no frames.")
    reading.check_frame_count(header.declared_frames, len(local))
    if any("s" in joint.columns for joint in joints):
        reading.note("its scale channels are left out")

    offsets = np.array([joint.offset for joint in joints])
    clip = rig.assemble(
        reading,
        [joint.name for joint in joints],
        [joint.parent for joint in joints],
        offsets,
        local if len(local) else np.tile(rotations.IDENTITY_XYZW, (1, len(joints), 1)),
        _tracks(joints, offsets, positions, reading) if len(local) else {},
        fps,
        np.array([joint.end or (0, 0, 0) for joint in joints]),
    )
    return to_metres_y_up(clip, reading, unit=header.unit, up="y" if header.unit else None)


def _rate(frame_time: float) -> float:
    """Frames a second. A frame time of 0.0333 means 30, and one of 0.0333667 does not."""
    if not 1e-9 < frame_time < 2:
        return 1 / frame_time if frame_time > 1e-9 else 0
    digits = len(f"{frame_time:.12f}".rstrip("0").partition(".")[2])
    whole = round(1 / frame_time)
    if 1 / whole != frame_time and digits == 3:  # too coarse to tell neighbouring rates apart
        usual = (r for r in (24, 30, 60, 90, 120) if abs(1 / r - frame_time) < 1e-3 * 0.7)
        return float(next(usual, 1 / frame_time))
    rounding = max(10.0**-digits if digits > 3 else 0, 1e-6 * frame_time)
    return float(whole) if abs(1 / whole - frame_time) <= rounding else 1 / frame_time


def _frames(text: str, header: _Header) -> tuple[np.ndarray, np.ndarray]:
    """Local rotations [F, J, 4], and the position channels [F, P] in the joints' order."""
    turns = [joint.columns.get("r", {}) for joint in header.joints]
    orders = tuple("".join(each | dict.fromkeys("XYZ")) for each in turns)
    # An axis that has no channel is read from any column, and multiplied by zero.
    by_axis = np.array([[each.get(axis, -1) for each in turns] for axis in "XYZ"])
    to_radians = (by_axis >= 0) * (np.pi / 180)
    moved = [column for joint in header.joints for column in joint.columns.get("p", {}).values()]

    most = count_frames(text, len(header.joints), header.end, len(text))
    most = min(most, (len(text) - header.end) // (2 * header.width) + 1)
    local, positions = np.empty((most, len(header.joints), 4)), np.empty((most, len(moved)))
    count = 0
    for rows in row_blocks(text, header.width, header.end, len(text)):
        block = slice(count, count := count + len(rows))
        positions[block] = rows[:, moved]
        angles = rows.take(by_axis, 1) * to_radians
        euler_to_xyzw(angles.swapaxes(1, 2), orders, out=local[block])
    return local[:count], positions[:count]


def _tracks(
    joints: list[_Joint], offsets: np.ndarray, positions: np.ndarray, reading: ReadContext
) -> dict[int, np.ndarray]:
    tracks, columns = {}, iter(positions.T)
    for index, joint in enumerate(joints):
        if "p" in joint.columns:
            tracks[index] = np.tile(offsets[index], (len(positions), 1))
            for axis in joint.columns["p"]:
                tracks[index][:, "XYZ".index(axis)] = next(columns)
    # Some programs write how far each joint is from its offset. Read as usual, the bones vanish.
    inner = [index for index in tracks if joints[index].parent >= 0]
    if len(inner) > 2:
        stated = np.abs(offsets[inner]).sum(-1)
        animated = np.array([np.abs(tracks[index][0]).sum() for index in inner])
        if np.count_nonzero(animated < 0.1 * stated) > np.count_nonzero(stated) / 2:
            reading.note("its joints' position channels are near zero, so they add to the offsets")
            for index in inner:
                for axis in map("XYZ".index, joints[index].columns["p"]):
                    tracks[index][:, axis] += offsets[index, axis]
    return tracks


def write(clip: Clip, file: BinaryIO, writing: WriteContext) -> None:
    """Write BVH. Only the joints whose translation is animated get position channels."""
    unit = writing.unit()
    clip = _with_still_tracks_as_offsets(clip)
    clip = reordered(clip, rig.depth_first(clip.skeleton.parents.tolist()))
    moving = rig.moving_joints(clip)
    digits = max(6, round(math.log10(unit)) + 7)
    file.write(_hierarchy(clip, moving, digits, writing).encode())
    file.write(f"MOTION\nFrames: {len(clip)}\nFrame Time: {1 / clip.fps:.12f}\n".encode())

    columns = list(map("XYZ".index, _ORDER))
    template = " ".join([f"%.{digits}f"] * 3 * (len(clip.skeleton) + len(moving)))
    for block, angles in _euler_blocks(clip):
        positions = np.stack([rig.translation_track(clip, joint)[block] for joint in moving], 1)
        rows = np.insert(np.degrees(angles[..., columns]), moving, positions / unit, axis=1)
        write_rows(file, rows.reshape(len(rows), -1), template, digits)


def _with_still_tracks_as_offsets(clip: Clip) -> Clip:
    """Many programs refuse position channels below the root, so only what moves should get them."""
    if (tracks := clip.local_translation) is None:
        return clip
    still = np.ptp(tracks, axis=0).max(-1) < _STILL
    still[0] = False
    offsets = np.where(still[:, None], tracks[0], clip.skeleton.offsets)
    skeleton, tracks = (
        replace(clip.skeleton, offsets=offsets),
        np.where(still[:, None], offsets, tracks),
    )
    return replace(clip, skeleton=skeleton, local_translation=tracks)


def _euler_blocks(clip: Clip) -> Iterator[tuple[slice, np.ndarray]]:
    """Ranges of frames and their angles [N, J, 3], which do not jump from one to the next."""
    last = None
    for block in frame_blocks(len(clip), len(clip.skeleton) // 8 + 1):
        xyzw = clip.local_rotation_xyzw[max(block.start - 1, 0) : block.stop]
        angles = euler_curves(rotations.normalize(xyzw), _ORDER)
        if last is not None:
            # The first frame repeats the last block's last, perhaps as the other Euler solution.
            other = np.cos(angles[0, :, 1] - last[:, 1]) < 0
            angles[:, other] = angles[:, other] * [-1, 1, 1] + np.pi  # X is the middle axis
            angles = angles[1:] + 2 * np.pi * np.rint((last - angles[0]) / (2 * np.pi))
        last = angles[-1]
        yield block, angles


def _hierarchy(clip: Clip, moving: list[int], digits: int, writing: WriteContext) -> str:
    unit, ends = writing.unit(), rig.leaf_ends(clip)
    mark = {1.0: "0e-0", 0.1: "0e-1", 0.01: "0e-2", 0.001: "0e-3"}.get(unit, "0")
    lines, chain = ["HIERARCHY"], [-1]

    def add(text: str) -> None:
        lines.append("\t" * (len(chain) - 1) + text)

    def offset(metres: np.ndarray) -> str:
        return "OFFSET " + " ".join(f"{value:z.{digits}f}" for value in metres / unit)

    def close_to(parent: int) -> None:
        while chain[-1] != parent:
            chain.pop()
            add("}")

    for joint, name in enumerate(rig.text_names(clip, "[{}]", writing)):
        close_to(clip.skeleton.parents[joint])
        add(f"{'JOINT' if joint else 'ROOT'} {name}")
        add("{")
        chain.append(joint)
        add(offset(clip.skeleton.offsets[joint]) if joint else f"OFFSET {mark} {mark} {mark}")
        channels = [f"{axis}position" for axis in "XYZ" if joint in moving]
        channels += [f"{axis}rotation" for axis in _ORDER]
        add(f"CHANNELS {len(channels)} {' '.join(channels)}")
        if joint in ends:
            for text in ("End Site", "{", f"\t{offset(ends[joint])}", "}"):
                add(text)
    close_to(-1)
    return "\n".join(lines) + "\n"
