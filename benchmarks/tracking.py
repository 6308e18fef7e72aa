"""Evaluate tracking on captures: `python -m motionserve.benchmarks.tracking CLIP...`.

Six trackers are taken from each clip, and what is solved from them is compared with the clip. Then
the clips are retargeted to the G1, and its trackers are solved by motionserve and by mink, which
must be installed. Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1: the times are CPU times.
"""

import importlib
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..motion import Clip, g1, read_clip
from ..motion.ik import Rig, preset_rig
from ..motion.retarget import retarget
from ..motion.tracking import Options, Trackers, rigged, track, trackers_of
from ..motion.tracking.body_tracker import MISS_DISTANCE, STUCK_ERRORS, WEIGHTS
from ..motion.tracking.posture_rig import PostureRig

Solver = Callable[[Trackers, Rig, Clip], Clip]
"""Takes the trackers, the rig, and the true clip, whose first pose it may start from."""

_KNEES_AND_ELBOWS = [f"{side}_{part}" for side in ("left", "right") for part in ("shin", "forearm")]


@dataclass(frozen=True)
class Score:
    """How well and how fast a solver recovers clips from their six trackers."""

    missed: float
    """The share of frames that miss a tracker by over 1 cm."""
    middle_error: float
    """Metres between the solved knees and elbows and the true ones, on average."""
    acceleration: float
    """The joints' mean acceleration, over the source's."""
    frames_per_second: float

    def __str__(self) -> str:
        return (
            f"{self.missed:7.2%} {100 * self.middle_error:6.2f} cm {self.acceleration:6.2f}× "
            f"{self.frames_per_second:7,.0f} frames/s"
        )


def score(clips_and_rigs: Sequence[tuple[Clip, Rig]], solve: Solver) -> Score:
    """Solve each clip from its trackers, and compare the result with the clip."""
    sums = np.zeros(6)
    for truth, rig in clips_and_rigs:
        trackers = trackers_of(truth, rig)
        solve(trackers[:2], rig, truth)  # compiles, and fits the posture graph to the rig
        start = time.process_time()
        solved = solve(trackers, rig, truth)
        seconds = time.process_time() - start
        misses = np.linalg.norm(trackers_of(solved, rig).positions - trackers.positions, axis=-1)
        # Joints that no tracker hangs from, such as fingers, are not solved.
        body = PostureRig(rig)
        joints = sorted({joint for tip in body.tracked for joint in body.chain(tip)})
        both = np.stack([solved.positions(), truth.positions()])
        middles = both[:, :, rig.skeleton.indices(rig.parts[part] for part in _KNEES_AND_ELBOWS)]
        errors = np.linalg.norm(middles[0] - middles[1], axis=-1).mean(axis=1)
        accelerations = (
            np.linalg.norm(np.diff(both[:, :, joints], 2, axis=1), axis=-1).mean(-1).sum(-1)
        )
        sums += (
            len(truth),
            (misses > MISS_DISTANCE).any(-1).sum(),
            errors.sum(),
            *accelerations,
            seconds,
        )
    frames, missed, error, ours, theirs, seconds = sums.tolist()
    return Score(missed / frames, error / frames, ours / theirs, frames / seconds)


def tracking_with(options: Options) -> Solver:
    """Our tracker, with these options."""
    return lambda trackers, rig, truth: track(trackers, rig, options).clip


def ablations() -> dict[str, Options]:
    """The full options and each variant, by name. None imposes a floor, as captures' vary, or
    clearance, as the trackers are to be met."""
    full = Options(floor=None, clear=False)
    return {
        "everything": full,
        "no posture graph": replace(full, graph=None),
        "no restarts": replace(full, restarts=False),
        "neither": replace(full, graph=None, restarts=False),
        "groups in sequence": replace(full, solver=replace(full.solver, sequential=True)),
        "selectively damped": replace(full, solver=replace(full.solver, method="sdls")),
    }


def contortions(frames: int) -> Clip:
    """The G1 with its hinges drawn anew for each frame, from the middle 80% of their ranges."""
    qpos = np.tile([0, 0, 2.0, 1, *np.zeros(g1.QPOS_WIDTH - 4)], (frames, 1))
    shares = np.random.default_rng(0).uniform(0.1, 0.9, (frames, len(g1.HINGE_LIMITS)))
    qpos[:, 7:] = g1.HINGE_LIMITS[:, 0] + shares * np.ptp(g1.HINGE_LIMITS, axis=1)
    return Clip.from_qpos(qpos)


