"""What training minimises. Errors are in metres, radians and seconds, with frames last."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...inference import MIN_TOKENS
from ...motion import dynamics, g1
from ...motion.features import FPS, LOCAL_ROOT
from ...motion.geometry import rotations
from ...planner.neural import SEAM
from ...styles import KEY_FRAMES
from ..data.windows import Batch
from ..gait.sole import FLAT_HEIGHTS
from ..gait.whole_body import LEG_HINGES
from . import kinematics
from .training_model import Prediction

WEIGHTS = {
    "duration": 0.01,
    "codes": 0.1,
    "path": 0.5,
    "path_velocity": 0.15,
    "root": 1.0,
    "root_velocity": 0.3,
    "legs": 2.5,
    "legs_velocity": 0.25,
    "upper_body": 2.5,
    "upper_body_velocity": 0.2,
    "feet": 3.0,
    "feet_velocity": 1.0,
    "slide": 1.0,
    "floor": 10.0,
    "limits": 5.0,
    "contacts": 0.3,
    "keys": 1.0,
    "arms": 3.0,
    "seam": 3.0,
    "pelvis": 1.5,
}

FINE_TUNING_WEIGHTS = WEIGHTS | {
    "path_velocity": 0.3,
    "root_velocity": 0.6,
    "legs_velocity": 0.5,
    "feet_velocity": 2.5,
    "slide": 3.0,
    "keys": 2.0,
    "pelvis": 3.0,
}
"""For networks that walk already, and have precision left to learn."""

RAMPS = {"slide": (0.4, 0.65), "seam": (0.4, 0.65), "keys": (0.4, 0.45), "arms": (0.3, 0.45)}
"""The part of a run over which each of these terms comes in. Before the networks can walk, they
would avoid slide by standing, and the rest would only distract them."""

_KEYS = (("path", 1.5), ("root", 3.5), ("legs", 1.5), ("upper_body", 1.0), ("feet", 1.5))
_ARMS = 14  # hinges
_LOWER = 1 + LEG_HINGES  # the pelvis and both legs come first among the joints
_LIMITS = torch.tensor(g1.HINGE_LIMITS[:LEG_HINGES].T[..., None, None], dtype=torch.float32)
_SEAM = torch.tensor(SEAM, dtype=torch.float32)


def weights_at(progress: float) -> dict[str, float]:
    """Return each term's weight at `progress`, from 0 to 1, through a run."""
    shares = {name: float(np.interp(progress, ramp, [0, 1])) for name, ramp in RAMPS.items()}
    return {name: weight * shares.get(name, 1.0) for name, weight in WEIGHTS.items()}


class Targets:
    """A batch's ground-truth motion, as the tensors that the losses compare."""

    def __init__(self, batch: Batch, device: torch.device | str = "cpu") -> None:
        shape = batch.weights.shape
        pelvis = rotations.xyzw_to_matrix(batch.qpos[..., g1.ROOT_XYZW])
        heading = rotations.matrix_to_heading(pelvis)
        world = kinematics.world_rotations(
            list(_tensor(pelvis.reshape(-1, 3, 3).T)),
            _tensor(batch.qpos[..., 7:].reshape(heading.size, -1).T),
        )
        sixd = torch.stack([column for rotation in world for column in rotation[:2]])
        self.rotations = sixd.view(-1, 6, *shape)
        self.root = _tensor(np.moveaxis(batch.qpos[..., g1.ROOT_POSITION], -1, 0))
        self.facing = _tensor(np.stack([np.cos(heading), np.sin(heading)]))
        self.turn_rate = _tensor(dynamics.velocity(heading, FPS, axis=-1, angles=True))
        self.feet = self.root + kinematics.foot_points(world).view(4, 3, *shape)
        feet = np.moveaxis(self.feet.numpy(), 1, -1)
        self.contacts = _tensor(dynamics.foot_contacts(feet, dynamics.velocity(feet, FPS, axis=-2)))
        self.weights = _tensor(batch.weights / batch.weights.mean())
        self.legs = _tensor(np.moveaxis(batch.qpos[..., 7 : 7 + LEG_HINGES], -1, 0))
        self.arms = _tensor(np.moveaxis(batch.qpos[..., -_ARMS:], -1, 0))
        self.keyed = _tensor(batch.keyed)
        self.best_tokens = torch.tensor(batch.best_tokens)
        vars(self).update({name: tensor.to(device) for name, tensor in vars(self).items()})


