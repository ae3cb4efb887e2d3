import pytest
import torch
from torch.nn import functional

from glotflow.nn.linear_cross_entropy import compute_linear_cross_entropy, compute_target_log_probabilities


@pytest.mark.parametrize("row_count", [1, 900])
def test_the_chunked_loss_and_gradients_equal_those_of_cross_entropy(row_count):
    torch.manual_seed(0)
    inputs = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((row_count, 4), (6_000, 4), 6_000)
    ]
    targets = torch.randint(6_000, (row_count,))
    token_losses = functional.cross_entropy(functional.linear(*inputs), targets, reduction="none")
    actual, expected = compute_linear_cross_entropy(*inputs, targets), token_losses.sum()
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(-compute_target_log_probabilities(*inputs, targets), token_losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss / 3, inputs) for loss in (actual, expected)))