def solve_with_mink(trackers: Trackers, rig: Rig, truth: Clip) -> Clip:
    """Solve with mink, under the same goals, weights and limits.

    It starts from the true first pose, and ends each frame once all goals are within the errors at
    which our solver would restart.
    """
    mink, mujoco = map(importlib.import_module, ("mink", "mujoco"))
    model = mujoco.MjModel.from_xml_string(f"<mujoco><compiler angle='radian'/>{_mjcf(0)}</mujoco>")
    order = np.append(g1.ROOT_POSITION, g1.ROOT_XYZW[[3, 0, 1, 2]])
    first = truth[:1].qpos()[0]
    state = mink.Configuration(model, np.append(first[order], first[7:]))
    tasks: list[Any] = [
        mink.FrameTask(g1.SKELETON.joint_names[joint], "body", WEIGHTS[n], WEIGHTS[6 + n])
        for n, joint in enumerate(PostureRig(rig).tracked)
    ]
    limits, qpos = [mink.ConfigurationLimit(model)], np.empty((len(trackers), g1.QPOS_WIDTH))
    poses = np.concatenate([trackers.rotations_xyzw[..., [3, 0, 1, 2]], trackers.positions], -1)
    for row, targets in zip(qpos, poses, strict=True):
        for task, target in zip(tasks, targets, strict=True):
            task.set_target(mink.SE3(target))
        for _ in range(30):
            state.integrate_inplace(mink.solve_ik(state, tasks, 1, "daqp", 1e-4, limits=limits), 1)
            errors = np.reshape([task.compute_error(state) for task in tasks], (6, 2, 3))
            if (np.linalg.norm(errors, axis=-1).T.ravel() <= STUCK_ERRORS).all():
                break
        row[order], row[7:] = state.q[:7], state.q[7:]
    return Clip.from_qpos(qpos, fps=trackers.fps)


def _mjcf(joint: int) -> str:
    """The G1 from this joint on, in our own axes."""

    def text(numbers: np.ndarray) -> str:
        return " ".join(map(repr, numbers.tolist()))

    inside, place = "<freejoint/>", ""
    if joint:
        (hinge,) = np.flatnonzero(joint == g1.HINGE_JOINTS)
        wxyz = g1.HINGE_MOUNTS_XYZW[hinge, [3, 0, 1, 2]]
        place = f"pos='{text(g1.SKELETON.offsets[joint])}' quat='{text(wxyz)}'"
        inside = (
            f"<joint axis='{text(g1.HINGE_AXES[hinge])}' range='{text(g1.HINGE_LIMITS[hinge])}'/>"
        )
    inside += "".join(map(_mjcf, g1.HINGE_JOINTS[g1.SKELETON.parents[g1.HINGE_JOINTS] == joint]))
    body = (
        f"<body name='{g1.SKELETON.joint_names[joint]}' {place}><geom size='0.01'/>{inside}</body>"
    )
    return body if joint else f"<worldbody>{body}</worldbody>"


def main(paths: Sequence[str]) -> None:
    """Print the table of docs/performance.md for these clips."""
    clips_and_rigs: list[tuple[Clip, Rig]] = []
    for clip, rig in (rigged(read_clip(path)) for path in paths):
        same = (known for _, known in clips_and_rigs if known.skeleton.matches(rig.skeleton))
        clips_and_rigs.append(
            (clip, next(same, rig))
        )  # fitting the posture graph to a rig clips_and_rigs a while
    print(f"{len(clips_and_rigs)} clips, {sum(len(clip) for clip, _ in clips_and_rigs):,} frames")
    print(f"{'':20}  missed, knees and elbows, acceleration, speed; missed of random G1 poses")
    random = [(contortions(300), preset_rig("g1"))]
    for name, options in ablations().items():
        captured, hard = (score(each, tracking_with(options)) for each in (clips_and_rigs, random))
        print(f"{name:20} {captured} {hard.missed:7.1%}", flush=True)
    robot = [(retarget(clip, "g1"), preset_rig("g1")) for clip, _ in clips_and_rigs]
    print(f"{'G1, motionserve':20} {score(robot, tracking_with(Options()))}", flush=True)
    print(f"{'G1, mink':20} {score(robot, solve_with_mink)}")


if __name__ == "__main__":
    main(sys.argv[1:])
