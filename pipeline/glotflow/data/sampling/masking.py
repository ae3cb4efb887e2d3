"""Token masking for masked language modeling."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from glotflow.data.sampling.batching import pad_sequences

EVALUATION_MASK_PROBABILITY = 0.15


class MaskedBatch(NamedTuple):
    """Corrupted token IDs, with the positions to predict and their original IDs."""

    ids: np.ndarray  # (batch, length)
    positions: np.ndarray  # (selected,), indices into the flattened batch
    targets: np.ndarray  # (selected,)


def mask_tokens(
    ids: np.ndarray,
    special_ids: Collection[int],
    mask_id: int,
    vocabulary_size: int,
    rng: np.random.Generator,
    mask_probability: float = EVALUATION_MASK_PROBABILITY,
    weights: np.ndarray | None = None,
) -> MaskedBatch:
    """Select the fraction `mask_probability` of the `ids` (batch, length) that are not in `special_ids`.

    Of these, 80% become `mask_id`, 10% become a random token and 10% are unchanged. They are sampled across
    the batch without replacement, in proportion to `weights` (vocabulary_size,) if given.
    """
    candidates = np.flatnonzero(~np.isin(ids, list(special_ids)))
    candidate_weights = 1 if weights is None else weights[ids.ravel()[candidates]]
    # Weighted sampling without replacement: take the smallest Exp(1) / weight keys (Efraimidis-Spirakis).
    sampling_keys = rng.exponential(size=len(candidates)) / candidate_weights
    selected_count = int(np.ceil(mask_probability * len(candidates)))
    positions = np.sort(candidates[np.argsort(sampling_keys)[:selected_count]])
    targets = ids.ravel()[positions]
    random_ids = rng.integers(vocabulary_size, size=len(positions))
    # Never insert a special token: padding would end the sentence.
    random_ids = np.where(np.isin(random_ids, list(special_ids)), targets, random_ids)
    replacement_draws = rng.random(len(positions))
    corrupted_ids = ids.copy()
    corrupted_ids.ravel()[positions] = np.select(
        [replacement_draws < 0.8, replacement_draws < 0.9], [mask_id, random_ids], targets
    )
    return MaskedBatch(corrupted_ids, positions, targets)


def mask_sequences(
    sequences: Sequence[Any],
    tokenizer: Any,
    rng: np.random.Generator,
    mask_probability: float = EVALUATION_MASK_PROBABILITY,
) -> tuple[list[np.ndarray], MaskedBatch]:
    """Apply `mask_tokens` to variable-length `sequences` of IDs from the Hugging Face `tokenizer`.

    Return the corrupted sequences without padding, and their padded batch.
    """
    ids = pad_sequences(sequences, tokenizer.pad_token_id)
    batch = mask_tokens(
        ids, tokenizer.all_special_ids, tokenizer.mask_token_id, len(tokenizer), rng, mask_probability
    )
    return [row[: len(sequence)] for row, sequence in zip(batch.ids, sequences, strict=True)], batch
