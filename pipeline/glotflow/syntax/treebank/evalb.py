"""Labeled bracket precision, recall and F1, as EVALB computes them with the Collins parameters."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import NamedTuple

from glotflow.errors import GlotflowError, InputError
from glotflow.io.text import read_lines
from glotflow.syntax.treebank.brackets import parse_numbered_trees
from glotflow.syntax.treebank.trees import ROOT, Span, Tree
from glotflow.syntax.treebank.word_tokenizer import canonicalize_token

_PUNCTUATION_TAGS = (",", ":", ".", "``", "''")
_EQUIVALENT_LABELS = {"PRT": "ADVP"}
_EQUIVALENT_WORDS = {"``": '"', "''": '"', "`": "'"}


class BracketCounts(NamedTuple):
    """The numbers of matched, gold and predicted brackets."""

    matched: int
    gold: int
    predicted: int


class BracketScore(NamedTuple):
    """Micro-averaged percentages over `n` sentences."""

    precision: float
    recall: float
    f1: float
    n: int


def count_brackets(gold_tree: Tree, predicted_spans: Sequence[Span]) -> BracketCounts:
    """Compare `predicted_spans` with `gold_tree`, whose tags identify the punctuation to ignore in both."""
    word_offsets = [0, *accumulate(tag not in _PUNCTUATION_TAGS for tag in gold_tree.tags)]

    def count_spans(spans: Sequence[Span]) -> Counter[Span]:
        return Counter(
            Span(_EQUIVALENT_LABELS.get(label, label), word_offsets[start], word_offsets[end])
            for label, start, end in spans
            if label != ROOT and label not in _PUNCTUATION_TAGS and word_offsets[start] < word_offsets[end]
        )

    gold, predicted = count_spans(gold_tree.spans), count_spans(predicted_spans)
    return BracketCounts((gold & predicted).total(), gold.total(), predicted.total())


def compute_bracket_score(sentence_counts: Iterable[BracketCounts]) -> BracketScore:
    """Return the precision, recall and F1 of the sum of `sentence_counts`."""
    rows = list(sentence_counts)
    matched, gold, predicted = (sum(row[column] for row in rows) for column in range(3))
    precision = matched / max(predicted, 1)
    recall = matched / max(gold, 1)
    f1 = 2 * matched / max(gold + predicted, 1)
    return BracketScore(100 * precision, 100 * recall, 100 * f1, len(rows))


def score_files(gold_path: Path, predicted_path: Path) -> BracketScore:
    """Score the trees in `predicted_path` against those in `gold_path`, which must have the same words."""
    sentence_counts: list[BracketCounts] = []
    for gold, predicted in zip_longest(_read_numbered_trees(gold_path), _read_numbered_trees(predicted_path)):
        if gold is None or predicted is None:
            longer_path, shorter_path = (gold_path, predicted_path) if gold else (predicted_path, gold_path)
            line_number, _ = gold or predicted
            raise InputError(
                longer_path, line_number, f"{shorter_path} has only {len(sentence_counts)} trees"
            )
        (gold_line, gold_tree), (predicted_line, predicted_tree) = gold, predicted
        if mismatch := _find_word_mismatch(gold_tree, predicted_tree):
            expected, actual = mismatch
            message = f"expected {expected} as in {gold_path}:{gold_line}, got {actual}"
            raise InputError(predicted_path, predicted_line, message)
        sentence_counts.append(count_brackets(gold_tree, predicted_tree.spans))
    if not sentence_counts:
        raise GlotflowError(f"{gold_path}: no trees")
    return compute_bracket_score(sentence_counts)


def _read_numbered_trees(path: Path) -> Iterator[tuple[int, Tree]]:
    numbered_trees = parse_numbered_trees(read_lines(path, free_form=True), path)
    return ((line_number, tree) for line_number, tree in numbered_trees if tree.words)


def _find_word_mismatch(gold_tree: Tree, predicted_tree: Tree) -> tuple[str, str] | None:
    """Return the first (gold, predicted) words that differ, formatted for an error message."""
    pairs = zip_longest(_quote_words(gold_tree), _quote_words(predicted_tree), fillvalue="end of sentence")
    return next(((expected, actual) for expected, actual in pairs if expected != actual), None)


def _quote_words(tree: Tree) -> list[str]:
    return [f"'{_EQUIVALENT_WORDS.get(word, canonicalize_token(word))}'" for word in tree.words]
