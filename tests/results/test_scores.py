import numpy as np
import pytest
import scipy.stats

from glotflow.results.scores import (
    Score,
    average_scores,
    compute_bootstrap_score,
    compute_micro_f1,
    compute_proportion_score,
)


@pytest.mark.parametrize("correct_count", [0, 13, 20])
def test_the_interval_of_a_proportion_is_the_wilson_interval(correct_count):
    score = compute_proportion_score("t", "s", "accuracy", np.arange(20) < correct_count)
    wilson = scipy.stats.binomtest(correct_count, 20).proportion_ci(method="wilson")
    assert [score.value, score.low, score.high] == pytest.approx(
        [5 * correct_count, *100 * np.array(wilson)], abs=1e-4
    )


def test_the_interval_of_a_pooled_score_is_scipys_bootstrap():
    rng = np.random.default_rng(0)
    gold = rng.integers(1, 30, 200)
    counts = np.column_stack([rng.binomial(gold, 0.7), gold, gold + 1])
    score = compute_bootstrap_score("t", "s", "F1", counts, compute_micro_f1)
    expected = scipy.stats.bootstrap(
        [np.arange(200)],
        lambda rows: compute_micro_f1(counts[rows].sum(0)),
        method="percentile",
        n_resamples=2000,
        random_state=0,
    )
    assert [score.low, score.high] == pytest.approx(expected.confidence_interval, abs=0.25)


def test_an_average_has_bounds_only_if_all_its_parts_have():
    first, second = Score("t", "a", "m", 10, 5, 8, 12), Score("t", "b", "m", 20, 50, 10, 30)
    assert average_scores("t", "avg", [first, second])[3:7] == (15, 55, 9, 21)
    assert average_scores("t", "avg", [first, second._replace(low=None)]).low is None
