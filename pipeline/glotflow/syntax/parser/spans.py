"""A faster computation of the span scores of benepar's network.

A span's representation is the difference of two fenceposts, and the label scorer starts with a linear layer,
so that layer is applied per fencepost instead of per span. Spans that end before they start are omitted.
"""

from collections.abc import Sequence
from typing import Any

import torch
from benepar.parse_chart import ChartParser
from torch import Tensor


def get_span_index(first: int, last: int) -> int:
    """Return the index of the span from word `first` to word `last`, ordering by `last` and then `first`."""
    return last * (last + 1) // 2 + first


def collate_inputs(network: ChartParser, inputs: Sequence[dict[str, Any]]) -> dict[str, Tensor]:
    """Pad the encoded sentences `inputs` into one batch on the device of `network`."""
    batch = network.pad_encoded(inputs)
    return {name: value.to(network.device, non_blocking=True) for name, value in batch.items()}


def score_spans(network: ChartParser, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor | None]:
    """Return the scores of `batch` for spans, (sentences, spans, labels), and tags, (sentences, words, tags).

    The empty label 0 is omitted. The tag scores are None if `network` predicts no tags.
    """
    states = _compute_word_states(network, dict(batch))
    forward_states, backward_states = states.chunk(2, -1)
    first_layer = network.f_label[0]
    fenceposts = first_layer(torch.cat([forward_states[:, :-1], backward_states[:, 1:]], -1)).float()
    starts, ends = fenceposts[:, :-1] - first_layer.bias, fenceposts[:, 1:]
    last_words, first_words = torch.tril_indices(ends.shape[1], ends.shape[1], device=ends.device)
    span_features = ends.index_select(1, last_words).sub_(starts.index_select(1, first_words))
    return network.f_label[1:](span_features), network.f_tag and network.f_tag(states[:, 1:-1])


def convert_to_chart(values: Tensor) -> Tensor:
    """Return `values`, (sentences, spans), as a zero-filled chart, (sentences, first word, last word)."""
    length = int((2 * values.shape[1]) ** 0.5)
    last_words, first_words = torch.tril_indices(length, length, device=values.device)
    chart = values.new_zeros(len(values), length, length)
    chart[:, first_words, last_words] = values
    return chart


def _compute_word_states(network: ChartParser, batch: dict[str, Tensor]) -> Tensor:
    """Return the encoder states, (sentences, words + 2, size), including the start and stop tokens."""
    word_mask = batch.pop("valid_token_mask")
    if network.char_encoder is not None:
        with torch.autocast(word_mask.device.type, enabled=False):  # cuDNN may choose float16, and overflow.
            states = network.char_encoder(batch["char_ids"], word_mask)
    else:
        subword_indices = batch.pop("words_from_tokens").clamp(min=0)
        subword_states = network.pretrained_model(**batch).last_hidden_state
        states = subword_states.take_along_dim(subword_indices[..., None], 1)
        states = network.project_pretrained(states * word_mask[..., None])
    if network.encoder is None:
        return states
    states = network.encoder(network.add_timing(network.morpho_emb_dropout(states)), word_mask)
    # Even features form the forward half, and odd features the backward half.
    return states.unflatten(-1, (-1, 2)).mT.flatten(-2)
