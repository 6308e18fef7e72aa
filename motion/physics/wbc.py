"""wbc-g1-deploy's general tracking policy, on ONNX Runtime. Its weights are not part of this
package."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ...core import FormatError, StrPath, cache_folder
from .. import g1
from ..geometry import rotations
from . import links
from .drift import DriftCorrection
from .policy import Controller, Reference

MAX_FILE_BYTES = 64 * 2**20
OBSERVATION_WIDTH = 132

# Stiffness, damping and the scale of actions, for each kind of motor.
_HIP = 40.17923847366999, 2.5578897651010557, 0.518303
_KNEE = 99.098427782326, 6.308801853676958, 0.330480
_ANKLE = 28.501246197377824, 1.8144456866367065, 0.559625
_SHOULDER = 14.250623098688912, 0.9072228433183532, 0.559625
_WRIST = 16.77832748185191, 1.0681415022205298, 0.128141
_LEG, _ARM = [_HIP, _KNEE, _HIP, _KNEE, _ANKLE, _ANKLE], [_SHOULDER] * 5 + [_WRIST] * 2
_STIFFNESS, _DAMPING, _ACTION_SCALE = np.array([*_LEG, *_LEG, _HIP, _ANKLE, _ANKLE, *_ARM, *_ARM]).T
_DEFAULT_POSE = np.array(
    [-0.1, 0, 0, 0.3, -0.2, 0] * 2
    + [0, 0, 0]
    + [0.35, 0.18, 0, 0.87, 0, 0, 0]
    + [0.35, -0.18, 0, 0.87, 0, 0, 0]
)
_WAIST = range(links.TORSO - 3, links.TORSO)
# The arms' errors are integrated into their targets. The legs and waist are left to keep balance.
_TRIM_GAINS = np.where(np.arange(len(_DEFAULT_POSE)) >= links.TORSO, 2.0, 0.0)  # per second
_MAX_TRIM = 0.3  # rad


def pulled_policy_path() -> Path:
    """Where `motionserve model pull g1-policy` keeps the policy."""
    return cache_folder() / "models" / "g1-policy.onnx"


class WbcPolicy:
    """The policy in the ONNX file at `path`; by default, the one that was pulled.

    It sees neither position nor heading, and lets raised arms sag. `correct_drift` makes up for
    both. Raises `FormatError` if the file is missing or is not this policy.
    """

    rate = 50.0
    stiffness = _STIFFNESS
    damping = _DAMPING

    def __init__(self, path: StrPath | None = None, *, correct_drift: bool = True) -> None:
        self._session = _open_session(Path(path or pulled_policy_path()))
        self._correct_drift = correct_drift

    def act(self, observation: np.ndarray) -> np.ndarray:
        """The network's raw action [29] for an observation [132]."""
        return self._session.run(None, {"obs": observation[None].astype(np.float32)})[0][0]

    def follow(self, reference: Reference) -> Controller:
        """A controller for one run."""
        height, velocity, turning, axes = _torso_motion(reference)
        wanted = np.c_[height, velocity, turning, -axes[:, 2], reference.qpos[:, 7:]]
        action, drift = np.zeros(len(_DEFAULT_POSE)), DriftCorrection(reference.qpos, self.rate)
        trim = np.zeros(len(_DEFAULT_POSE))

        def control(step: int, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
            w, x, y, z = qpos[3:7].tolist()
            gravity = 2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1
            observation = np.concatenate(
                [wanted[step], qvel[3:6], gravity, qpos[7:] - _DEFAULT_POSE, qvel[6:], action]
            )
            if self._correct_drift:
                linear, angular = drift.step(step, qpos)
                observation[1:4] += linear @ axes[step]
                observation[4:7] += angular @ axes[step]
                trim[:] += _TRIM_GAINS / self.rate * (reference.qpos[step, 7:] - qpos[7:])
                trim.clip(-_MAX_TRIM, _MAX_TRIM, out=trim)
            action[:] = self.act(observation)
            return reference.qpos[step, 7:] + _ACTION_SCALE * action + trim

        return control


def _torso_motion(reference: Reference) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The torso's height [N], its velocity and angular velocity [N, 3] in its own axes, and its
    world rotation [N, 3, 3]."""
    qpos, qvel = reference.qpos, reference.qvel
    turn, place, velocity = qpos[:, [4, 5, 6, 3]], qpos[:, :3], qvel[:, :3]
    turning = rotations.rotate(turn, qvel[:, 3:6])
    for hinge in _WAIST:
        offset, axis = rotations.rotate(turn, links.HINGE_OFFSETS[hinge]), links.HINGE_AXES[hinge]
        place, velocity = place + offset, velocity + np.cross(turning, offset)
        bend = rotations.axis_angle_to_xyzw(qpos[:, 7 + hinge, None] * axis)
        turn = rotations.multiply_xyzw(turn, bend)
        turning = turning + rotations.rotate(turn, axis) * qvel[:, 6 + hinge, None]
    axes = rotations.xyzw_to_matrix(turn)
    velocity, turning = np.einsum("vni,nij->vnj", [velocity, turning], axes)
    return place[:, 2], velocity, turning, axes


def _open_session(path: Path) -> Any:
    if not path.is_file():
        raise FormatError(
            f"There is no policy file at {path}. `motionserve model pull g1-policy` downloads one."
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FormatError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB, the limit for a policy.")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; on by default, on Linux too
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised; they need not be logged too
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise FormatError(f"{path} is not an ONNX model that can be run: {error!s:.200}") from error
    ends = [*session.get_inputs(), *session.get_outputs()]
    expected = [("obs", [OBSERVATION_WIDTH]), ("actions", [len(g1.HINGE_NAMES)])]
    if [(end.name, end.shape[1:]) for end in ends if end.type == "tensor(float)"] != expected or (
        len(ends) != len(expected)
    ):
        found = ", ".join(f"{end.name} {end.shape}" for end in ends)
        raise FormatError(
            f"{path} is not wbc-g1-deploy's tracking policy, which turns obs "
            f"[1, {OBSERVATION_WIDTH}] into actions [1, 29] in float32. It has {found:.200}."
        )
    return session
