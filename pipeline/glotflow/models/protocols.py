"""The interfaces that evaluations require of a model, and the type of their results."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from glotflow.results.scores import Score


class EvaluationResults(NamedTuple):
    """Aggregate scores, and one result row for each test item."""

    scores: list[Score]
    items: list[dict[str, Any]]

    @classmethod
    def concatenate_results(cls, parts: Iterable[Self]) -> Self:
        """Return the scores and items of all `parts`, in order."""
        results = cls([], [])
        for scores, items in parts:
            results.scores.extend(scores)
            results.items.extend(items)
        return results


class SentenceEncoder(Protocol):
    """A model that maps a sentence to an embedding of dimension `size`."""

    size: int
    languages: Collection[str] | None  # None if the encoder accepts any language and needs no language code.

    def embed(self, sentences: Sequence[str], language: str | None) -> np.ndarray:
        """Return the embeddings, of shape (len(sentences), size), of `sentences` in `language`."""

    def log_truncation_count(self) -> None:
        """Log a warning with the number of sentences truncated since the last call, if any."""


class SurprisalScorer(Protocol):
    """A language model that assigns a surprisal to each word."""

    def compute_surprisals(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Return the surprisal in bits of each word of `sentences`, which are split on whitespace only."""


def supports_languages(encoder: SentenceEncoder, *languages: str) -> bool:
    """Return whether `encoder` can embed all of `languages`."""
    return encoder.languages is None or set(languages) <= set(encoder.languages)
