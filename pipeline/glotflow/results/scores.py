"""Scores and their 95% confidence intervals."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BOOTSTRAP_SAMPLE_COUNT = 1_000
MIN_BOOTSTRAP_ITEMS = 10
_Z = 1.959964  # The 97.5th percentile of the standard normal distribution.


class Score(NamedTuple):
    """The `value` of `metric` on `n` items of one `subset` of a `task`."""

    task: str
    subset: str
    metric: str
    value: float
    n: int
    low: float | None = None  # With `high`, the 95% confidence interval.
    high: float | None = None
    chance: float | None = None
    signature: str | None = None  # How a library computed the metric.


def compute_percentage(sums: np.ndarray) -> float:
    """Return the percentage for `sums`, which holds the correct count and the total count."""
    return 100 * sums[0] / max(sums[1], 1)


def compute_micro_f1(sums: np.ndarray) -> float:
    """Return F1 in percent for `sums`, which holds the matched, gold and predicted counts."""
    return 200 * sums[0] / max(sums[1] + sums[2], 1)


def compute_perplexity(sums: np.ndarray) -> float:
    """Return the perplexity for `sums`, which holds the total loss in nats and the token count."""
    return float(np.exp(min(sums[0] / sums[1], 700)))


def compute_bootstrap_score(
    task: str,
    subset: str,
    metric: str,
    statistics: ArrayLike,
    aggregate: Callable[[np.ndarray], float] = compute_percentage,
    **fields: Any,
) -> Score:
    """Return `aggregate` of the column sums of `statistics` (items, k), with a percentile bootstrap interval.

    `fields` sets further fields of the score.
    """
    rows, counts = np.unique(np.asarray(statistics, float), axis=0, return_counts=True)
    score = Score(task, subset, metric, float(aggregate(counts @ rows)), int(counts.sum()))
    if score.n >= MIN_BOOTSTRAP_ITEMS:
        rng = np.random.default_rng(0)
        values = [
            aggregate(rng.multinomial(score.n, counts / score.n) @ rows)
            for _ in range(BOOTSTRAP_SAMPLE_COUNT)
        ]
        low, high = np.quantile(values, [0.025, 0.975]).tolist()
        score = score._replace(low=low, high=high)
    return score._replace(**fields)


def compute_proportion_score(
    task: str, subset: str, metric: str, hits: ArrayLike, chance: float | None = None
) -> Score:
    """Return the percentage of true values in `hits`, with a Wilson score interval."""
    n, p = np.size(hits), float(np.asarray(hits).mean())
    center, half_width = p + _Z**2 / (2 * n), _Z * math.sqrt(p * (1 - p) / n + _Z**2 / (4 * n**2))
    low, high = (100 * (center + sign * half_width) / (1 + _Z**2 / n) for sign in (-1, 1))
    return Score(task, subset, metric, 100 * p, n, max(low, 0), min(high, 100), chance)


def average_scores(task: str, subset: str, parts: Sequence[Score]) -> Score:
    """Return the unweighted mean of `parts`, as the score of `subset`.

    The bounds are averaged too, because the subsets may be translations and so are not independent.
    """
    means: dict[str, Any] = {
        field: None if None in (values := [getattr(part, field) for part in parts]) else fmean(values)
        for field in ("value", "low", "high", "chance")
    }
    return Score(task, subset, parts[0].metric, n=sum(part.n for part in parts), **means)


def add_average_scores(scores: Iterable[Score]) -> list[Score]:
    """Return `scores` with each task's mean over its subsets added, as the subset `avg`."""
    groups: dict[tuple[str, str], list[Score]] = {}
    for score in scores:
        groups.setdefault((score.task, score.metric), []).append(score)
    return [
        score for (task, _), group in groups.items() for score in (*group, average_scores(task, "avg", group))
    ]
