"""Building a motion graph from labelled clips."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....core import InputError
from ....motion import Clip, dynamics
from ....motion.edit import (
    BodyLayout,
    PointClouds,
    ProjectedClouds,
    joint_positions,
    mirrored,
    moved,
    resampled,
    resampled_length,
)
from ....motion.features import FPS
from ....motion.formats.limits import MAX_FRAMES, MAX_JOINT_FRAMES
from ....motion.geometry import rotations
from ....styles import checked_name
from ..motion_graph import (
    MAX_LABELS,
    METRE_STEPS,
    ROTATION_STEPS,
    WALK,
    WINDOWS,
    Frames,
    MotionGraph,
    Transitions,
)
from ..route import foot_slips
from .candidates import find_minima
from .pruning import frames_on_cycles
from .report import DroppedClip, Report, describe
from .skeletons import unify_skeletons

DEFAULT_THRESHOLD = 0.035
"""As a share of the figure's size: 5 cm for an adult."""
DEFAULT_WINDOW = 10
DEFAULT_CHOICES = 4
MAX_CHOICES = 64

Progress = Callable[[str, float], None]
"""Is told what is being done, and how much of that is done, from 0 to 1."""

_HUMAN_SIZE = 1.5  # m, for which the thresholds of contacts are meant
_MAX_TRAVEL = 10_000.0  # m


@dataclass(frozen=True)
class Source:
    """An input clip, with its name for messages and the label (style) that it belongs to."""

    clip: Clip
    name: str = "clip"
    label: str = WALK


