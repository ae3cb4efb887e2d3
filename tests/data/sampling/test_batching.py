import numpy as np

from glotflow.data.sampling.batching import LengthBucketBatchSampler, ShuffledBatchSampler
from glotflow.settings.base import TrainingConfig

LENGTHS = np.random.default_rng(0).integers(3, 60, 1_600)


def test_epoch_uses_every_example_once_and_depends_only_on_the_batch_index():
    sampler = ShuffledBatchSampler(LENGTHS, TrainingConfig(batch_sentences=16), 1)
    batches = [sampler[index] for index in range(200)]
    assert {len(batch) for batch in batches} == {16}
    assert sorted(np.concatenate(batches[100:])) == list(range(1_600))
    assert not np.array_equal(batches[0], batches[100])
    assert np.array_equal(
        ShuffledBatchSampler(LENGTHS, TrainingConfig(batch_sentences=16), 1)[150], batches[150]
    )


def test_micro_batches_partition_a_batch_within_the_token_limit():
    settings = TrainingConfig(batch_sentences=1_000, batch_tokens=300)
    sampler = ShuffledBatchSampler(LENGTHS, settings, 1)
    assert len(sampler) == len(LengthBucketBatchSampler(LENGTHS, settings, 1))
    for index in range(len(sampler)):
        micro_batches = sampler.get_micro_batches(index)
        assert sorted(np.concatenate(micro_batches)) == sorted(sampler[index])
        assert max(len(indices) * LENGTHS[indices].max() for indices in micro_batches) <= 300
