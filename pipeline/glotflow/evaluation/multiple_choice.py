"""Multiple-choice evaluation of a causal language model, by the log-likelihood of each option."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from glotflow.data.labeled.items import Item
from glotflow.data.sampling.batching import batch_by_length
from glotflow.models.huggingface.continuations import ScoringRequest, compute_continuation_losses
from glotflow.models.huggingface.inputs import get_max_length
from glotflow.models.protocols import EvaluationResults
from glotflow.results.scores import compute_proportion_score

BATCH_TOKENS = 1_000


@torch.no_grad()
def compute_log_likelihoods(
    model: Any, tokenizer: Any, contexts: list[str], continuations: list[str]
) -> np.ndarray:
    """Return the log-likelihood under `model` of each of `continuations`, given its entry in `contexts`.

    As in lm-evaluation-harness, `tokenizer` encodes the concatenation, and the continuation consists of the
    tokens beyond the length of the encoded context.
    """
    encoded_contexts = tokenizer(contexts)["input_ids"]
    encoded_texts = tokenizer(list(map(str.__add__, contexts, continuations)))["input_ids"]
    max_length = get_max_length(model, tokenizer)
    requests = []
    for context_ids, text_ids in zip(encoded_contexts, encoded_texts, strict=True):
        continuation_ids = text_ids[len(context_ids) :]
        ids = (context_ids + continuation_ids)[-max_length - 1 :]
        requests.append(ScoringRequest(ids, min(len(continuation_ids), max_length)))
    log_likelihoods = np.zeros(len(requests))
    for batch in batch_by_length([len(request.ids) for request in requests], BATCH_TOKENS):
        losses = compute_continuation_losses(model, [requests[index] for index in batch]).cpu().numpy()
        lengths = [requests[index].continuation_length for index in batch]
        np.subtract.at(log_likelihoods, np.repeat(batch, lengths), losses)
    return log_likelihoods


def score_choices(
    model: Any, tokenizer: Any, task: str, language: str, items: Sequence[Item]
) -> EvaluationResults:
    """Return the accuracy of `model` and `tokenizer` on `items`, as the subset `language` of `task`.

    The texts of an item alternate between an option's context and its continuation.
    """
    texts = [text for item in items for text in item.texts]
    option_scores = compute_log_likelihoods(model, tokenizer, texts[::2], texts[1::2]).reshape(len(items), -1)
    is_correct = option_scores.argmax(axis=1) == [int(item.label) for item in items]
    item_results = [
        {"task": task, "subset": language, "correct": correct, "log-likelihoods": item_scores}
        for correct, item_scores in zip(is_correct.tolist(), option_scores.tolist(), strict=True)
    ]
    score = compute_proportion_score(
        task, language, "accuracy", is_correct, chance=100 / option_scores.shape[1]
    )
    return EvaluationResults([score], item_results)
