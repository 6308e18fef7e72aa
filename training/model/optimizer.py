"""Muon for the weight matrices and AdamW for the rest.

`torch.optim.Muon` takes no convolutions and always works in bfloat16, which most CPUs lack.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_MIN_WIDTH = 16  # a matrix with a shorter side than this goes to AdamW


class Optimizer:
    """Updates `module`'s parameters. Muon's orthogonalisation runs in `precision`."""

    def __init__(self, module: nn.Module, weight_decay: float, precision: torch.dtype) -> None:
        self._weight_decay, self._precision = weight_decay, precision
        self._matrices: dict[tuple[int, int], list[Tensor]] = defaultdict(list)
        others = []
        for name, parameter in module.named_parameters():
            shape = len(parameter), parameter[0].numel()
            if min(shape) >= _MIN_WIDTH and not name.endswith(("_emb.weight", ".embed")):
                self._matrices[shape].append(parameter)
            elif parameter.requires_grad:
                others.append(parameter)
        self._momenta = [
            group[0].new_zeros(len(group), *shape) for shape, group in self._matrices.items()
        ]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the current gradients at the learning rate `rate`."""
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for (shape, group), momentum in zip(self._matrices.items(), self._momenta, strict=True):
            gradients = torch.stack(
                [p.new_zeros(shape) if p.grad is None else p.grad.reshape(shape) for p in group]
            )
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            gradients.lerp_(momentum, _MOMENTUM)
            gradients /= torch.linalg.vector_norm(gradients, dim=(1, 2), keepdim=True) + 1e-12
            updates = _orthogonalize(gradients.to(self._precision))
            for parameter, update in zip(group, updates, strict=True):
                parameter.mul_(1 - rate * self._weight_decay)
                # At this scale an update is about as large as AdamW's, so they share a rate.
                parameter.add_(
                    update.reshape(parameter.shape), alpha=-rate * 0.2 * max(shape) ** 0.5
                )

    def state_dict(self) -> dict[str, Any]:
        """Return the momenta, for a checkpoint."""
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Restore what `state_dict` returned."""
        for momentum, saved in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(saved)
        self._adam.load_state_dict(state["adam"])


def _orthogonalize(matrices: Tensor) -> Tensor:
    """Raise singular values of [N, R, C] from below 1 to about 1: Muon's Newton–Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT.contiguous()).mT
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
