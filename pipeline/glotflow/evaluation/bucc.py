"""Evaluation of bitext mining with the protocol of the BUCC shared task."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from glotflow.data.comparable import ComparableCorpus, read_comparable_corpus
from glotflow.evaluation.mining import Margin, MinedPairs, Strategy, TextMiner
from glotflow.models.protocols import EvaluationResults, SentenceEncoder, supports_languages
from glotflow.results.scores import Score, compute_bootstrap_score, compute_micro_f1


def find_best_threshold(scores: np.ndarray, is_correct: np.ndarray, gold_count: int) -> float:
    """Return the threshold on the descending `scores` that maximizes F1 against `gold_count` gold pairs.

    `is_correct` marks the gold pairs among the scored ones. The threshold is the midpoint between the last
    accepted score and the next lower one.
    """
    if not is_correct.any():
        return float(scores[0]) + 1 if len(scores) else np.inf
    f1 = 2 * is_correct.cumsum() / (np.arange(1, len(is_correct) + 1) + gold_count)
    next_scores = np.append(scores[1:], scores[-1] - 1e-6)
    last_index = np.where(next_scores < scores, f1, 0).argmax()  # No threshold separates equal scores.
    return float(scores[last_index] + next_scores[last_index]) / 2


def score_mining(encoder: SentenceEncoder, corpora_by_task: Mapping[str, list[Path]]) -> EvaluationResults:
    """Return the mining scores of `encoder` on each comparable corpus of `corpora_by_task`.

    One table has the F1 of every margin and strategy. A second details the ratio margin with `max`.
    """
    return EvaluationResults.concatenate_results(
        _score_corpus(encoder, task, directory)
        for task, directories in corpora_by_task.items()
        for directory in directories
    )


def _score_corpus(encoder: SentenceEncoder, task: str, corpus_directory: Path) -> EvaluationResults:
    """Tune each variant's threshold on the train split, and score it on the test split."""
    results = EvaluationResults([], [])
    train, test = (read_comparable_corpus(corpus_directory / split) for split in ("train", "test"))
    if not supports_languages(encoder, *test.languages):
        return results
    train_miner, test_miner = (TextMiner(encoder, split.texts, split.languages) for split in (train, test))
    subset, gold_count = "-".join(test.languages), len(test.gold)
    for margin, strategy in product(get_args(Margin), get_args(Strategy)):
        train_pairs, test_pairs = (
            train_miner.mine_pairs(margin, strategy),
            test_miner.mine_pairs(margin, strategy),
        )
        threshold = find_best_threshold(
            train_pairs.scores, _match_gold_pairs(train_pairs, train), len(train.gold)
        )
        is_gold = _match_gold_pairs(test_pairs, test)
        is_correct = is_gold[test_pairs.scores >= threshold]
        variant = f"{subset}, {margin}, {strategy}"
        results.scores.append(_compute_f1_score(f"{task}, by margin", variant, "F1", is_correct, gold_count))
        if (margin, strategy) != ("ratio", "max"):
            continue
        table, outcomes = f"{task} test", _build_outcomes(is_correct, gold_count)
        is_correct_untuned = is_gold[test_pairs.scores >= test_miner.estimate_threshold()]
        results.scores.extend(
            [
                _compute_f1_score(table, subset, "F1", is_correct, gold_count),
                compute_bootstrap_score(table, subset, "precision", outcomes[:, [0, 1]], n=gold_count),
                compute_bootstrap_score(table, subset, "recall", outcomes[:, [0, 2]], n=gold_count),
                Score(table, subset, "threshold", threshold, gold_count),
                _compute_f1_score(
                    table, subset, "F1 at the default threshold", is_correct_untuned, gold_count
                ),
            ]
        )
        results.items.extend(
            {"task": task, "subset": subset, "score": score, "right": correct}
            | {"source": test.texts[0][source], "target": test.texts[1][target]}
            for correct, score, source, target in zip(is_correct.tolist(), *test_pairs, strict=False)
        )
    return results


def _build_outcomes(is_correct: np.ndarray, gold_count: int) -> np.ndarray:
    """Return a row (true positive, mined, gold) of indicators for each pair that is mined or gold."""
    counts = [is_correct.sum(), (~is_correct).sum(), gold_count - is_correct.sum()]
    return np.repeat([[1, 1, 1], [0, 1, 0], [0, 0, 1]], counts, axis=0)


def _compute_f1_score(task: str, subset: str, metric: str, is_correct: np.ndarray, gold_count: int) -> Score:
    outcomes = _build_outcomes(is_correct, gold_count)
    return compute_bootstrap_score(task, subset, metric, outcomes, compute_micro_f1, n=gold_count)


def _match_gold_pairs(pairs: MinedPairs, corpus: ComparableCorpus) -> np.ndarray:
    """Return which `pairs` are gold. Texts are compared, because a sentence may occur on several lines."""
    sources, targets = corpus.texts
    index_pairs = zip(pairs.sources, pairs.targets, strict=True)
    return np.array(
        [(sources[source], targets[target]) in corpus.gold for source, target in index_pairs], bool
    )
