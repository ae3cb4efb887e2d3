from copy import deepcopy

import pytest
import torch
from torch import nn

from glotflow.training.muon import Muon


@pytest.mark.parametrize("shape", [(48, 16), (16, 48), (256, 128)])
@pytest.mark.parametrize("use_bfloat16", [False, True])
def test_updates_match_torch_muon(monkeypatch, shape, use_bfloat16):
    monkeypatch.setattr("glotflow.training.muon.has_bfloat16", lambda _: use_bfloat16)
    torch.manual_seed(0)
    initial_weights = nn.ParameterList(torch.randn(shape) for _ in range(2))
    actual_weights, expected_weights = deepcopy(initial_weights), deepcopy(initial_weights)
    optimizers = {
        actual_weights: Muon([{"params": actual_weights, "lr": 0.1}], weight_decay=0.1),
        expected_weights: torch.optim.Muon(
            expected_weights, 0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"
        ),
    }
    for gradients in torch.randn(3, 2, *shape):
        for weights, optimizer in optimizers.items():
            weights[0].grad, weights[1].grad = gradients.clone()
            optimizer.step()
    for actual, expected, initial in zip(actual_weights, expected_weights, initial_weights, strict=True):
        assert (actual - expected).norm() < 0.03 * (expected - initial).norm()  # torch uses bfloat16.
