import numpy as np
import pytest
import torch

from benchmarks.laser_baseline import BaselineLaser
from glotflow.data.sampling.pairs import SentencePairs
from glotflow.data.tokenization.tokenizer import EOS
from glotflow.laser.model import Decoder, Encoder
from glotflow.laser.ranking import compute_ranking_loss
from glotflow.nn.devices import get_default_device
from glotflow.settings.laser import LaserModelConfig, RankingTrainingConfig
from tests.helpers import randomize_parameters

DEVICE = get_default_device().type  # `make test-gpu` runs this module too.
SETTINGS = LaserModelConfig(
    embedding_size=5, encoder_size=6, encoder_layers=3, decoder_size=7, output_size=4, dropout=0
)


def generate_token_ids(rng, sentence_count):
    """Return `sentence_count` random sentences of token ids."""
    return [np.append(rng.integers(5, 20, rng.integers(0, 9)), EOS) for _ in range(sentence_count)]


@pytest.mark.parametrize("sentence_count", [1, 2, 9])
def test_the_loss_and_gradients_match_the_reference_lstms(sentence_count):
    rng = np.random.default_rng(sentence_count)
    sources, targets = generate_token_ids(rng, sentence_count), generate_token_ids(rng, sentence_count)
    encoder, decoder = (
        randomize_parameters(module).to(DEVICE).train()
        for module in (Encoder(20, SETTINGS), Decoder(20, 2, SETTINGS))
    )
    reference = BaselineLaser(encoder, decoder)
    (total, size, _), expected = decoder(encoder(sources), targets, 1), reference(sources, targets, 1)
    assert (total.item(), size) == (pytest.approx(expected.item(), rel=1e-12), sum(map(len, targets)))
    (total + expected).backward()
    for weight in (*encoder.parameters(), *decoder.parameters()):
        weight.data = weight.grad
    gradients = BaselineLaser(encoder, decoder).state_dict()
    for name, weight in reference.named_parameters():
        if name != "lstm.bias_hh_l0":  # `Decoder` has one bias, where `nn.LSTM` has two.
            torch.testing.assert_close(gradients[name], weight.grad, rtol=1e-9, atol=1e-12)


def test_a_step_runs_in_mixed_precision():
    encoder, decoder = Encoder(20, SETTINGS).to(DEVICE), Decoder(20, 2, SETTINGS).to(DEVICE)
    batch = generate_token_ids(np.random.default_rng(0), 5)
    with torch.autocast(DEVICE, torch.bfloat16):
        bfloat16_loss = decoder(encoder(batch), batch, 0).total
    bfloat16_loss.backward()
    assert bfloat16_loss.item() == pytest.approx(decoder(encoder(batch), batch, 0).total.item(), rel=0.02)
    assert all(weight.grad.isfinite().all() for weight in (*encoder.parameters(), *decoder.parameters()))


def test_the_ranking_loss_matches_its_formula_and_excludes_false_negatives():
    sources, targets = (
        [np.array([token_id]) for token_id in token_ids] for token_ids in ([5, 6, 7, 8], [9, 10, 9, 11])
    )
    embeddings = torch.randn(8, 3, generator=torch.Generator().manual_seed(0))
    cosines = torch.cosine_similarity(embeddings[:4, None], embeddings[4:], 2).numpy()
    expected = 0
    for similarities in (cosines, cosines.T):
        for row in range(4):
            positive = np.exp(10 * (similarities[row, row] - 0.3))
            negatives = [
                np.exp(10 * similarities[row, column])
                for column in range(4)
                if targets[column] != targets[row]
            ]
            expected -= np.log(positive / (positive + sum(negatives)))
    total, size, _ = compute_ranking_loss(
        embeddings, SentencePairs("de", "en", sources, targets), RankingTrainingConfig(margin=0.3, scale=10)
    )
    assert (total.item(), size) == (pytest.approx(expected), 8)
