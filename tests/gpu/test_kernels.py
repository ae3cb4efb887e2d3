"""The fused tree LSTM compared with the unfused implementation in float64."""

from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from glotflow.laser.model import Decoder, Encoder
from glotflow.nn import fused_tree_lstm
from glotflow.nn.tree_lstm import Forest, run_lstm
from glotflow.syntax.rnng.schedule import build_schedule
from tests.helpers import build_random_rnng, randomize_parameters
from tests.laser.test_laser import SETTINGS, generate_token_ids
from tests.syntax.test_rnng_devices import sample_derivations


@pytest.fixture(autouse=True)
def enable_fusion(device, monkeypatch):
    monkeypatch.setenv(fused_tree_lstm.FUSED_LSTM_VARIABLE, "1")
    if device.type == "cpu":
        monkeypatch.setattr(fused_tree_lstm, "supports_fusion", lambda device, dtype: dtype == torch.float16)
    elif torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("the fused kernels need Ampere or later")


def build_forest(rng, level_count, max_width, use_chains, device):
    widths = rng.integers(1, max_width, level_count).tolist()
    if use_chains:
        return Forest.from_chains(sorted(widths, reverse=True))
    parent_counts = [int(rng.integers(1, min(pair) + 1)) for pair in pairwise(widths)]
    parents = [np.zeros(widths[0], int)]
    parents += [
        rng.permutation(width) % count for width, count in zip(widths[1:], parent_counts, strict=True)
    ]
    return Forest(widths, [*parent_counts, 0], torch.tensor(np.concatenate(parents), device=device))


@pytest.mark.parametrize(
    ("use_chains", "leading_shape", "has_initial_cell", "dtype"),
    [
        (False, (), False, torch.bfloat16),
        (True, (2,), True, torch.bfloat16),
        (True, (2,), False, torch.float16),
    ],
)
def test_fused_states_and_gradients_match_float64(device, use_chains, leading_shape, has_initial_cell, dtype):
    # On a GPU the tiles outnumber the multiprocessors, so a missing barrier would corrupt the result.
    shapes = [(608, 30, 2_000), (608, 300, 9), (608, 1, 9), (6, 5, 99)]
    if device.type == "cpu":  # Triton's interpreter is slow, and has no bfloat16.
        shapes, dtype = [(40, 4, 99), (6, 1, 9)], torch.float16
    assert fused_tree_lstm.supports_fusion(device, dtype)
    for seed, (hidden_size, level_count, max_width) in enumerate(shapes):
        torch.manual_seed(seed)
        forest = build_forest(np.random.default_rng(seed), level_count, max_width, use_chains, device)
        gates, weight, initial_cell, output_gradient = (
            (scale * torch.randn(*leading_shape, *shape, device=device)).to(dtype)
            for scale, shape in (
                (1, (sum(forest.level_sizes), 4 * hidden_size)),
                (hidden_size**-0.5, (hidden_size, 4 * hidden_size)),
                (1, (forest.level_sizes[0], hidden_size)),
                (1, (sum(forest.level_sizes), hidden_size)),
            )
        )
        results = []
        for precision in (dtype, torch.float64):
            tensors = (gates, weight, initial_cell)[: 2 + has_initial_cell]
            inputs = [tensor.to(precision, copy=True).requires_grad_() for tensor in tensors]
            output = run_lstm(inputs[0].clone(), inputs[1], forest, *inputs[2:])
            results.append([output, *torch.autograd.grad(output, inputs, output_gradient.to(precision))])
        for actual, expected in zip(*results, strict=True):
            assert (actual - expected).norm() <= 3 * torch.finfo(dtype).eps * expected.norm()


def build_rnng(device):
    model = build_random_rnng("in-order", std=0.3).float().to(device)
    return model, lambda: model(build_schedule(sample_derivations(model), device))


def build_laser(device):
    model = (
        randomize_parameters(torch.nn.Sequential(Encoder(20, SETTINGS), Decoder(20, 2, SETTINGS)))
        .float()
        .to(device)
    )
    batch = generate_token_ids(np.random.default_rng(0), 5)
    return model.train(), lambda: model[1](model[0](batch), batch, 0).total


@pytest.mark.parametrize("build_model", [build_rnng, build_laser])
def test_fused_model_gradients_match_the_unfused_ones(device, monkeypatch, build_model):
    model, compute_loss = build_model(device)
    expected_gradients = torch.autograd.grad(compute_loss(), model.parameters())
    monkeypatch.setattr(
        "glotflow.nn.tree_lstm.FusedTreeLstmComputation",
        spy := Mock(wraps=fused_tree_lstm.FusedTreeLstmComputation),
    )
    with torch.autocast(device.type, torch.float16):
        loss = compute_loss()
    assert spy.call_count >= 4
    for actual, expected in zip(
        torch.autograd.grad(loss, model.parameters()), expected_gradients, strict=True
    ):
        assert (actual - expected).norm() < 0.03 * expected.norm()
