"""`training.compile` preserves the loss curve, and restores the eager model afterwards."""

import numpy as np
import pytest
import torch
import transformers
from torch._dynamo.utils import counters

from glotflow.data.sampling.pairs import SentencePairs
from glotflow.nn.loss import Loss
from glotflow.settings.base import TrainingConfig
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.trainer import train_model
from glotflow.xlm.translation.model import EncoderDecoder
from tests.helpers import TINY_XLM

pytestmark = pytest.mark.full  # Compilation takes about a minute.


def build_translator():
    model = EncoderDecoder(20, ["de", "en"], TINY_XLM.model_copy(update={"dropout": 0, "layers": 1}))
    return model, lambda token_ids: model(SentencePairs("de", "en", list(token_ids), list(token_ids[:, 1:])))


def build_bert():
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=20, hidden_dropout_prob=0, attention_probs_dropout_prob=0, **sizes
    )
    model = transformers.BertModel(config)
    return model, lambda token_ids: Loss(
        model(torch.tensor(token_ids, device=model.device)).pooler_output.sum(), len(token_ids)
    )


@pytest.mark.parametrize("build_model", [build_translator, build_bert])
def test_compiled_training_matches_eager_training(tmp_path, build_model):
    def run_training(should_compile):
        torch.manual_seed(0)
        model, compute_loss = build_model()
        weight_names, token_ids = list(model.state_dict()), np.random.default_rng(0).integers(5, 20, (4, 9))
        settings = TrainingConfig(steps=5, learning_rate=0.01, compile=should_compile)
        with Checkpoint(tmp_path, should_compile) as checkpoint:
            history = train_model(
                model,
                lambda _: lambda: compute_loss(token_ids),
                lambda: compute_loss(token_ids[:2]).total.item(),
                settings,
                1,
                checkpoint,
            )
        assert list(model.state_dict()) == weight_names
        assert not any("forward" in vars(module) for module in model.modules())
        return [loss for _, loss in history.trace]

    counters.clear()
    expected = run_training(False)
    assert not counters["stats"]["unique_graphs"]
    assert run_training(True) == pytest.approx(expected, rel=0.02 if torch.cuda.is_available() else 1e-3)
    assert 1 <= counters["stats"]["unique_graphs"] <= 2
    assert not counters["graph_break"]
    assert expected[-1] < expected[0] - 0.2
