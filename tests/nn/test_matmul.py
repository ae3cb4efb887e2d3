import copy

import pytest
import torch
from torch import nn

from glotflow.nn import matmul
from glotflow.nn.matmul import compute_matmul, compute_transposed_matmul, replace_linear_layers

TOLERANCES = {"rtol": 1e-4, "atol": 1e-3}


@pytest.fixture(autouse=True, params=[True, False], ids=["oneDNN", "default"])
def use_onednn(request, monkeypatch):
    """oneDNN runs on any CPU, although it is selected only with AVX-512."""
    monkeypatch.setattr(matmul, "_HAS_FAST_ONEDNN", request.param)
    return request.param


def test_a_large_matmul_calls_the_selected_backend(use_onednn):
    with torch.profiler.profile() as profile:
        compute_matmul(torch.ones(64, 256), torch.ones(256, 600))
    assert any("mkldnn" in event.name for event in profile.events()) == use_onednn


@pytest.mark.parametrize("row_count", [0, 1, 64, 77, 301])
@pytest.mark.parametrize("batch_shape", [(), (2,)])
def test_matmul_matches_torch_in_every_memory_layout(row_count, batch_shape):
    torch.manual_seed(row_count)
    left, d_output = torch.randn(*batch_shape, row_count, 256), torch.randn(*batch_shape, row_count, 300)
    weight, bias = torch.randn(*batch_shape, 256, 600), torch.randn(*batch_shape, 1, 600)
    for right in (weight, weight.mT.contiguous().mT, weight.repeat(*[1] * len(batch_shape), 1, 2)[..., :600]):
        torch.testing.assert_close(compute_matmul(left, right, bias), left @ weight + bias, **TOLERANCES)
    torch.testing.assert_close(
        compute_transposed_matmul(left, d_output[..., :200]), left.mT @ d_output[..., :200], **TOLERANCES
    )


def test_matmul_matches_torch_on_a_vocabulary_sized_output():
    torch.manual_seed(0)
    rows, weight, bias = torch.randn(70, 256), torch.randn(17_001, 256).T, torch.randn(17_001)
    torch.testing.assert_close(compute_matmul(rows, weight), rows @ weight, **TOLERANCES)
    torch.testing.assert_close(compute_matmul(rows, weight, bias), rows @ weight + bias, **TOLERANCES)


def test_replacing_linear_layers_preserves_outputs_gradients_and_weight_names():
    torch.manual_seed(0)
    reference = nn.Sequential(
        nn.Linear(200, 300), nn.Tanh(), nn.Linear(300, 200, bias=False), nn.ReLU(inplace=True)
    )
    converted, inputs = replace_linear_layers(copy.deepcopy(reference)), torch.randn(7, 11, 200)

    def compute_outputs_and_gradients(model):
        outputs = model(inputs)
        outputs.square().sum().backward()
        return outputs, {name: parameter.grad for name, parameter in model.named_parameters()}

    torch.testing.assert_close(
        compute_outputs_and_gradients(converted), compute_outputs_and_gradients(reference), **TOLERANCES
    )
