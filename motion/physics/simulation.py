"""Having a tracking policy drive a physical G1 along a clip."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core import InputError
from .. import g1
from ..clip import Clip
from ..geometry import qpos_curves
from .clearance import estimate_contacts
from .collision import lowest_point
from .plant import TIMESTEP, Plant
from .policy import Policy, Reference
from .report import SimulationReport, compare_with_reference

MAX_SECONDS = 3600.0
MAX_FORCE = 10_000.0  # N


@dataclass(frozen=True)
class Shove:
    """A level push on the torso. Raises `InputError` for values out of range."""

    at: float
    """Seconds from the start."""
    force: tuple[float, float]
    """Newtons along the world's x (left at the start) and z (forward)."""
    seconds: float = 0.2

    def __post_init__(self) -> None:
        if not (0 <= self.at <= MAX_SECONDS and 0 < self.seconds <= MAX_SECONDS):
            raise InputError(
                "A shove starts at 0 s or later and lasts over 0 s, "
                f"not at {self.at} s for {self.seconds} s."
            )
        if len(self.force) != 2 or not math.hypot(*self.force) <= MAX_FORCE:
            raise InputError(
                f"A shove's force is (x, z), up to {MAX_FORCE:,.0f} N, not {self.force!r:.80}."
            )


@dataclass(frozen=True, eq=False)
class Simulation:
    """What the robot did, and how well it followed."""

    clip: Clip
    """With the reference's frames and rate, and with contacts. It goes on after a fall."""
    report: SimulationReport


def simulate(clip: Clip, policy: Policy, *, shoves: Sequence[Shove] = ()) -> Simulation:
    """Start a G1 in the first state of `clip`, on the floor, and have `policy` follow the rest.

    Raises `InputError` if the clip is not the G1's, has one frame, lasts over `MAX_SECONDS` or ends
    before a shove begins, and `MotionServeError` if MuJoCo is missing or the physics blows up.
    """
    qpos, seconds = clip.qpos(), (len(clip) - 1) / clip.fps
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(
            f"Simulation takes from two frames to {MAX_SECONDS:.0f} s, "
            f"not {len(clip):,} frames at {clip.fps:g} FPS."
        )
    if late := [shove.at for shove in shoves if shove.at >= seconds]:
        raise InputError(f"The shove at {late[0]:g} s comes after the clip's {seconds:.2f} s.")
    reference = sample_reference(qpos, clip.fps, policy.rate)
    states = _run(reference, policy, _forces(shoves, len(reference.qpos), policy.rate))
    simulated = qpos_curves.sampled(states, np.arange(len(clip)) * policy.rate / clip.fps)[0]
    simulated[:, 7:] = simulated[:, 7:].clip(*g1.HINGE_LIMITS.T)  # MuJoCo's end stops are soft
    contacts = estimate_contacts(simulated, clip.fps)
    return Simulation(
        Clip.from_qpos(simulated, fps=clip.fps, contacts=contacts),
        compare_with_reference(reference.qpos, states, policy.rate),
    )


def sample_reference(qpos: np.ndarray, fps: float, rate: float) -> Reference:
    """A motion [F, 36] at `rate` states a second, up to the first that is not before its end.

    Hinges are not held to their limits, so that asking too much shows as an error.
    """
    steps = np.arange(math.ceil((len(qpos) - 1) * rate / fps - 1e-9) + 1)
    poses, slopes = qpos_curves.sampled(qpos, np.minimum(steps * fps / rate, len(qpos) - 1))
    return Reference(poses, qpos_curves.qvel(poses, fps * slopes))


def _forces(shoves: Sequence[Shove], steps: int, rate: float) -> np.ndarray:
    """The mean force [steps, 3] during each step, in MuJoCo's axes."""
    forces, edges = np.zeros((steps, 3)), np.arange(steps + 1) / rate
    for shove in shoves:
        shares = np.diff(edges.clip(shove.at, shove.at + shove.seconds)) * rate
        forces[:, g1.ROOT_GROUND] += np.outer(shares, shove.force)
    return forces


def _run(reference: Reference, policy: Policy, forces: np.ndarray) -> np.ndarray:
    """The robot's qpos [N, 36] at each step."""
    substeps = round(1 / (policy.rate * TIMESTEP))
    if not math.isclose(substeps * TIMESTEP * policy.rate, 1):
        raise InputError(f"A policy's rate must divide {1 / TIMESTEP:g}; {policy.rate:g} does not.")
    plant, control = Plant(policy.stiffness, policy.damping), policy.follow(reference)
    start = reference.qpos[0].copy()
    start[7:] = start[7:].clip(*g1.HINGE_LIMITS.T)
    start[2] -= min(float(lowest_point(start, hull=False).height), 0.0)  # else it is thrown out
    plant.reset(start, reference.qvel[0])
    states = np.empty_like(reference.qpos)
    states[0] = start
    for step in range(len(states) - 1):
        plant.step(control(step, plant.qpos, plant.qvel), substeps, forces[step])
        states[step + 1] = plant.qpos
    return states
