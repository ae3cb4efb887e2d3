"""The jobs that evaluate a language model on test trees and on SyntaxGym."""

import math
from pathlib import Path
from typing import Any

from glotflow.errors import GlotflowError
from glotflow.evaluation.syntaxgym import CIRCUITS, evaluate_suites, read_suite
from glotflow.results.records import SystemMetadata, write_scores
from glotflow.results.scores import (
    average_scores,
    compute_bootstrap_score,
    compute_micro_f1,
    compute_perplexity,
    compute_proportion_score,
)
from glotflow.settings.syntax import SearchConfig
from glotflow.syntax.language_model import load_language_model
from glotflow.syntax.treebank.evalb import count_brackets
from glotflow.syntax.treebank.storage import sample_stored_trees


def score_test_trees(
    model: Path,
    trees: list[Path],
    output_path: Path,
    system_metadata: SystemMetadata,
    task: str,
    search: SearchConfig,
    max_sentences: int | None,
) -> None:
    """Write the perplexity of `model` on up to `max_sentences` test sentences of `trees` to `output_path`.

    Perplexity is per treebank token, with no end-of-sentence term. A syntactic model also gets a bracket F1.
    """
    language_model = load_language_model(model, search)
    gold_trees = sample_stored_trees(trees, "test", max_sentences)
    if not gold_trees:
        raise GlotflowError(f"{trees[0]}: the test split contains no trees")
    sentences = [tree.words for tree in gold_trees]
    surprisals, parses = language_model.analyze_sentences(sentences)

    items: list[dict[str, Any]] = [{"gold": str(tree), "words": len(tree.words)} for tree in gold_trees]
    scores = []
    subset = "exact"
    if parses:
        subset = f"{search.particles} particles" if search.particles else f"beam {search.beam}"
        bracket_counts = [
            count_brackets(tree, parse.spans) for tree, parse in zip(gold_trees, parses, strict=True)
        ]
        scores.append(compute_bootstrap_score(task, subset, "F1", bracket_counts, compute_micro_f1))
        for item, parse, counts in zip(items, parses, bracket_counts, strict=True):
            item["parse"] = str(parse)
            item |= {f"{name} brackets": count for name, count in counts._asdict().items()}

    for item, sentence_surprisals in zip(items, surprisals, strict=True):
        item["bits"] = sentence_surprisals.sum()
    nats_and_lengths = [(item["bits"] * math.log(2), item["words"]) for item in items]
    token_count = sum(map(len, sentences))
    scores.append(
        compute_bootstrap_score(
            task, subset, "perplexity", nats_and_lengths, compute_perplexity, n=token_count
        )
    )
    write_scores(output_path, system_metadata, scores, language_model.metadata["step"], items)


def score_syntaxgym(
    model: Path, suites: list[Path], output_path: Path, system_metadata: SystemMetadata, search: SearchConfig
) -> None:
    """Write the accuracy of `model` on `suites` to `output_path`: by suite, by circuit and on average."""
    loaded_suites = list(map(read_suite, suites))
    language_model = load_language_model(model, search)
    suite_results = list(zip(loaded_suites, evaluate_suites(language_model, loaded_suites), strict=True))

    suite_scores = [
        compute_proportion_score("SyntaxGym suites", suite.name, "accuracy", list(outcomes.values()))
        for suite, outcomes in suite_results
    ]
    circuit_scores = []
    for circuit in CIRCUITS:
        member_scores = [
            score
            for score, suite in zip(suite_scores, loaded_suites, strict=True)
            if suite.circuit == circuit
        ]
        if member_scores:
            circuit_scores.append(average_scores("SyntaxGym", circuit, member_scores))
    mean_scores = [
        average_scores("SyntaxGym", f"mean over {level}", level_scores)
        for level, level_scores in (("suites", suite_scores), ("circuits", circuit_scores))
        if level_scores
    ]
    items = [
        {"suite": suite.name, "item": item_number, "correct": is_correct}
        for suite, outcomes in suite_results
        for item_number, is_correct in outcomes.items()
    ]
    scores = [*suite_scores, *circuit_scores, *mean_scores]
    write_scores(output_path, system_metadata, scores, language_model.metadata["step"], items)
