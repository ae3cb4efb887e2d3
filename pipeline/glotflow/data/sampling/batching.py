"""Batch samplers that depend only on a seed and a batch index, so a resumed run needs no loader state."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from glotflow.settings.base import TrainingConfig


def batch_by_length(lengths: Any, max_tokens: int, max_sentences: int = 1 << 30) -> list[np.ndarray]:
    """Return batches of indices into `lengths`, sorted by length, shortest first.

    A batch has at most `max_sentences` sentences and `max_tokens` tokens, including padding. A longer
    sentence forms a batch by itself.
    """
    lengths = np.asarray(lengths)
    order = np.argsort(lengths, kind="stable")
    boundaries = _compute_batch_boundaries(lengths[order], max_tokens, max_sentences)
    return [order[start:end] for start, end in pairwise(boundaries)]


def _compute_batch_boundaries(sorted_lengths: np.ndarray, max_tokens: int, max_sentences: int) -> list[int]:
    boundaries = [0]
    while (start := boundaries[-1]) < len(sorted_lengths):
        window = sorted_lengths[start : start + min(max_sentences, max_tokens)]
        padded_sizes = window * np.arange(1, len(window) + 1)
        batch_size = int(np.searchsorted(padded_sizes, max_tokens, side="right"))
        boundaries.append(start + max(1, batch_size))
    return boundaries


class LengthBucketBatchSampler:
    """An infinite sequence of index batches, bucketed by `lengths`. Each epoch uses every sentence once."""

    def __init__(self, lengths: Any, settings: TrainingConfig, seed: int) -> None:
        self._lengths = np.asarray(lengths)
        self._seed = seed
        self._boundaries = _compute_batch_boundaries(
            np.sort(self._lengths), settings.batch_tokens, settings.batch_sentences
        )
        self._epoch = -1

    def __len__(self) -> int:
        return len(self._boundaries) - 1

    def __getitem__(self, batch_index: int) -> np.ndarray:
        epoch, position = divmod(batch_index, len(self))
        if epoch != self._epoch:
            rng = np.random.default_rng([self._seed, epoch])
            shuffled = rng.permutation(len(self._lengths))
            self._order = shuffled[np.argsort(self._lengths[shuffled], kind="stable")]
            self._batch_order = rng.permutation(len(self))
            self._epoch = epoch
        bucket = self._batch_order[position]
        return self._order[self._boundaries[bucket] : self._boundaries[bucket + 1]]


class ShuffledBatchSampler:
    """An infinite sequence of uniformly shuffled batches, in which each epoch uses every example once.

    An epoch has as many batches as in `LengthBucketBatchSampler`, so `settings.batch_tokens` bounds their
    mean size.
    """

    def __init__(self, lengths: Any, settings: TrainingConfig, seed: int) -> None:
        self._lengths = np.asarray(lengths)
        self._seed = seed
        self._max_tokens = settings.batch_tokens
        self._batch_count = len(LengthBucketBatchSampler(lengths, settings, seed))
        self._epoch = -1

    def __len__(self) -> int:
        return self._batch_count

    def __getitem__(self, batch_index: int) -> np.ndarray:
        epoch, position = divmod(batch_index, len(self))
        if epoch != self._epoch:
            order = np.random.default_rng([self._seed, epoch]).permutation(len(self._lengths))
            self._batches = np.array_split(order, len(self))
            self._epoch = epoch
        return self._batches[position]

    def get_micro_batches(self, batch_index: int, max_tokens: int = 1 << 30) -> list[np.ndarray]:
        """Split batch `batch_index` by length, within both `max_tokens` and `batch_tokens` padded tokens."""
        batch = self[batch_index]
        micro_batches = batch_by_length(self._lengths[batch], min(max_tokens, self._max_tokens))
        return [batch[indices] for indices in micro_batches]


class SourceSampler:
    """An assignment of each of `batch_count` batches to a data source, sampled with `probabilities`."""

    def __init__(self, probabilities: np.ndarray, batch_count: int, seed: int) -> None:
        self._sources = np.random.default_rng(seed).choice(len(probabilities), batch_count, p=probabilities)
        self._source_batch_indices = np.empty(batch_count, int)
        for source in range(len(probabilities)):
            is_selected = self._sources == source
            self._source_batch_indices[is_selected] = np.arange(is_selected.sum())

    def __getitem__(self, batch_index: int) -> tuple[int, int]:
        """Return the source index of batch `batch_index`, and that batch's index within the source."""
        return int(self._sources[batch_index]), int(self._source_batch_indices[batch_index])


def pad_sequences(sequences: Sequence[Any], padding_value: int) -> np.ndarray:
    """Return `sequences` right-padded with `padding_value`, as int64 with shape (batch, max length)."""
    padded = np.full((len(sequences), max(map(len, sequences))), padding_value, np.int64)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded
