"""What training minimises. Errors are in metres, radians and seconds, with frames last."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..inference.architecture import MIN_TOKENS
from ..motion import dynamics, g1, rotations
from ..motion.features import FPS, LOCAL_ROOT
from ..styles.style import KEY_FRAMES
from . import kinematics
from .body import LEG_HINGES
from .recipe import EASING_FROM
from .student import Prediction
from .windows import Batch

WEIGHTS = {
    "duration": 0.01,
    "codes": 0.1,
    "path": 0.5,
    "path_velocity": 0.15,
    "root": 1.0,
    "root_velocity": 0.3,
    "legs": 2.0,
    "legs_velocity": 0.15,
    "upper_body": 2.5,
    "upper_body_velocity": 0.2,
    "feet": 3.0,
    "feet_velocity": 1.0,
    "slide": 1.5,
    "floor": 10.0,
    "limits": 5.0,
    "contacts": 0.3,
    "keys": 1.0,
    "arms": 0.0,
}

POLISH = {"arms": 3.0, "legs_velocity": 0.2, "slide": 2.2}
EASING = {"slide": 0.9, "legs": 3.5}
"""The weights that change for the polish, and again for its end."""

_KEYS = (("path", 1.5), ("root", 3.5), ("legs", 1.5), ("upper_body", 1.0), ("feet", 1.5))
_ARMS = 14  # hinges
_LOWER = 1 + LEG_HINGES  # the pelvis and both legs come first among the joints
_LIMITS = torch.tensor(g1.HINGE_LIMITS[:LEG_HINGES].T[..., None, None], dtype=torch.float32)
_SEAM = torch.linspace(0.3, 0.7, KEY_FRAMES)  # the plan's share where it is blended in


def weights_at(progress: float, polishing: bool) -> dict[str, float]:
    """Slide counts only once the networks can walk. Before, they would avoid it by standing.
    So does hitting key poses exactly."""
    if polishing:
        return WEIGHTS | POLISH | (EASING if progress >= EASING_FROM else {})
    late = {"slide": [0.5, 0.8], "keys": [0.5, 0.55]}
    return WEIGHTS | {
        name: WEIGHTS[name] * float(np.interp(progress, ramp, [0, 1]))
        for name, ramp in late.items()
    }


class Truth:
    """A batch's motion in the forms that the losses compare."""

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
        self.arms = _tensor(np.moveaxis(batch.qpos[..., -_ARMS:], -1, 0))
        self.keyed = _tensor(batch.keyed)
        self.best_tokens = torch.tensor(batch.best_tokens)
        vars(self).update({name: tensor.to(device) for name, tensor in vars(self).items()})


