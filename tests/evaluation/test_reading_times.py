"""The reading-time regression, against a slow reference and on generated data with a known effect."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from glotflow.errors import GlotflowError
from glotflow.evaluation.reading_times import (
    compute_cluster_interval,
    compute_gains,
    score_reading_times,
    select_regression_rows,
)
from glotflow.results.records import get_items_path, read_scores

NOISE_DEVIATION, SURPRISAL_DEVIATION = 20, 3


def generate_words(seed, text_lengths, slopes=(0, 0, 0)):
    """Return words whose times depend on length, on frequency, and on surprisal by `slopes`."""
    rng = np.random.default_rng(seed)
    count = sum(text_lengths)
    words = pd.DataFrame(
        {
            "group": np.repeat([f"text {index}" for index in range(len(text_lengths))], text_lengths),
            "length": rng.integers(1, 12, count),
            "log_frequency": rng.normal(15, 3, count),
        }
    )
    residual_surprisals = rng.normal(0, SURPRISAL_DEVIATION, count)
    words["surprisal"] = 30 - words["log_frequency"] + residual_surprisals
    effects = [
        (words["length"], (4, 2, 1)),
        (words["log_frequency"], (-3, -5, -2)),
        (words["surprisal"], slopes),
    ]
    times = sum(np.convolve(values, weights)[:count] for values, weights in effects)
    return words.assign(time=times + rng.normal(400, NOISE_DEVIATION, count))


def compute_word_gains(words):
    surprisals = words["surprisal"].to_numpy()
    rows = select_regression_rows(words, [surprisals])
    return compute_gains(words, surprisals, rows), words["group"].to_numpy()[rows]


def compute_reference_gains(words):
    """Build each design matrix word by word, and refit it for each held-out text."""
    examples = []
    for group, text in words.groupby("group", sort=False):
        records = text.to_dict("records")
        for index in range(3, len(records)):
            window = records[index - 2 : index + 1]
            if not np.isnan([window[-1]["time"], *(word["surprisal"] for word in window)]).any():
                examples.append((group, window))

    def compute_log_likelihoods(names):
        features = np.array(
            [[1, *(word[name] for word in window for name in names)] for _, window in examples]
        )
        times = np.array([window[-1]["time"] for _, window in examples])
        for group in dict(examples):
            is_test = np.array([example[0] == group for example in examples])
            predictions = features @ np.linalg.pinv(features[~is_test]) @ times[~is_test]
            deviation = np.sqrt(np.mean((times - predictions)[~is_test] ** 2))
            yield from stats.norm.logpdf(times[is_test], predictions[is_test], deviation)

    baseline = ["length", "log_frequency"]
    return np.subtract(
        *(list(compute_log_likelihoods(names)) for names in ([*baseline, "surprisal"], baseline))
    )


@pytest.mark.parametrize("seed", range(12))
def test_gains_equal_those_of_refitting_each_fold(seed):
    rng = np.random.default_rng(seed)
    words = generate_words(seed, [60, 2, *rng.integers(1, 80, seed), 50], (3, 2, 1))
    for column in ("time", "surprisal"):
        words[column] = words[column].mask(rng.random(len(words)) < 0.05)
    if seed % 3 == 0:  # Collinear with the intercept.
        words["length"] = 2
    assert compute_word_gains(words)[0] == pytest.approx(compute_reference_gains(words), abs=1e-8)


def compute_expected_gain(slopes):
    return 0.5 * np.log1p(np.square(slopes).sum() * SURPRISAL_DEVIATION**2 / NOISE_DEVIATION**2)


@pytest.mark.parametrize("slopes", [(4, 2, 1), (0, 0, 4), (0, 0, 0)])
def test_the_gain_is_the_known_effect(slopes):
    gains, _ = compute_word_gains(generate_words(0, [10_000] * 10, slopes))
    assert gains.mean() == pytest.approx(compute_expected_gain(slopes), rel=0.03, abs=1e-4)


def test_the_interval_covers_the_known_effect():
    slopes = (4, 2, 1)
    samples = (compute_word_gains(generate_words(seed, [300] * 10, slopes)) for seed in range(100))
    intervals = [compute_cluster_interval(*sample) for sample in samples]
    assert 88 <= sum(low < compute_expected_gain(slopes) < high for low, high in intervals) <= 99


def test_the_interval_of_equally_long_texts_is_that_of_a_t_test_on_their_means():
    values = np.random.default_rng(0).normal(size=(6, 9))
    expected = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert compute_cluster_interval(values.ravel(), np.repeat(range(6), 9)) == pytest.approx(expected)


def test_all_systems_are_scored_on_the_words_that_every_system_knows(tmp_path):
    words = generate_words(0, [100] * 3, (4, 2, 1))
    words.drop(columns="surprisal").to_parquet(tmp_path / "words")
    for system, unknown_indices in {"open": [], "closed": [10, 99]}.items():
        table = words.assign(unknown=words.index.isin(unknown_indices))
        table.attrs = {"paper": "rnng", "system": system, "seed": 1, "version": "1", "libraries": "torch"}
        table.to_parquet(tmp_path / system)
    record = tmp_path / "scores.parquet"
    score_reading_times(tmp_path / "words", [tmp_path / "open", tmp_path / "closed"], record, "task")
    scores = read_scores([record])
    assert scores["n"].tolist() == [300 - 3 * 3 - 3 - 1] * 2
    words.loc[[10, 99], "surprisal"] = np.nan
    assert scores["value"].tolist() == pytest.approx([compute_reference_gains(words).mean()] * 2)
    assert len(pd.read_parquet(get_items_path(record))) == scores["n"].sum()


@pytest.mark.parametrize("text_lengths", [[500], [500, 10], [3] * 50])
def test_too_few_usable_words_are_an_error(text_lengths):
    with pytest.raises(GlotflowError, match="cross-validation requires at least 2 texts"):
        compute_word_gains(generate_words(0, text_lengths))


@pytest.mark.parametrize("get_times", [lambda words: 1.0, lambda words: words["length"]])
def test_times_without_residual_variance_are_an_error(get_times):
    with pytest.raises(GlotflowError, match=r"check the setting columns\.time"):
        compute_word_gains(generate_words(0, [50] * 3).assign(time=get_times))
