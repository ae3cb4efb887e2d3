"""Cross-lingual sentence retrieval: ranking each sentence's translation among all candidates."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glotflow.errors import GlotflowError
from glotflow.io.parquet import list_text_columns, read_column
from glotflow.models.protocols import EvaluationResults, SentenceEncoder, supports_languages
from glotflow.nn.nearest_neighbors import find_bidirectional_neighbors
from glotflow.results.scores import compute_proportion_score

CUTOFFS = (1, 10)


class SentenceEmbeddings(NamedTuple):
    """Deduplicated embeddings, so that retrieving any occurrence of a repeated sentence is correct."""

    vectors: np.ndarray  # (distinct sentences, size)
    row_indices: np.ndarray  # (lines,): the row of `vectors` for each line

    @classmethod
    def from_sentences(
        cls, encoder: SentenceEncoder, sentences: Sequence[str], language: str | None
    ) -> "SentenceEmbeddings":
        """Embed the distinct `sentences` in `language` with `encoder`."""
        sentence_ids: dict[str, int] = {}
        row_indices = np.array(
            [sentence_ids.setdefault(sentence, len(sentence_ids)) for sentence in sentences]
        )
        return cls(encoder.embed(list(sentence_ids), language), row_indices)


def compute_translation_ranks(source: SentenceEmbeddings, target: SentenceEmbeddings) -> list[np.ndarray]:
    """Return the rank of each line's translation, from `source` to `target` and in the reverse direction.

    Ranks start at 1 and are capped at `max(CUTOFFS) + 1`.
    """
    bidirectional_neighbors = find_bidirectional_neighbors(source.vectors, target.vectors, max(CUTOFFS))
    ranks = []
    for neighbors, queries, candidates in zip(
        bidirectional_neighbors, (source, target), (target, source), strict=True
    ):
        is_translation = neighbors.indices[queries.row_indices] == candidates.row_indices[:, None]
        ranks.append(np.where(is_translation.any(axis=1), is_translation.argmax(axis=1), max(CUTOFFS)) + 1)
    return ranks


def score_retrieval(
    encoder: SentenceEncoder, corpora_by_task: Mapping[str, Sequence[Path]]
) -> EvaluationResults:
    """Return the scores of `encoder` in every direction of the test splits of `corpora_by_task`."""
    return EvaluationResults.concatenate_results(
        _score_corpus(encoder, task, directory)
        for task, directories in corpora_by_task.items()
        for directory in directories
    )


def _score_corpus(encoder: SentenceEncoder, task: str, corpus_directory: Path) -> EvaluationResults:
    results, test_directory = EvaluationResults([], []), corpus_directory / "test"
    if not (columns := list_text_columns(test_directory)):
        raise GlotflowError(f"retrieval.{task}: corpus '{corpus_directory.name}' has no test sentences")
    languages = [language for language in columns if supports_languages(encoder, language)]
    if len(languages) < 2:
        return results
    embeddings = {
        language: SentenceEmbeddings.from_sentences(
            encoder, list(read_column(test_directory, language)), language
        )
        for language in languages
    }
    for pair in combinations(embeddings, 2):
        ranks_by_direction = compute_translation_ranks(embeddings[pair[0]], embeddings[pair[1]])
        for (source, target), ranks in zip((pair, pair[::-1]), ranks_by_direction, strict=True):
            subset, chance = f"{source}-{target}", 100 / len(embeddings[target].vectors)
            results.scores.append(compute_proportion_score(task, subset, "error", ranks > 1, 100 - chance))
            results.scores.extend(
                compute_proportion_score(task, subset, f"top{k}", ranks <= k, min(100, k * chance))
                for k in CUTOFFS
            )
            results.items.extend({"task": task, "subset": subset, "rank": rank} for rank in ranks.tolist())
    return results