def losses(prediction: Prediction, truth: Truth) -> dict[str, Tensor]:
    """Each term of `WEIGHTS`, not yet weighted."""
    weights, shape = truth.weights, truth.weights.shape
    sizes = [LOCAL_ROOT.width, 6 * _LOWER, 6 * (len(kinematics.JOINTS) - _LOWER), 4]
    local_root, lower, upper, contacts = prediction.motion.split(sizes)
    turn_rate, speed_x, speed_z, height = local_root
    root = torch.stack([_integrate(speed_x), height, _integrate(speed_z)])

    # As in the planner, the feet are where the hinges read from the rotations put them.
    world = kinematics.rotations_from_6d(lower.view(_LOWER, 6, -1))
    angles = kinematics.read_hinges(world)
    feet = kinematics.foot_points(kinematics.world_rotations(world[0], angles))
    feet = root + feet.view(4, 3, *shape)
    angles = angles.view(-1, *shape)

    path = prediction.path.permute(2, 0, 1) - torch.cat([truth.root, truth.facing])
    errors = {
        "path": path,
        "root": root - truth.root,
        "legs": lower.view(-1, 6, *shape) - truth.rotations[:_LOWER],
        "upper_body": upper.view(-1, 6, *shape) - truth.rotations[_LOWER:],
        "feet": feet - truth.feet,
    }
    terms = {name: _mean(error, weights, 0.01) for name, error in errors.items()}
    for name, error in errors.items():
        # A frame's contact speaks for the step to the next frame.
        emphasis = 0.15 + truth.contacts[:, None].roll(1, -1) if name == "feet" else 1.0
        terms[f"{name}_velocity"] = FPS * _mean(_steps(error), weights * emphasis, 0.03 / FPS)
    terms["root_velocity"] += 0.05 * _mean(turn_rate - truth.turn_rate, weights, 0.1)

    terms["keys"] = sum(
        (
            share * _mean(errors[name][..., -KEY_FRAMES:], truth.keyed, 0.01)
            for name, share in _KEYS
        ),
        feet.new_zeros(()),
    )
    # World rotations say little of a wrist, which turns only itself.
    body = world + kinematics.rotations_from_6d(upper.view(-1, 6, shape.numel()))
    bent = kinematics.read_hinges(body)[-_ARMS:].view(-1, *shape) - truth.arms
    terms["arms"] = _mean((bent + torch.pi) % (2 * torch.pi) - torch.pi, weights, 0.15)
    # Even where the networks are unsure which foot is down, one of them must be.
    still = _stillest(truth.feet.diff(dim=-1, prepend=truth.feet[..., :1]))
    played = _stillest(
        truth.feet.diff(dim=-1, prepend=truth.feet[..., :1]) + _steps(errors["feet"])
    )
    terms["slide"] = ((played - still).relu() * weights).mean()

    sole = feet[:, 1] - feet.new_tensor([0.035, 0.0, 0.035, 0.0])[:, None, None]
    terms["floor"] = ((-sole - 0.002).relu() * weights).mean()
    lowest, highest = _LIMITS.to(angles.device)
    terms["limits"] = (angles - angles.clamp(lowest + 0.04, highest - 0.04)).abs().mean()
    # The planner reads a contact as above or below one half, so overshooting 0 or 1 costs nothing.
    doubt = ((truth.contacts - contacts) * (2 * truth.contacts - 1)).relu()
    terms["contacts"] = (doubt.square() * weights).mean()
    terms["codes"] = prediction.code_overshoot.square().mean()
    # Neighbours get a share, so that the nearest length wins when the best is not allowed.
    lengths = MIN_TOKENS + torch.arange(prediction.duration_logits.shape[1], device=feet.device)
    shares = (-1.5 * (lengths - truth.best_tokens[:, None]).abs()).softmax(-1)
    logs = prediction.duration_logits.log_softmax(-1)
    terms["duration"] = functional.kl_div(logs, shares, reduction="batchmean")
    # The divergence alone would leave the order of the unlikely lengths to chance.
    terms["duration"] += 0.05 * (logs - shares.log())[:, :-1].square().mean()
    return terms


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


def _integrate(velocity: Tensor) -> Tensor:
    return (velocity.cumsum(-1) - velocity) / FPS


def _steps(error: Tensor) -> Tensor:
    """The change of an error into each frame as it is played, blended in from an exact context."""
    share = torch.cat([_SEAM, torch.ones(error.shape[-1] - KEY_FRAMES)])
    steps = share.diag() - share[:-1].diag(1)
    return error @ steps.to(error.device)


def _stillest(steps: Tensor) -> Tensor:
    """The least ground speed [B, F] among the foot points' steps [4, 3, B, F]."""
    return FPS * (steps[:, ::2].square().sum(1).amin(0) + 1e-8).sqrt()


def _mean(error: Tensor, weights: Tensor, knee: float) -> Tensor:
    """The weighted mean size of an error, rounded off below `knee`."""
    zero = error.new_zeros(()).expand_as(error)
    sizes = functional.smooth_l1_loss(error, zero, reduction="none", beta=knee)
    return (sizes * weights).mean()
