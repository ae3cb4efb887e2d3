import pytest
import torch

from glotflow.nn.dropout import Dropout


def test_dropout_preserves_the_mean_of_every_column():
    torch.manual_seed(0)
    outputs = Dropout(0.3)(torch.ones(50_000, 4))
    assert (outputs == 0).float().mean(0).tolist() == pytest.approx([0.3] * 4, abs=0.01)
    assert outputs.max().item() == pytest.approx(1 / 0.7, abs=1e-4)
    assert Dropout(0.3).eval()(outputs) is outputs
