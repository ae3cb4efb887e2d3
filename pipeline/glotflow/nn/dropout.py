"""Dropout that is cheap on a CPU, where sampling the mask costs more than applying it."""

from typing import Any

import torch
from torch import Tensor, nn

_INT16_RANGE = 1 << 16


class Dropout(nn.Dropout):
    """On a CPU it uses 16 random bits for each element, so `p` is rounded to a multiple of 2^-16."""

    def forward(self, input: Tensor) -> Tensor:
        """Return `input`, of any shape, with dropout applied in training mode."""
        if input.is_cuda or not self.training or not self.p or torch.compiler.is_compiling():
            return super().forward(input)
        threshold = min(round(self.p * _INT16_RANGE), _INT16_RANGE - 1)
        random_bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(1 << 63), None)
        samples = random_bits.view(torch.int16)[: input.numel()].view(input.shape)
        keep_mask = samples.ge_(threshold - _INT16_RANGE // 2)
        return input * keep_mask.to(input.dtype).mul_(_INT16_RANGE / (_INT16_RANGE - threshold))


def replace_dropout_layers(model: nn.Module) -> Any:
    """Convert every `nn.Dropout` in `model` to `Dropout` in place, and return `model`."""
    for module in model.modules():
        if type(module) is nn.Dropout:
            module.__class__ = Dropout
    return model
