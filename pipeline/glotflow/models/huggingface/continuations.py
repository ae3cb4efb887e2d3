"""Token losses of continuations under a causal language model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from torch.nn import functional

from glotflow.data.sampling.batching import pad_sequences
from glotflow.models.huggingface.inputs import compute_logits_at
from glotflow.nn.devices import copy_to_device


class ScoringRequest(NamedTuple):
    """Token IDs, of which the last `continuation_length` are scored."""

    ids: list[int]
    continuation_length: int


def compute_continuation_losses(model: Any, requests: Sequence[ScoringRequest]) -> Tensor:
    """Return the loss in nats under `model` of each continuation token of `requests`, as a flat tensor."""
    # Right padding needs no attention mask, because causal attention ignores later positions.
    ids = pad_sequences([request.ids for request in requests], 0)
    ends = np.array([len(request.ids) - 1 for request in requests])[:, None]
    positions = np.arange(ids.shape[1] - 1)
    starts = ends - [[request.continuation_length] for request in requests]
    target_indices = np.flatnonzero((positions < ends) & (positions >= starts))
    inputs = {"input_ids": copy_to_device(ids[:, :-1], model.device), "use_cache": False}
    logits = compute_logits_at(model, inputs, copy_to_device(target_indices, model.device))
    targets = copy_to_device(ids[:, 1:].ravel()[target_indices], model.device)
    return functional.cross_entropy(logits.float(), targets, reduction="none")
