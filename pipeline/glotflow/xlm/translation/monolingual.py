"""Monolingual training text for two languages, with no parallel sentences between them."""

from collections.abc import Iterable, Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np

from glotflow.data.deduplication import compute_sentence_key
from glotflow.data.length_alignment import MAX_QUERY_SENTENCES, contains_translation
from glotflow.data.tokenization.store import open_split, write_store
from glotflow.errors import GlotflowError
from glotflow.io.atomic import create_atomic_directory
from glotflow.io.parquet import list_text_columns, read_column, read_rows

_SPLITS = ("train", "valid")


def prepare_monolingual_text(
    corpora: list[Path], tokens: list[Path], output_directory: Path, languages: list[str]
) -> None:
    """Write a token store for each of the two `languages` to `output_directory`.

    `tokens` has the tokenized version of each of `corpora`. A parallel corpus contributes half of its rows
    to each language.
    """
    _reject_undeclared_bitext(corpora, languages)
    excluded_keys = {
        split: _compute_excluded_keys([corpus / split for corpus in corpora], languages) for split in _SPLITS
    }

    def iterate_sentences(split: str, language: str) -> Iterator[np.ndarray]:
        for corpus, token_directory in zip(corpora, tokens, strict=True):
            if (store := open_split(token_directory, split).get(language)) is not None:
                row_indices: Iterable[int] = range(len(store))
                if len(excluded_keys[split][language]):
                    keys = _compute_sentence_keys([corpus / split], language)
                    row_indices = np.flatnonzero(~np.isin(keys, excluded_keys[split][language]))
                yield from map(store.__getitem__, row_indices)

    with create_atomic_directory(output_directory) as temporary_directory:
        for split, language in product(_SPLITS, languages):
            if next(iterate_sentences(split, language), None) is not None:
                write_store(temporary_directory / split / language, iterate_sentences(split, language))
            elif split == "train":
                raise GlotflowError(
                    f"{output_directory.name}: no monolingual training sentences remain"
                    f" for language '{language}'"
                )


def _reject_undeclared_bitext(corpora: list[Path], languages: list[str]) -> None:
    """Raise an error if two monolingual `corpora` appear to be line-by-line translations."""
    corpus_languages = [set(list_text_columns(corpus / "train")) & set(languages) for corpus in corpora]
    corpora_by_language = [
        [corpus for corpus, codes in zip(corpora, corpus_languages, strict=True) if codes == {language}]
        for language in languages
    ]
    for first_corpus, second_corpus in product(*corpora_by_language):
        if _has_correlated_lengths(first_corpus, second_corpus, languages):
            raise GlotflowError(
                f"corpora '{first_corpus.name}' and '{second_corpus.name}' appear to be line-by-line"
                " translations; declare them as one aligned corpus, so that each language gets half"
                " of the lines"
            )


def _compute_excluded_keys(split_directories: list[Path], languages: list[str]) -> dict[str, np.ndarray]:
    """Return, per language, the sentence keys to exclude from all corpora: one per known parallel pair."""
    parallel_directories = [
        directory for directory in split_directories if set(list_text_columns(directory)) >= set(languages)
    ]
    first_keys, second_keys = (_compute_sentence_keys(parallel_directories, code) for code in languages)
    is_odd = first_keys % 2 == 1
    return dict(zip(languages, (first_keys[is_odd], second_keys[~is_odd]), strict=True))


def _compute_sentence_keys(split_directories: list[Path], language: str) -> np.ndarray:
    sentences = (text for directory in split_directories for text in read_column(directory, language))
    return np.fromiter(map(compute_sentence_key, sentences), np.int64)


def _has_correlated_lengths(first_corpus: Path, second_corpus: Path, languages: list[str]) -> bool:
    first_lines, second_lines = (
        dict(islice(read_rows(corpus / "train", ["line", language]), MAX_QUERY_SENTENCES))
        for corpus, language in zip((first_corpus, second_corpus), languages, strict=True)
    )
    line_numbers = sorted(first_lines.keys() & second_lines.keys())
    return contains_translation(
        [len(first_lines[line_number]) for line_number in line_numbers],
        [len(second_lines[line_number]) for line_number in line_numbers],
    )