@dataclass
class FrameBudget:
    """Counts frames against a graph's size limit. `copies` is 2 when clips are mirrored."""

    copies: int
    frames: int = 0

    def spend(self, clip: Clip) -> None:
        """Count `clip`. Raises `InputError` once the limit is passed."""
        self.frames += self.copies * resampled_length(clip, FPS)
        joints = len(clip.skeleton)
        if self.frames > (limit := min(MAX_FRAMES, MAX_JOINT_FRAMES // joints)):
            raise InputError(
                f"A graph of {joints} joints has at most {limit:,} frames at {FPS} FPS, mirror "
                "images included. Leave some clips out."
            )


def build_graph(
    sources: Sequence[Source | Clip],
    *,
    threshold: float | None = None,
    window: int = DEFAULT_WINDOW,
    choices: int = DEFAULT_CHOICES,
    mirror: bool = False,
    progress: Progress = lambda task, done: None,
) -> tuple[MotionGraph, Report]:
    """Build a graph that joins clips of one figure wherever poses are within `threshold` metres.

    A blend lasts `window` frames at 30 FPS. Every five frames keep their `choices` best
    transitions, and those of other frames that chose them. The report lists the clips left out.

    Raises `InputError` for a bad option, mixed skeletons, too many frames, or clips with no cycle.
    """
    check_options(threshold, window, choices)
    given = [
        Source(each, f"clip {number}") if isinstance(each, Clip) else each
        for number, each in enumerate(sources, start=1)
    ]
    usable, dropped = _drop_short_clips(given, window, copies=1 + mirror)
    body, usable = _prepare_clips(usable, mirror)
    labels = list(dict.fromkeys(checked_name(source.label) for source in usable))
    if len(labels) > MAX_LABELS:
        raise InputError(f"A graph has at most {MAX_LABELS} labels, not {len(labels)}.")
    threshold = threshold or round(DEFAULT_THRESHOLD * body.size, 4)

    lengths = [len(source.clip) for source in usable]
    clip = np.arange(len(usable)).repeat(lengths)
    label = np.array([labels.index(source.label) for source in usable])[clip]
    points = np.concatenate([joint_positions(source.clip)[:, body.points] for source in usable])
    clouds = PointClouds(points, body.weights, window, FPS)
    sketches = ProjectedClouds.of(clouds, usable=clip[window:] == clip[:-window])

    def candidates(limit: float, task: str) -> tuple[np.ndarray, int, tuple[np.ndarray, ...]]:
        pairs, found = find_minima(
            sketches,
            clip,
            label,
            threshold=limit,
            apart=window,
            choices=choices,
            progress=lambda done: progress(task, done),
        )
        return pairs, found, clouds.fit(*pairs.T)

    pairs, found, (distance, turn, shift) = candidates(threshold, "Comparing frames")
    source, target = np.concatenate([pairs, pairs[:, ::-1]]).T
    distance = np.tile(distance, 2)
    turn, shift = np.append(turn, turn.conj()), np.append(shift, -shift * turn.conj())
    near = distance <= threshold
    live = frames_on_cycles(clip, label, source[near], target[near] + window)
    if not live.any():
        pairs, _, (distance, *_) = candidates(body.size, "Looking for a threshold")
        raise _no_cycle_error(usable, threshold, clip, label, pairs, distance, window)

    kept = np.flatnonzero(near & live[source] & live[target + window])
    kept = kept[np.lexsort((target[kept], source[kept]))]
    # A clip keeps its live frames, and those that its first and last blends need.
    stored = np.convolve(live, np.ones(2 * window + 1), "full")[window:-window] > 0
    number = stored.cumsum() - 1
    parts = []
    for each, mask in zip(usable, np.split(stored, np.cumsum(lengths)[:-1]), strict=True):
        if mask.any():
            first = int(mask.argmax())
            parts.append(replace(each, clip=each.clip[first : first + int(mask.sum())]))
        else:
            reason = "it is on no cycle with the rest of its label"
            dropped.append(DroppedClip(each.name, each.label, each.clip.seconds, reason))

    joins = number[source[kept]], number[target[kept]], distance[kept], turn[kept], shift[kept]
    graph = _assemble_graph(parts, body, joins, window, threshold)
    seconds = dict.fromkeys([source.label for source in given] + labels, 0.0)
    for each in usable:
        seconds[each.label] += each.clip.seconds
    return graph, describe(graph, given=seconds, dropped=dropped, minima=found)


def check_options(threshold: float | None, window: int, choices: int) -> None:
    """Raise `InputError` for an option of `build_graph` that is out of range."""
    if threshold is not None and not 1e-4 <= threshold <= 100:
        raise InputError(f"The threshold is in metres, from 0.0001 to 100, not {threshold}.")
    if window not in WINDOWS:
        raise InputError(f"A blend lasts {WINDOWS[0]} to {WINDOWS[-1]} frames, not {window}.")
    if choices not in range(1, MAX_CHOICES + 1):
        raise InputError(f"choices must be from 1 to {MAX_CHOICES}, not {choices}.")


def _drop_short_clips(
    sources: list[Source], window: int, copies: int
) -> tuple[list[Source], list[DroppedClip]]:
    if not sources:
        raise InputError("A graph needs at least one clip.")
    budget = FrameBudget(copies)
    for source in sources:
        budget.spend(source.clip)
    fewest = 2 * window + 2
    reason = f"it is too short: a blend in and a blend out take {fewest / FPS:.2f} s"
    usable = [source for source in sources if resampled_length(source.clip, FPS) >= fewest]
    short = [source for source in sources if resampled_length(source.clip, FPS) < fewest]
    if not usable:
        longest = max(short, key=lambda source: source.clip.seconds)
        raise InputError(
            f"The clips are too short: a blend in and a blend out take {fewest / FPS:.2f} s, and "
            f"the longest, {longest.name}, has {longest.clip.seconds:.2f} s. Use longer clips, "
            "or a shorter --window."
        )
    return usable, [DroppedClip(s.name, s.label, s.clip.seconds, reason) for s in short]


def _prepare_clips(sources: list[Source], mirror: bool) -> tuple[BodyLayout, list[Source]]:
    """Put the clips on one skeleton at 30 FPS, with contacts, starting over the origin."""
    clips = [resampled(source.clip, FPS) for source in sources]
    clips = unify_skeletons(clips, [source.name for source in sources])
    body, prepared = BodyLayout.of(clips), []

    def add(clip: Clip, name: str, label: str) -> None:
        clip = body.rooted(clip)
        clip = moved(clip, 1, -body.track(clip[:1])[0][0])
        if np.abs(clip.translations()).max() > _MAX_TRAVEL:
            raise InputError(f"{name} goes further than {_MAX_TRAVEL / 1000:g} km. Split it.")
        prepared.append(Source(_with_contacts(clip, body), name, label))

    for source, clip in zip(sources, clips, strict=True):
        add(clip, source.name, source.label)
    for source, clip in zip(sources, clips, strict=True) if mirror else ():
        add(mirrored(clip), f"{source.name} (mirrored)", _mirror_label(source.label))
    return body, prepared


def _mirror_label(label: str) -> str:
    sides = {"left": "right", "right": "left"}
    return re.sub("(?<![a-z])(left|right)(?![a-z])", lambda side: sides[side[0]], label)


def _with_contacts(clip: Clip, body: BodyLayout) -> Clip:
    if clip.contacts is not None or not body.feet.size:
        return clip
    feet = joint_positions(clip)[:, body.feet] * (_HUMAN_SIZE / body.size)
    feet[..., 1] -= np.quantile(feet[..., 1], 0.05, axis=0)
    contacts = dynamics.foot_contacts(feet, dynamics.velocity(feet, FPS, axis=0))
    return replace(clip, contacts=contacts)


def _assemble_graph(
    parts: list[Source],
    body: BodyLayout,
    joins: tuple[np.ndarray, ...],
    window: int,
    threshold: float,
) -> MotionGraph:
    source, target, distance, turn, shift = joins
    labels = tuple(dict.fromkeys(part.label for part in parts))
    tracks = zip(*(body.track(part.clip) for part in parts), strict=True)
    ground, facing = map(np.concatenate, tracks)

    def transitions(shift: np.ndarray) -> Transitions:
        place = (turn * ground[target] + shift - ground[source]) * facing[source].conj()
        radians = np.angle(turn * facing[target] * facing[source].conj())
        fit = np.stack([np.real(place), np.imag(place), radians], axis=1).astype(np.float16)
        return Transitions(source, target, distance.astype(np.float16), fit)

    graph = MotionGraph(
        _quantize([part.clip for part in parts]),
        body,
        tuple(part.name for part in parts),
        np.cumsum([0, *(len(part.clip) for part in parts)]),
        np.array([labels.index(part.label) for part in parts]),
        labels,
        transitions(shift),
        window,
        threshold,
    )
    # The clouds' fit is the best for the whole body. A planted foot must not pay for it.
    blocks = np.array_split(np.arange(len(source)), len(source) // 4096 + 1)
    slips = np.concatenate([foot_slips(graph, block)[:, -1] for block in blocks])
    return replace(graph, transitions=transitions(shift - slips))


def _quantize(clips: list[Clip]) -> Frames:
    skeleton = clips[0].skeleton
    moves = np.arange(len(skeleton)) == 0
    for clip in clips:
        if clip.local_translation is not None:
            moves |= np.abs(clip.local_translation - skeleton.offsets).max((0, 2)) > 1e-4
    local, places = [], []
    for clip in clips:
        xyzw = rotations.continuous(rotations.normalize(clip.local_rotation_xyzw))
        local.append(np.rint(xyzw * ROTATION_STEPS).astype(np.int16))
        places.append(np.rint(clip.translations()[:, moves] * METRE_STEPS).astype(np.int32))
    contacts = [clip.contacts for clip in clips if clip.contacts is not None]
    return Frames(
        skeleton,
        np.concatenate(local),
        np.flatnonzero(moves),
        np.concatenate(places),
        np.concatenate(contacts) if len(contacts) == len(clips) else None,
        clips[0].bone_ends,
    )


def _no_cycle_error(
    sources: list[Source],
    threshold: float,
    clip: np.ndarray,
    label: np.ndarray,
    pairs: np.ndarray,
    distance: np.ndarray,
    window: int,
) -> InputError:
    """Build the error for a graph without a cycle. It suggests a threshold if `pairs` give one."""
    lone = f"{sources[0].name} is the only clip, and it" if len(sources) == 1 else "No clip"
    verb = "never comes" if len(sources) == 1 else "comes"
    cause = f"{lone} {verb} back to within {threshold:g} m of a pose that leads to it."
    for limit in threshold * 1.25 ** np.arange(1, 80):
        near = pairs[distance <= limit]
        source, target = np.concatenate([near, near[:, ::-1]]).T
        if (frames := frames_on_cycles(clip, label, source, target + window).sum()) > window:
            return InputError(
                f"Nothing connects. {cause} --threshold {1.05 * limit:.2g} would keep "
                f"{frames / FPS:.1f} s; more clips of the same kind, or --mirror, may do better."
            )
    return InputError(f"Nothing connects. {cause} Add clips whose motion repeats.")
