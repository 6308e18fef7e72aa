"""Kimodo's `constraints.json` as keyframes."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...core import InputError
from ...motion import Clip, g1
from ...motion.features import FPS
from ...motion.geometry import rotations
from ...motion.representations import Constraint, constraint_file
from ...styles import StyleLibrary
from ..engine import Steps
from ..neural.gaps import Key
from .inbetweening import Inbetween, InbetweenOptions, inbetween_keyframes
from .keyframe import MAX_KEYS, Keyframe

REACH = 0.1
"""Metres by which IK may miss a constrained joint."""


def inbetween_constraints(
    entries: list[Any], styles: StyleLibrary, options: InbetweenOptions
) -> Steps[Inbetween]:
    """Motion that meets a JSON list of constraints. Raises `InputError` if it cannot.

    A root path gives places and headings. Where joints are constrained, IK gives the pose,
    starting from a draft of the motion along that path.
    """
    constraints = constraint_file.parse_constraints(entries, g1.SKELETON)
    if (count := sum(len(each.frames) for each in constraints)) > MAX_KEYS:
        raise InputError(f"The constraints fix {count:,} frames, and the limit is {MAX_KEYS:,}.")
    roots: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    joints: defaultdict[int, list[tuple[Constraint, int]]] = defaultdict(list)
    for constraint in constraints:
        for row, frame in enumerate(constraint.frames.tolist()):
            if constraint.root_xz is not None:
                roots[frame]["position"] = tuple(constraint.root_xz[row].tolist())
            if constraint.heading is not None:
                roots[frame]["heading"] = float(constraint.heading[row])
            if constraint.positions:
                joints[frame].append((constraint, row))
    keyframes = [Keyframe(Key(**roots[frame]), frame) for frame in sorted(roots)]
    made = yield from inbetween_keyframes(keyframes, styles, options)
    if not joints:
        return made
    drafted = made.clip.qpos()
    drafted[:, :2] *= options.world_scale
    posed = {frame: Key.at(_solve_pose(drafted[frame], joints[frame], frame)) for frame in joints}
    keyframes = [
        Keyframe(posed.get(frame) or Key(**roots[frame]), frame) for frame in sorted(roots)
    ]
    return (yield from inbetween_keyframes(keyframes, styles, options))


def _solve_pose(guess: np.ndarray, given: list[tuple[Constraint, int]], frame: int) -> np.ndarray:
    """The pose [36] near `guess` that meets the constraints. A foot that has none stays put."""
    from ...motion import ik  # it compiles its solver

    places = {j: c.positions[j][row] for c, row in given for j in c.positions}
    turns = {j: c.rotations[j][row] for c, row in given for j in c.rotations}
    before = g1.forward_kinematics(guess)[0]
    goals: list[ik.Goal] = [ik.PositionGoal(joint, place) for joint, place in places.items()]
    goals += [ik.OrientationGoal(j, rotations.matrix_to_xyzw(m), 0.1) for j, m in turns.items()]
    if len(places) < len(g1.SKELETON):
        root, (constraint, row) = before[0].copy(), given[0]
        root[1] = root[1] if constraint.root_height is None else constraint.root_height[row]
        goals += [ik.PositionGoal(0, root, 0.2)]
        feet = [joint for joint in g1.FOOT_POINTS.tolist() if joint not in places]
        goals += [ik.PositionGoal(joint, before[joint], 0.5) for joint in feet]
    settings = ik.Settings(tolerance=1e-5, iterations=200)
    solved = ik.solve(
        ik.preset_rig("g1"),
        goals,
        guess=Clip.from_qpos([guess]),
        pull=0.005,
        settings=settings,
        clear=False,
    ).clip
    reached = solved.positions()[0]
    misses = {joint: np.linalg.norm(reached[joint] - place) for joint, place in places.items()}
    if misses[worst := max(misses, key=misses.__getitem__)] > REACH:
        raise InputError(
            f"At frame {frame} ({frame / FPS:.2f} s) the G1 cannot get its "
            f"{g1.SKELETON.joint_names[worst].removesuffix('_skel')} nearer than "
            f"{misses[worst]:.2f} m to its constraint."
        )
    return solved.qpos()[0]
