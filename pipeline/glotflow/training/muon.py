"""Muon (Jordan et al. 2024): momentum SGD whose updates are approximately orthogonalized.

`torch.optim.Muon` always multiplies in bfloat16, which many CPUs can only emulate.
"""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from glotflow.nn.devices import has_bfloat16

MOMENTUM = 0.95
_NEWTON_SCHULZ_COEFFICIENTS, _NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 5


class Muon(torch.optim.Optimizer):
    """Scales its updates to Adam's typical RMS (Liu et al. 2025), so that one learning rate suits both."""

    grad_scale: Tensor | float = 1.0  # Divides the gradients, as in fused Adam.

    def __init__(self, parameter_groups: Iterable[Any], weight_decay: float) -> None:
        super().__init__(parameter_groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Update the weights that have a gradient. Weights of equal shape are orthogonalized in one batch."""
        for group in self.param_groups:
            weights_by_shape: dict[torch.Size, list[Tensor]] = {}
            for weight in group["params"]:
                if weight.grad is not None:
                    weights_by_shape.setdefault(weight.shape, []).append(weight)
            for shape, weights in weights_by_shape.items():
                directions = torch.stack([self._apply_nesterov_momentum(weight) for weight in weights])
                for weight, update in zip(weights, orthogonalize_matrices(directions), strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update, alpha=group["lr"] * 0.2 * math.sqrt(max(shape)))

    def _apply_nesterov_momentum(self, weight: Any) -> Tensor:
        gradient, state = weight.grad.div_(self.grad_scale), self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return gradient.lerp_(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)


def orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Return `matrices` (count, rows, columns) with singular values near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize_matrices(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ_COEFFICIENTS
    x = matrices / torch.linalg.matrix_norm(matrices, keepdim=True).clamp(min=1e-20)
    x = x.bfloat16() if has_bfloat16(x.device) else x
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