def losses(prediction: Prediction, targets: Targets) -> dict[str, Tensor]:
    """Compute each term of `WEIGHTS` as an unweighted scalar."""
    weights, shape = targets.weights, targets.weights.shape
    sizes = [LOCAL_ROOT.width, 6 * _LOWER, 6 * (len(kinematics.JOINTS) - _LOWER), 4]
    local_root, lower, upper, contacts = prediction.motion.split(sizes)
    turn_rate, speed_x, speed_z, height = local_root
    root = torch.stack([_integrate(speed_x), height, _integrate(speed_z)])

    world = kinematics.rotations_from_6d(lower.view(_LOWER, 6, -1))
    angles = kinematics.read_hinges(world).view(-1, *shape)
    feet = blended_feet(root, world[0], angles, targets)

    path = prediction.path.permute(2, 0, 1) - torch.cat([targets.root, targets.facing])
    errors = {
        "path": path,
        "root": root - targets.root,
        "legs": lower.view(-1, 6, *shape) - targets.rotations[:_LOWER],
        "upper_body": upper.view(-1, 6, *shape) - targets.rotations[_LOWER:],
        "feet": feet - targets.feet,
    }
    terms = {name: _mean(error, weights, 0.01) for name, error in errors.items()}
    for name, error in errors.items():
        # A frame's contact applies to the step to the next frame.
        emphasis = 0.15 + targets.contacts[:, None].roll(1, -1) if name == "feet" else 1.0
        played = error if name == "feet" else error * _plan_share(error)
        terms[f"{name}_velocity"] = FPS * _mean(_steps(played), weights * emphasis, 0.03 / FPS)
    terms["root_velocity"] += 0.05 * _mean(turn_rate - targets.turn_rate, weights, 0.1)

    terms["keys"] = sum(
        (
            share * _mean(errors[name][..., -KEY_FRAMES:], targets.keyed, 0.01)
            for name, share in _KEYS
        ),
        feet.new_zeros(()),
    )
    # World rotations say little of a wrist, which turns only itself.
    body = world + kinematics.rotations_from_6d(upper.view(-1, 6, shape.numel()))
    bent = kinematics.read_hinges(body)[-_ARMS:].view(-1, *shape) - targets.arms
    terms["arms"] = _mean((bent + torch.pi) % (2 * torch.pi) - torch.pi, weights, 0.15)
    # Even where the networks are unsure which foot is down, one of them must be.
    strides = targets.feet.diff(dim=-1, prepend=targets.feet[..., :1])
    slide = _slowest_foot_speed(strides + _steps(errors["feet"])) - _slowest_foot_speed(strides)
    terms["slide"] = (slide.relu() * weights).mean()
    # As one joint of the legs' thirteen, the pelvis would end its turns some degrees short.
    terms["pelvis"] = _mean(errors["legs"][0], weights, 0.01)
    # The pelvis's rotation is not blended in, so half a degree of it moves the feet by 6 mm.
    terms["seam"] = _mean(errors["legs"][0, ..., :KEY_FRAMES], _SEAM.flip(0).to(feet), 0.002)

    sole = feet[:, 1] - feet.new_tensor(FLAT_HEIGHTS)[:, None, None]
    terms["floor"] = ((-sole - 0.002).relu() * weights).mean()
    lowest, highest = _LIMITS.to(angles.device)
    terms["limits"] = (angles - angles.clamp(lowest + 0.04, highest - 0.04)).abs().mean()
    # The planner reads a contact as above or below one half, so overshooting 0 or 1 costs nothing.
    contact_error = ((targets.contacts - contacts) * (2 * targets.contacts - 1)).relu()
    terms["contacts"] = (contact_error.square() * weights).mean()
    terms["codes"] = prediction.code_overshoot.square().mean()
    # Neighbours get a share, so that the nearest length wins when the best is not allowed.
    lengths = MIN_TOKENS + torch.arange(prediction.duration_logits.shape[1], device=feet.device)
    shares = (-1.5 * (lengths - targets.best_tokens[:, None]).abs()).softmax(-1)
    logs = prediction.duration_logits.log_softmax(-1)
    terms["duration"] = functional.kl_div(logs, shares, reduction="batchmean")
    # The divergence alone would leave the order of the unlikely lengths to chance.
    terms["duration"] += 0.05 * (logs - shares.log())[:, :-1].square().mean()
    return terms


def blended_feet(
    root: Tensor, pelvis: kinematics.Rotation, legs: Tensor, targets: Targets
) -> Tensor:
    """The foot points [4, 3, B, F] of a plan as the planner plays it after an exact context.

    It turns the plan to the context's heading, and blends in the root's place [3, B, F] and the
    legs' hinges [12, B, F], but not the rotation of the pelvis.
    """
    shape, share = targets.weights.shape, _plan_share(root)
    legs = torch.lerp(targets.legs, legs, share).flatten(1)
    feet = kinematics.foot_points(kinematics.world_rotations(pelvis, legs)).view(4, 3, *shape)
    x, _, z = pelvis[2].view(3, *shape)[..., :1]
    heading = torch.atan2(x, z)

    def turned_back(points: Tensor) -> Tensor:
        (x, y, z), cos, sin = points.unbind(-3), heading.cos(), heading.sin()
        return torch.stack([cos * x - sin * z, y, sin * x + cos * z], -3)

    return torch.lerp(targets.root, turned_back(root), share) + turned_back(feet)


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


def _integrate(velocity: Tensor) -> Tensor:
    return (velocity.cumsum(-1) - velocity) / FPS


def _steps(error: Tensor) -> Tensor:
    """The change of an error into each frame. The frame before the plan has none."""
    return error - functional.pad(error[..., :-1], (1, 0))


def _plan_share(like: Tensor) -> Tensor:
    """[F] how much of each frame is the plan's, and not the context's."""
    return functional.pad(_SEAM, (0, like.shape[-1] - KEY_FRAMES), value=1.0).to(like)


def _slowest_foot_speed(steps: Tensor) -> Tensor:
    """The least ground speed [B, F] among the foot points' steps [4, 3, B, F]."""
    return FPS * (steps[:, ::2].square().sum(1).amin(0) + 1e-8).sqrt()


def _mean(error: Tensor, weights: Tensor, knee: float) -> Tensor:
    """Return the weighted mean smooth L1 size of `error`, quadratic below `knee`."""
    zero = error.new_zeros(()).expand_as(error)
    sizes = functional.smooth_l1_loss(error, zero, reduction="none", beta=knee)
    return (sizes * weights).mean()
