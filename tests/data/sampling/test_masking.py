import numpy as np
import pytest

from glotflow.data.sampling.masking import mask_tokens

SPECIAL_IDS, MASK_ID = range(5), 4


def test_masking_matches_the_probability_and_the_80_10_10_rule():
    rng = np.random.default_rng(0)
    ids = rng.integers(1_000, size=(400, 500))
    masked = mask_tokens(ids, SPECIAL_IDS, MASK_ID, 1_000, rng)
    assert len(set(masked.positions)) == np.ceil(0.15 * np.sum(ids > 4))
    assert masked.targets.min() > 4
    assert np.array_equal(np.delete(masked.ids, masked.positions), np.delete(ids, masked.positions))
    input_ids = masked.ids.ravel()[masked.positions]
    assert (np.mean(input_ids == MASK_ID), np.mean(input_ids == masked.targets)) == pytest.approx(
        (0.8, 0.1), abs=0.01
    )
    assert input_ids[input_ids != MASK_ID].min() > 4


def test_weighted_selection_matches_numpy_sampling_without_replacement():
    rng, ids = np.random.default_rng(0), np.array([[5] * 16 + [6] * 4 + [7]])
    weights = np.array([1, 1, 1, 1, 1, 16, 4, 1]) ** -0.5
    probabilities = weights[ids[0]] / weights[ids[0]].sum()
    actual = [mask_tokens(ids, SPECIAL_IDS, MASK_ID, 8, rng, 0.15, weights).targets for _ in range(4_000)]
    expected = [rng.choice(ids[0], 4, replace=False, p=probabilities) for _ in range(4_000)]
    counts = [np.bincount(np.ravel(draws))[5:] / 4_000 for draws in (actual, expected)]
    assert counts[0] == pytest.approx(counts[1], abs=0.05)
    assert counts[0][2] > 2.5 * counts[0][0] / 16
