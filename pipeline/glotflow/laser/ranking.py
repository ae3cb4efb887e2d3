"""The translation ranking loss, with an additive margin and in-batch negatives (Yang et al. 2019)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glotflow.data.sampling.pairs import SentencePairs
from glotflow.nn.devices import copy_to_device
from glotflow.nn.loss import Loss
from glotflow.settings.laser import RankingTrainingConfig


def compute_ranking_loss(embeddings: Tensor, pairs: SentencePairs, settings: RankingTrainingConfig) -> Loss:
    """Return the cross-entropy of retrieving each sentence's translation among `pairs`, in both directions.

    `embeddings` is (2 · pairs, size): the sources, followed by the targets.
    """
    pair_count, device = len(pairs.sources), embeddings.device
    with torch.autocast(device.type, enabled=False):
        sources, targets = functional.normalize(embeddings.float()).chunk(2)
        margins = settings.margin * torch.eye(pair_count, device=device)
        logits = settings.scale * (sources @ targets.T - margins)
        # A pair that has a sentence in common with the positive pair is not a valid negative.
        duplicate_mask = _build_equality_mask(pairs.sources) | _build_equality_mask(pairs.targets)
        false_negative_mask = duplicate_mask & ~np.eye(pair_count, dtype=bool)
        logits = logits.masked_fill(copy_to_device(false_negative_mask, device), -torch.inf)
        return Loss(-(logits.log_softmax(0).trace() + logits.log_softmax(1).trace()), 2 * pair_count)


def _build_equality_mask(sentences: Sequence[np.ndarray]) -> np.ndarray:
    """Return a boolean matrix whose entry (i, j) says whether `sentences` i and j are equal."""
    first_indices: dict[bytes, int] = {}
    sentence_ids = np.array(
        [first_indices.setdefault(sentence.tobytes(), index) for index, sentence in enumerate(sentences)]
    )
    return sentence_ids[:, None] == sentence_ids
