"""The samplers and the masking that produce training batches."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glotflow.data.sampling.batching import LengthBucketBatchSampler, SourceSampler
from glotflow.data.sampling.masking import mask_tokens
from glotflow.settings.base import TrainingConfig


@given(st.lists(st.integers(1, 30), min_size=1, max_size=60), st.integers(1, 9), st.integers(1, 80))
def test_an_epoch_uses_every_sentence_once_within_the_batch_limits(lengths, max_sentences, max_tokens):
    settings = TrainingConfig(batch_sentences=max_sentences, batch_tokens=max_tokens)
    sampler = LengthBucketBatchSampler(lengths, settings, 3)
    batches = [sampler[batch_index] for batch_index in range(2 * len(sampler))]
    assert sorted(np.concatenate(batches[len(sampler) :])) == list(range(len(lengths)))
    for batch in batches:
        max_length = max(lengths[index] for index in batch)
        assert len(batch) == 1 or len(batch) <= min(max_sentences, max_tokens // max_length)
    assert np.array_equal(LengthBucketBatchSampler(lengths, settings, 3)[len(batches) - 1], batches[-1])


def test_the_source_sampler_follows_its_probabilities():
    sampler = SourceSampler(np.array([0.8, 0.2]), 5_000, 0)
    samples = [sampler[index] for index in range(5_000)]
    batch_indices = [batch_index for source_index, batch_index in samples if source_index == 1]
    assert batch_indices == list(range(len(batch_indices)))
    assert len(batch_indices) == pytest.approx(1_000, abs=100)


def test_masking_follows_berts_selection_and_replacement_rates():
    rng = np.random.default_rng(0)
    token_ids = rng.integers(1_000, size=(400, 250))
    masked = mask_tokens(token_ids, range(5), 4, 1_000, rng)
    replacements = masked.ids.ravel()[masked.positions]
    assert len(replacements) == np.ceil(0.15 * np.sum(token_ids >= 5))
    assert np.array_equal(masked.targets, token_ids.ravel()[masked.positions])
    assert (masked.targets.min(), replacements.min()) == (5, 4)
    rates = [np.mean(replacements == 4), np.mean(replacements == masked.targets)]
    assert rates == pytest.approx([0.8, 0.1], abs=0.01)
    assert np.array_equal(np.delete(token_ids, masked.positions), np.delete(masked.ids, masked.positions))
