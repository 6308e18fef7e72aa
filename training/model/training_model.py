"""The networks in the form in which they are trained: all three at once, end to end.

Upstream first trains a tokenizer and then predicts its codes. Here each of a token's eight codes
is one number that the pose network gives and that is rounded to one of ten levels, so gradients
pass straight from the motion to all three networks. `export` writes the same function in the
release's form: logits whose argmax is that rounding, and a codebook that lists the levels.
"""

import copy
from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor, nn

from ...inference import CODE_HEADS, CODES, Architecture, Bundle, ModelError
from ...motion.features import LOCAL, LOCAL_ROOT
from ...motion.statistics import Statistics
from .kinematics import JOINTS
from .layers import Conv, Lengths
from .networks import Networks, Tensors

_COLUMNS = np.arange(LOCAL.width)
OUTPUTS = np.concatenate(
    [
        _COLUMNS[: LOCAL_ROOT.width],
        LOCAL.view(_COLUMNS, "rotations_6d")[JOINTS].ravel(),
        LOCAL.view(_COLUMNS, "contacts"),
    ]
)
"""The `LOCAL` features that animation is made from. The others stay at their mean."""

_SPACING = 0.4
_LEVELS = _SPACING * (torch.arange(CODES) - (CODES - 1) / 2)
_SAMPLING_SPREAD = 0.3 * _SPACING  # how far Gumbel sampling strays from the number
# -(number - level)² / 2σ², less the part that all levels share, is linear in the number.
_SLOPES = _LEVELS / _SAMPLING_SPREAD**2


@dataclass(frozen=True)
class Prediction:
    """The outputs of one forward pass that the losses need."""

    duration_logits: Tensor
    path: Tensor
    """[B, F, 5] `GLOBAL_ROOT`, from the root network."""
    code_overshoot: Tensor
    """[B, T, 8] how far each code's number is beyond the outermost levels."""
    motion: Tensor
    """[len(OUTPUTS), B, F] in metres and radians."""


class _Float32Conv(Conv):
    """Stays in float32 under autocast: half precision would round a path to millimetres."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float())


class TrainingModel(nn.Module):
    """The three networks joined end to end, with a straight-through rounding for the codes."""

    def __init__(self, architecture: Architecture, statistics: Statistics) -> None:
        super().__init__()
        self._architecture = architecture
        self.networks = networks = Networks(architecture, statistics)
        width = architecture.pose.transformer.width
        networks.pose._proj_pose_output_logit = nn.Linear(width, CODE_HEADS)
        networks.root._conv_output.model["6"] = _Float32Conv(architecture.root.decoder.width, 5)
        networks.vq.decoder.model["6"] = Conv(architecture.vq.decoder.width, len(OUTPUTS))
        for module in networks.modules():
            if isinstance(module, nn.Embedding):
                nn.init.normal_(module.weight, std=0.3)
        codebook = networks.vq.get_parameter("quantizer.vq._codebook.embed").requires_grad_(False)
        codebook[:] = _LEVELS[:, None]

    @classmethod
    @torch.no_grad()
    def from_bundle(cls, bundle: Bundle) -> Self:
        """Undo `export`. Raises `ModelError` for a bundle that `train` did not make."""
        student = cls(bundle.architecture, bundle.statistics)
        state = Networks.from_bundle(bundle).state_dict()
        codebook = "vq.quantizer.vq._codebook.embed"
        if not torch.allclose(state[codebook], student.networks.get_parameter(codebook)):
            raise ModelError(
                f"Training cannot go on from {bundle.manifest.name!r}: "
                "only from a model that `motionserve train` made."
            )
        logits = "pose._proj_pose_output_logit"
        for part, shift in (("weight", 0), ("bias", _LEVELS[-1] / 2)):
            highest = state[f"{logits}.{part}"][CODES - 1 :: CODES]
            state[f"{logits}.{part}"] = highest / _SLOPES[-1] + shift
            state[f"vq.decoder.model.6.{part}"] = state[f"vq.decoder.model.6.{part}"][OUTPUTS]
        student.networks.load_state_dict(state)
        return student

    def forward(self, request: Tensors, tokens: int) -> Prediction:
        """Run a batch of requests that are all `tokens` long."""
        networks, free = self.networks, torch.zeros_like(request["fixed_tokens"])
        lengths = Lengths(free + tokens, max_tokens=tokens, padded=False)
        keys = networks.key_frames(request)
        embeddings = networks.root.embed(keys)
        path = networks.root(keys, embeddings, lengths)

        numbers = networks.pose(keys, path, lengths).float()
        bounded = numbers.clamp(_LEVELS[0].item(), _LEVELS[-1].item())
        rounded = ((bounded / _SPACING).floor() + 0.5) * _SPACING
        codes = bounded + (rounded - bounded).detach()
        codes = codes.expand(-1, -1, -1, self._architecture.vq.code_width).flatten(2)
        velocity = networks.root_velocity(keys, path, lengths)
        motion = networks.vq.decoder(codes, velocity, keys.poses, keys.decode_poses, lengths)
        mean, scale = networks.local.mean[OUTPUTS], networks.local.scale[OUTPUTS]
        motion = motion.flatten(0, 1).T.contiguous().float().unflatten(1, motion.shape[:2])
        return Prediction(
            networks.root.duration_logits(embeddings, free).float(),
            networks.global_root.restore(path),
            (numbers - bounded)[..., 0],
            torch.addcmul(mean[:, None, None], motion, scale[:, None, None]),
        )

    @torch.no_grad()
    def export(self) -> Networks:
        """Return equivalent networks in the release's form."""
        networks = copy.deepcopy(self.networks)
        number = networks.pose._proj_pose_output_logit
        logits = nn.Linear(number.in_features, CODE_HEADS * CODES)
        logits.weight[:] = (number.weight[:, None] * _SLOPES[:, None]).flatten(0, 1)
        logits.bias[:] = ((number.bias[:, None] - _LEVELS / 2) * _SLOPES).flatten()
        networks.pose._proj_pose_output_logit = logits

        trained = cast(Conv, networks.vq.decoder.model["6"])
        whole = Conv(trained.in_channels, LOCAL.width)
        for ours, theirs in zip(trained.parameters(), whole.parameters(), strict=True):
            theirs.zero_()[OUTPUTS] = ours
        networks.vq.decoder.model["6"] = whole
        return networks.eval()
