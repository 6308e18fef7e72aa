"""Making a style from a user's clips, and checking it."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from ..core import InputError, StrPath, sha256_of
from ..motion import Clip, g1, metrics
from ..motion.edit import centred_qpos, resampled, resampled_length
from ..motion.features import FPS
from ..motion.geometry import rotations
from .stride import Stride
from .stride_search import STANDING_SPEED, find_stride
from .style import FRAME_FIELDS, KEY_FRAMES, MAX_FRAMES, MAX_SPEED, Style

RESERVED_KEYS = ("w", "a", "s", "d", "p")
"""The viewer steers and pauses with these."""

MAX_DESCRIPTION = 200

# Metres: from where a clip gets a note, and from where it is refused.
_BELOW_FLOOR = 0.05, 0.3
_ABOVE_FLOOR = 0.15, 2.0
_OFF_HINGES = 0.1, 0.25
_BEYOND_LIMITS = 0.05  # rad


@dataclass(frozen=True)
class AuthoredStyle:
    """The result of `author_style`."""

    style: Style
    notes: tuple[str, ...]
    """What was measured or looks doubtful, each a line for the user."""

    @property
    def outcome(self) -> str:
        """A line that says whether it is a gait or a posture."""
        if (stride := self.style.stride) is None:
            return "it is a posture, with no stride of its own: the networks supply the steps"
        return (
            f"it is a gait: its own stride of {abs(stride.travel):.2f} m in {stride.seconds:.2f} s "
            "is played, and the networks make the stops"
        )


def author_style(
    name: str,
    sources: Sequence[Clip | Style],
    *,
    speed: float | None = None,
    durations: Sequence[int] | None = None,
    heading_correction: float | Literal["travel"] = 0.0,
    key: str | None = None,
    description: str | None = None,
    source_sha256: Sequence[str] = (),
    posture: bool = False,
) -> AuthoredStyle:
    """Make a style whose key poses are the frames of G1 clips, or of other styles.

    It is a gait if they have a stride, unless a `posture` is asked for.
    Settings that are not given come from the first source if that is a style; otherwise `speed`
    (m/s) is measured. `heading_correction` is radians to add to each frame's heading; with
    `"travel"`, each source faces its direction of travel.

    Raises `InputError` for a bad setting, or a clip that is too short, too long, not on the G1 or
    far from the floor.
    """
    if not sources:
        raise InputError("A style needs at least one clip.")
    if heading_correction != "travel" and not math.isfinite(heading_correction):
        raise InputError(f"A heading correction must be finite, not {heading_correction}.")
    frames = sum(len(s) if isinstance(s, Style) else resampled_length(s, FPS) for s in sources)
    if frames > MAX_FRAMES:
        raise InputError(
            f"A style holds at most {MAX_FRAMES:,} frames at {FPS} FPS, not {frames:,}. "
            "Choose a range with --frames."
        )

    parts, notes = [], []
    for number, source in enumerate(sources, 1):
        label = f"clip {number}" if len(sources) > 1 else "the clip"
        part = source if isinstance(source, Style) else _key_poses(source, label, notes)
        if heading_correction == "travel":
            part = _face_travel(part, label, notes)
        elif heading_correction:
            part = replace(part, headings=part.headings + heading_correction)
        elif part is not source and abs(degrees := math.degrees(_travel_angle(part) or 0)) > 45:
            notes.append(
                f"{label} travels {degrees:.0f}° from the way its pelvis faces; "
                "--heading-correction travel makes that its forward"
            )
        parts.append(part)
    stride = None if posture else _stride_of(parts, sources[0])
    if speed is None and isinstance(sources[0], Clip):
        speed = _measured_speed(parts, stride, notes)

    given = {"speed": speed, "durations": durations, "key": key, "description": description}
    settings = {field: value for field, value in given.items() if value is not None}
    settings |= {"name": name, "source_sha256": tuple(source_sha256), "stride": stride}
    style = replace(_concatenate(parts), **settings)
    _check_for_viewer(style)
    return AuthoredStyle(style, tuple(notes))


def _concatenate(parts: list[Style]) -> Style:
    """The frames of all, with the settings of the first."""
    offsets = np.cumsum([0, *map(len, parts)]).tolist()
    starts = tuple(offsets[n] + start for n, part in enumerate(parts) for start in part.clip_starts)
    arrays = {field: np.concatenate([getattr(p, field) for p in parts]) for field in FRAME_FIELDS}
    return replace(parts[0], clip_starts=starts, **arrays)


def _check_for_viewer(style: Style) -> None:
    if style.key in RESERVED_KEYS:
        raise InputError(
            f"The viewer keeps the keys {', '.join(RESERVED_KEYS)} for itself. "
            f"Choose another letter or digit than {style.key!r}."
        )
    if len(style.description) > MAX_DESCRIPTION or not style.description.isprintable():
        raise InputError(f"A description is one line of up to {MAX_DESCRIPTION} characters.")


def trim_style(style: Style, start: int | None, end: int | None) -> Style:
    """Keep frames `start` up to but not including `end`. Raises `InputError` for a bad range."""
    frames = range(len(style))[start:end]
    if not frames or max(abs(start or 0), abs(end or 0)) > len(style):
        raise InputError(
            f"The range of frames is empty or outside {style.name!r}, which has {len(style)}."
        )
    starts = (0, *(first - frames[0] for first in style.clip_starts if first in frames[1:]))
    arrays = {field: getattr(style, field)[start:end] for field in FRAME_FIELDS}
    return replace(style, clip_starts=starts, **arrays)


def source_hash(path: StrPath) -> str:
    """Return a file's SHA-256, or for a folder the SHA-256 of its files' hashes in name order."""
    if not Path(path).is_dir():
        return sha256_of(path)
    hashes = (sha256_of(file) for file in sorted(Path(path).iterdir()) if file.is_file())
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def _key_poses(clip: Clip, label: str, notes: list[str]) -> Style:
    """Convert a clip to G1 poses at 30 FPS, starting at the origin and facing +Z."""
    if not clip.skeleton.matches(g1.SKELETON):
        raise InputError(
            f"A style is made from G1 motion, and {label} has the skeleton "
            f"{clip.skeleton.name!r:.60} with {len(clip.skeleton)} joints. "
            "Retarget it to the G1 first."
        )
    if not math.isclose(clip.fps, FPS, rel_tol=1e-4):
        notes.append(f"{label} is resampled from {clip.fps:g} to {FPS} FPS")
        clip = resampled(clip, FPS)
    if len(clip) < KEY_FRAMES:
        raise InputError(
            f"A style needs at least {KEY_FRAMES} frames at {FPS} FPS, and {label} has {len(clip)}."
        )
    qpos = centred_qpos(clip)
    positions = g1.forward_kinematics(qpos)[0]
    lowest = positions[..., 1].min(-1)
    moved = np.linalg.norm(positions - clip.positions(), axis=-1).max(-1)
    for distances, (noted, refused), finding, advice in (
        (-lowest, _BELOW_FLOOR, "goes {} below the floor", "Check --unit and --up."),
        (lowest, _ABOVE_FLOOR, "rises {} off the floor", "Check --unit and --up."),
        (
            moved,
            _OFF_HINGES,
            "has a joint {} from where the G1's hinges put it",
            "Retarget it to the G1.",
        ),
    ):
        frame = int(distances.argmax())
        message = f"{label} {finding.format(f'{distances[frame]:.2f} m')}, {frame / FPS:.2f} s in"
        if distances[frame] > refused:
            raise InputError(f"No style can be made: {message}. {advice}")
        if distances[frame] > noted:
            notes.append(f"{message}; --frames can leave that part out")
    beyond = metrics.limit_excess(qpos).max(axis=0)
    if beyond.max() > _BEYOND_LIMITS:
        hinge = g1.HINGE_NAMES[beyond.argmax()]
        notes.append(f"{label} takes {hinge} {beyond.max():.2f} rad beyond its limit")
    return Style.from_qpos("part", [g1.placed(qpos, (0.0, 0.0), 0.0)], speed=0.0)


def _ground_velocities(part: Style) -> tuple[np.ndarray, np.ndarray]:
    """Ground velocities [N, 2] over about a second, which evens out the sway of the steps, and
    the headings [N] halfway through each. Stretches of standing are left out."""
    velocities, headings = [], []
    for start, end in zip(part.clip_starts, [*part.clip_starts[1:], len(part)], strict=True):
        track, span = part.track[start:end].astype(np.float64), min(FPS, end - start - 1)
        velocities.append((track[span:] - track[:-span]) * FPS / span)
        headings.append(part.headings[start + span // 2 :][: len(track) - span])
    moving = np.hypot(*np.concatenate(velocities).T) > STANDING_SPEED
    return np.concatenate(velocities)[moving], np.concatenate(headings)[moving]


def _travel_angle(part: Style) -> float | None:
    """Return the angle (rad) from heading to travel, or None if travel has no steady direction."""
    velocities, headings = _ground_velocities(part)
    sideways, forward = rotations.turn_ground(velocities, -headings).sum(axis=0)
    steady = math.hypot(sideways, forward) > 0.5 * np.hypot(*velocities.T).sum()
    return math.atan2(sideways, forward) if steady else None


def _face_travel(part: Style, label: str, notes: list[str]) -> Style:
    if (travel := _travel_angle(part)) is None:
        raise InputError(
            f"There is no way of travel to face: {label} stays in one place or wanders."
        )
    notes.append(f"the headings of {label} are corrected by {math.degrees(travel):.0f}°")
    return replace(part, headings=part.headings + travel)


def _stride_of(parts: list[Style], first: Clip | Style) -> Stride | None:
    """The stride of a first source that has one, or else the parts' own, facing as corrected."""
    correction = float(parts[0].headings[0] - g1.heading(parts[0].qpos[0]))
    if isinstance(first, Style) and first.stride is not None:
        return first.stride.turned(float(first.headings[0] - parts[0].headings[0]))
    clips = [clip for part in parts for clip in np.split(part.qpos, part.clip_starts[1:])]
    stride = find_stride(clips)
    return None if stride is None else stride.turned(-correction)


def _measured_speed(parts: list[Style], stride: Stride | None, notes: list[str]) -> float:
    speeds = np.hypot(*np.concatenate([_ground_velocities(part)[0] for part in parts]).T)
    speeds = speeds if stride is None else np.array([stride.speed])
    if len(speeds) == 0:
        notes.append("the speed is measured as 0, so the style stands still (--speed overrides)")
        return 0.0
    speed = round(float(speeds.mean()), 2)
    if speed > MAX_SPEED:
        raise InputError(
            f"The motion travels at {speed:g} m/s, and a style at most at {MAX_SPEED:g}. "
            "Check --source-fps and --unit, or give --speed."
        )
    notes.append(f"the speed is measured as {speed:g} m/s (--speed overrides)")
    return speed
