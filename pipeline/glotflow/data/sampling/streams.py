"""Fixed-length windows over concatenated token sequences."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from glotflow.data.tokenization.bpe import compute_sampling_probabilities
from glotflow.data.tokenization.store import MemoryMappedSequences, open_split
from glotflow.io.parquet import build_missing_split_error, iterate_chunks

_COUNT_CHUNK_SIZE = 1 << 24  # Bounds the memory that `np.bincount` uses.


class TokenStreamDataset:
    """One token stream per language: its concatenated sentences, each ending in a separator like `</s>`."""

    def __init__(self, corpora: Sequence[Path], split: str, languages: Collection[str]) -> None:
        self.stores: dict[str, list[MemoryMappedSequences]] = {}
        for corpus in corpora:
            for language, store in open_split(corpus, split).items():
                if language in languages:
                    self.stores.setdefault(language, []).append(store)
        if not self.stores:
            raise build_missing_split_error(corpora, split)
        self.languages = sorted(self.stores)

    def sample_windows(
        self, batch_size: int, length: int, alpha: float, rng: np.random.Generator
    ) -> tuple[str, list[np.ndarray]]:
        """Return a language, and `batch_size` windows of shape (`length`,) that start at random sentences.

        The language is sampled in proportion to its sentence count to the power `alpha`.
        """
        store_sizes = [np.array(list(map(len, self.stores[language]))) for language in self.languages]
        probabilities = compute_sampling_probabilities([int(sizes.sum()) for sizes in store_sizes], alpha)
        language_index = rng.choice(len(store_sizes), p=probabilities)
        language, sizes = self.languages[language_index], store_sizes[language_index]
        window_counts = rng.multinomial(batch_size, sizes / sizes.sum())
        windows = []
        for store, window_count in zip(self.stores[language], window_counts, strict=True):
            # A window starts at the separator that precedes its first sentence.
            starts = store.offsets[rng.integers(len(store), size=window_count)] - 1
            windows += list(store.values.take(starts[:, None] + np.arange(length), mode="wrap"))
        return language, windows

    def iterate_windows(
        self, language: str, batch_size: int, length: int, stride: int, max_tokens: int | None = None
    ) -> Iterator[list[np.ndarray]]:
        """Yield batches of `batch_size` windows of up to `length` tokens, which start `stride` apart.

        The windows make one pass over the stream of `language`, or over its first `max_tokens` tokens.
        """
        token_arrays = [store.values for store in self.stores[language]]
        separator = token_arrays[0][-1:]
        stream = np.concatenate([separator, *(tokens[:max_tokens] for tokens in token_arrays)])
        if max_tokens is not None:
            stream = stream[: max_tokens + 1]
        windows = (stream[start : start + length] for start in range(0, len(stream) - 1, stride))
        return iterate_chunks(windows, batch_size)

    def count_tokens(self, vocabulary_size: int) -> np.ndarray:
        """Return the frequency of each token ID over all languages, with shape (`vocabulary_size`,)."""
        counts = np.zeros(vocabulary_size, np.int64)
        for store in chain.from_iterable(self.stores.values()):
            for start in range(0, len(store.values), _COUNT_CHUNK_SIZE):
                counts += np.bincount(
                    store.values[start : start + _COUNT_CHUNK_SIZE], minlength=vocabulary_size
                )
        return counts
