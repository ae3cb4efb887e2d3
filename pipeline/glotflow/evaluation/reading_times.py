"""The held-out gain in log likelihood from adding surprisal to a linear regression of reading times."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from glotflow.errors import GlotflowError
from glotflow.results.records import write_derived_scores, write_items
from glotflow.results.scores import Score

log = logging.getLogger(__name__)

GAIN_METRIC = "log-likelihood gain"
SPILLOVER_WORDS = 2  # The number of previous words whose predictors enter the regression.
MIN_TRAINING_WORDS = 20  # In every fold. The full regression has 10 coefficients.
_SINGULAR_VALUE_CUTOFF = 1e-10  # Relative. Smaller singular values come from collinear predictors.


def score_reading_times(words: Path, surprisals: list[Path], output_path: Path, task: str) -> None:
    """Write the gain of each system in `surprisals` on the prepared table `words` to `output_path`.

    Each file of `surprisals` has a row for each word, and its system's score columns as `attrs`.
    """
    table = pd.read_parquet(words)
    systems = list(map(pd.read_parquet, surprisals))
    predictors = [system["surprisal"].mask(system["unknown"]).to_numpy() for system in systems]
    for system in systems:
        log.info(
            "%s: %d of %d words are unknown", system.attrs["system"], system["unknown"].sum(), len(table)
        )
    rows = select_regression_rows(table, predictors)
    groups = table["group"].to_numpy()[rows]
    scores, items = [], []
    for system, predictor in zip(systems, predictors, strict=True):
        gains = compute_gains(table, predictor, rows)
        signature = (
            f"nats per word over a regression on length and frequency, on {len(rows):,} of {len(table):,}"
            f" words. Cross-validation and the interval are over {len(set(groups)):,} texts."
        )
        score = Score(task, "all", GAIN_METRIC, gains.mean(), len(rows), signature=signature)
        low, high = compute_cluster_interval(gains, groups)
        scores.append(system.attrs | score._replace(low=low, high=high)._asdict())
        columns = {key: system.attrs[key] for key in ("system", "seed")}
        items.append(table.iloc[rows].assign(**columns, surprisal=predictor[rows], gain=gains))
    write_items(output_path, pd.concat(items).to_dict("records"))
    write_derived_scores(output_path, pd.DataFrame(scores), pd.DataFrame(scores))


def select_regression_rows(words: pd.DataFrame, surprisals: Sequence[np.ndarray]) -> np.ndarray:
    """Return the indices of the rows of `words` on which all systems are compared.

    A row needs a time. Neither its word nor a spillover word may start a text, or have a value that is not
    finite in any of `surprisals`, each (words,).
    """
    is_finite = np.isfinite(np.column_stack([words["length"], *surprisals])).all(axis=1)
    has_predictors = words["group"].duplicated() & is_finite
    window_size = SPILLOVER_WORDS + 1
    is_selected = (has_predictors.rolling(window_size).sum() == window_size) & words["time"].notna()
    counts = words.loc[is_selected, "group"].value_counts()
    if counts.sum() - max(counts, default=0) < MIN_TRAINING_WORDS:
        raise GlotflowError(
            f"cross-validation requires at least 2 texts, and {MIN_TRAINING_WORDS} usable words outside the"
            f" longest; got {counts.sum()} usable words in {len(counts)} texts. A word is usable if it has a"
            f" time, is not among the first {window_size} of its text, and every model knows it and the"
            f" {SPILLOVER_WORDS} before it"
        )
    if words.loc[is_selected, "time"].nunique() == 1:
        raise GlotflowError("all reading times are equal; check the setting columns.time")
    return np.flatnonzero(is_selected)


def compute_gains(words: pd.DataFrame, surprisals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the held-out gain in nats at each of `rows` of `words` from adding `surprisals` (words,)."""
    predictors = np.column_stack([words["length"], words["log_frequency"], surprisals])
    lagged = predictors[rows[:, None] - np.arange(SPILLOVER_WORDS + 1)]  # (rows, lags, predictors)
    times, groups = words["time"].to_numpy()[rows], words["group"].to_numpy()[rows]
    baseline, full = (
        compute_held_out_log_likelihoods(features.reshape(len(rows), -1), times, groups)
        for features in (lagged[..., :-1], lagged)
    )
    return full - baseline


def compute_held_out_log_likelihoods(
    features: np.ndarray, times: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Return the log density of each of `times` under a Gaussian regression on `features` (rows, columns).

    The intercept, the coefficients and the variance for a row are the maximum-likelihood estimates on all
    other `groups`. A fold subtracts its group from the Gram matrix, so the time is linear in the row count.
    """
    standardized = (features - features.mean(axis=0)) / np.where(np.ptp(features, 0), features.std(axis=0), 1)
    data = np.column_stack([np.ones(len(times)), standardized, times - times.mean()])
    total_gram = data.T @ data
    log_likelihoods = np.empty(len(times))
    for rows in pd.Series(groups).groupby(groups).indices.values():
        gram = total_gram - data[rows].T @ data[rows]
        coefficients = np.linalg.lstsq(gram[:-1, :-1], gram[:-1, -1], rcond=_SINGULAR_VALUE_CUTOFF)[0]
        residual_weights = np.append(-coefficients, 1)
        variance = residual_weights @ gram @ residual_weights / (len(times) - len(rows))
        if variance <= _SINGULAR_VALUE_CUTOFF * times.var():
            raise GlotflowError(
                "the predictors fit the reading times exactly; check the setting columns.time"
            )
        residuals = data[rows] @ residual_weights
        log_likelihoods[rows] = -0.5 * (np.log(2 * np.pi * variance) + residuals**2 / variance)
    return log_likelihoods


def compute_cluster_interval(values: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return a 95% Student's t interval for the mean of `values`, with errors clustered by `groups`."""
    deviations = pd.Series(values - values.mean()).groupby(groups).sum()
    group_count = len(deviations)
    standard_error = np.sqrt(group_count / (group_count - 1) * (deviations**2).sum()) / len(values)
    half_width = stdtrit(group_count - 1, 0.975) * standard_error
    return values.mean() - half_width, values.mean() + half_width
