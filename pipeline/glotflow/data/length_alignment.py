"""Detection of translated text from its sentence lengths, following Gale and Church (1993)."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

MIN_SENTENCES, MAX_QUERY_SENTENCES = 50, 2_000
_TREND_WINDOW = 9
_BIN_CENTERS = np.linspace(-3, 3, 49)  # In standard deviations of the log length.
_NOISE_DEVIATION = 0.5  # Between a sentence and its translation, in the same unit.
_OUTLIER_PROBABILITY = 0.05
_GAP_PROBABILITY = 0.06  # The probability that a row occurs in only one of the two texts.
_MIN_LOG_ODDS = 12


def has_correlated_lengths(first: ArrayLike, second: ArrayLike) -> bool:
    """Return whether the sentence lengths `first` and `second` are correlated row by row.

    The test uses differences between consecutive rows, so the shared trend of two sorted files is ignored.
    """
    first, second = np.asarray(first), np.asarray(second)
    if (count := min(len(first), len(second), MAX_QUERY_SENTENCES)) < MIN_SENTENCES:
        return False
    differences = np.diff(np.log1p([first[:count], second[:count]]))
    return bool(differences[0] @ differences[1] > 0.6 * np.linalg.norm(differences, axis=1).prod())


def contains_translation(reference: ArrayLike, query: ArrayLike) -> bool:
    """Return whether a run of sentences of `query` translates a run of `reference`, given their lengths.

    The runs may start anywhere in `reference` and in the first `MAX_QUERY_SENTENCES` rows of `query`, and
    either may lack rows of the other.
    """
    reference, query = np.asarray(reference), np.asarray(query)[:MAX_QUERY_SENTENCES]
    if min(len(reference), len(query)) < _TREND_WINDOW:
        return False
    reference_bins, query_bins = _quantize_lengths(reference), _quantize_lengths(query)
    score = _score_local_alignment(reference_bins, query_bins)
    if score > 0 and has_correlated_lengths(reference, query):  # Sorted texts score 0.
        return True
    if score < math.log(len(reference) * len(query)) + _MIN_LOG_ODDS:
        return False
    # Constant or periodic lengths also align with the reversed `query`, but a translation does not.
    return score > 2 * _score_local_alignment(reference_bins, query_bins[::-1])


def _quantize_lengths(lengths: np.ndarray) -> np.ndarray:
    """Return the bin index of each log length's standardized deviation from its moving median."""
    values = np.log1p(lengths)
    windows = sliding_window_view(np.pad(values, _TREND_WINDOW // 2, "edge"), _TREND_WINDOW)
    trend = np.median(windows, axis=1)  # Equal to the values wherever they are sorted.
    deviations = (values - trend) / max(values.std(), 1e-3)
    return np.digitize(deviations, (_BIN_CENTERS[1:] + _BIN_CENTERS[:-1]) / 2)


def _score_local_alignment(reference_bins: np.ndarray, query_bins: np.ndarray) -> float:
    """Return the Smith-Waterman score: the log odds of the best alignment against unrelated rows."""
    kernel = np.exp(-0.5 * (np.subtract.outer(_BIN_CENTERS, _BIN_CENTERS) / _NOISE_DEVIATION) ** 2)
    odds = kernel / (kernel @ np.bincount(reference_bins, minlength=len(kernel)))[:, None]
    odds = (1 - _OUTLIER_PROBABILITY) * len(reference_bins) * odds + _OUTLIER_PROBABILITY
    # (bins, reference rows): the score of matching a query row of each bin with each reference row.
    match_scores = np.log((1 - 2 * _GAP_PROBABILITY) * odds).astype(np.float32).take(reference_bins, axis=1)
    gap_score = math.log(_GAP_PROBABILITY)
    scores, best_score = np.zeros(len(reference_bins) + 1, np.float32), 0.0
    for query_bin in query_bins:
        scores[1:] = np.maximum(scores[:-1] + match_scores[query_bin], scores[1:] + gap_score)
        scores[1:] = np.maximum(scores[1:], scores[:-1] + gap_score).clip(min=0)
        best_score = max(best_score, float(scores.max()))
    return best_score
