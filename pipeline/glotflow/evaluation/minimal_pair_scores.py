"""Sampling minimal pairs for the workflow, and their accuracy by paradigm, by phenomenon and overall."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from glotflow.evaluation.minimal_pairs import MinimalPair, read_minimal_pairs
from glotflow.io.atomic import create_atomic_file
from glotflow.models.protocols import EvaluationResults
from glotflow.results.scores import Score, compute_proportion_score

OVERALL_SUBSET = "mean over paradigms"
CHANCE_ACCURACY = 50


def prepare_minimal_pairs(files: list[Path], output_path: Path, pairs_per_paradigm: int | None) -> None:
    """Write the first `pairs_per_paradigm` pairs of each paradigm in `files` to `output_path`."""
    counts: Counter[str] = Counter()
    lines = []
    for pair in read_minimal_pairs(files):
        counts[pair.paradigm] += 1
        if pairs_per_paradigm is None or counts[pair.paradigm] <= pairs_per_paradigm:
            lines.append(json.dumps(_build_record(pair), ensure_ascii=False) + "\n")
    with create_atomic_file(output_path) as temporary_path:
        temporary_path.write_text("".join(lines), encoding="utf-8")


def summarize_minimal_pairs(
    task: str, pairs: Sequence[MinimalPair], differences: np.ndarray
) -> EvaluationResults:
    """Return the scores of `task`, given the `differences` from `compare_minimal_pairs` on `pairs`."""
    items = pd.DataFrame(map(_build_record, pairs)).assign(difference=differences)
    outcomes = items.assign(accuracy=differences > 0, ties=differences == 0)
    scores = [
        _average_paradigms(subset_task, str(subset), "accuracy", rows)
        for subset_task, column in ((task, "phenomenon"), (f"{task}: paradigms", "paradigm"))
        for subset, rows in outcomes.groupby(column)
    ]
    scores += [_average_paradigms(task, OVERALL_SUBSET, metric, outcomes) for metric in ("accuracy", "ties")]
    return EvaluationResults(scores, items.to_dict("records"))


def _build_record(pair: MinimalPair) -> dict[str, str]:
    return {key: getattr(pair, key) for key in ("paradigm", "phenomenon", "good", "bad")}


def _average_paradigms(task: str, subset: str, metric: str, outcomes: pd.DataFrame) -> Score:
    """Return the unweighted mean over paradigms of the Boolean column `metric` of `outcomes`, in percent.

    The Wilson interval uses the effective sample size, which is the pair count for equally large paradigms.
    """
    paradigms = outcomes.groupby("paradigm")[metric].agg(["mean", "size"])
    effective_size = round(len(paradigms) ** 2 / (1 / paradigms["size"]).sum())
    chance = CHANCE_ACCURACY if metric == "accuracy" else None
    hits = np.full(effective_size, paradigms["mean"].mean())
    return compute_proportion_score(task, subset, metric, hits, chance)._replace(n=len(outcomes))
