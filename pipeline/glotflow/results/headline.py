"""The headline scores that `glotflow run` prints: the best system on each task."""

import pandas as pd

from glotflow.results.papers import PAPERS

HIGHER_IS_BETTER = {"F1": True, "accuracy": True, "BLEU": True, "top1": True, "top10": True}
HIGHER_IS_BETTER |= {"log-likelihood gain": True, "perplexity": False, "loss": False}
SUMMARY_SUBSETS = ("avg", "all", "mean over suites", "mean over paradigms")
ORACLE_SYSTEMS = ("MIN", "MAX")  # MSLT's worst and best language sets, selected on the test set.
BREAKDOWN_TASK_PATTERN = r"[:,] | by language$| suites$"


def select_headline_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the columns `paper task subset metric value system` for each task and metric of `scores`.

    A system's value is its mean over seeds, on the task's summary subset or else on its first subset.
    """
    is_breakdown = scores["task"].str.contains(BREAKDOWN_TASK_PATTERN)
    is_breakdown |= scores["system"].isin(ORACLE_SYSTEMS)
    scores = scores[scores["metric"].isin(list(HIGHER_IS_BETTER)) & scores["value"].notna() & ~is_breakdown]
    rows = []
    for (paper, task, metric), task_scores in scores.groupby(["paper", "task", "metric"], sort=False):
        summaries = task_scores[task_scores["subset"].isin(SUMMARY_SUBSETS)]
        candidates = task_scores if summaries.empty else summaries
        subsets = candidates.groupby("system", sort=False)["subset"].transform("first")
        values = (
            candidates[candidates["subset"] == subsets]
            .groupby(["system", "subset"], sort=False)["value"]
            .mean()
        )
        system, subset = values.idxmax() if HIGHER_IS_BETTER[metric] else values.idxmin()
        rows.append((PAPERS[paper].title, task, subset, metric, values[system, subset], system))
    return pd.DataFrame(rows, columns=["paper", "task", "subset", "metric", "value", "system"])
