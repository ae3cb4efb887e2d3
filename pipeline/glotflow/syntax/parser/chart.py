"""Dynamic programs over span scores: CKY decoding and the inside algorithm."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from glotflow.syntax.parser.spans import convert_to_chart


def decode_best_spans(
    scores: Tensor, lengths: np.ndarray, force_root_constituent: bool
) -> list[list[tuple[int, int, int]]]:
    """Return the (label, start, end) spans of each sentence's highest-scoring tree, in preorder.

    `scores` is (sentences, spans, labels), and `lengths` is (sentences,). Returned labels start at 1, since
    0 is the empty label, which scores 0. With `force_root_constituent`, the root is never empty.
    """
    best_scores, best_labels = (convert_to_chart(tensor).cpu().numpy() for tensor in scores.float().max(-1))
    is_constituent = best_scores > 0
    if force_root_constituent:
        is_constituent[np.arange(len(lengths)), 0, lengths - 1] = True
    split_offsets = _find_best_splits(np.where(is_constituent, best_scores, 0))

    trees = []
    for row, length in enumerate(lengths):
        spans, stack = [], [(0, int(length) - 1)]
        while stack:
            first, last = stack.pop()
            if is_constituent[row, first, last]:
                spans.append((int(best_labels[row, first, last]) + 1, first, last + 1))
            if first < last:
                middle = first + int(split_offsets[row, first, last - first])
                stack += [(middle + 1, last), (first, middle)]
        trees.append(spans)
    return trees


def _find_best_splits(span_scores: np.ndarray) -> np.ndarray:
    """Run CKY on `span_scores`, (sentences, first word, last word), and return its backpointers.

    The entry [sentence, first word, width - 1] is the width of the span's best left child, minus 1.
    """
    length = span_scores.shape[1]
    scores_by_start = np.zeros(span_scores.shape, np.float32)  # [sentence, first word, width - 1]
    scores_by_end = np.zeros_like(scores_by_start)  # [sentence, last word, length - width]
    split_offsets = np.zeros(span_scores.shape, int)
    for offset in range(length):  # From a span's first word to its last.
        span_count = length - offset
        subtree_scores = np.diagonal(span_scores, offset, 1, 2)
        if offset:
            split_scores = scores_by_start[:, :span_count, :offset] + scores_by_end[:, offset:, span_count:]
            split_offsets[:, :span_count, offset] = split_scores.argmax(-1)
            subtree_scores = subtree_scores + split_scores.max(-1)
        scores_by_start[:, :span_count, offset] = scores_by_end[:, offset:, span_count - 1] = subtree_scores
    return split_offsets


def compute_log_partition(scores: Tensor, lengths: Tensor) -> Tensor:
    """Return the log partition function over all trees with a labeled root, (sentences,).

    `scores` is (sentences, spans, labels), and `lengths` is (sentences,). A sequence of children is always
    split into its first child and the rest, so each tree is counted once.
    """
    label_scores = convert_to_chart(scores.float().logsumexp(-1))
    root_scores = [label_scores[:, 0, 0]]
    # For each span of the current width, the inside scores of its prefixes as a single child, and of its
    # suffixes as a sequence of children.
    prefix_scores = suffix_scores = functional.softplus(label_scores.diagonal(0, 1, 2))[..., None]
    for offset in range(1, label_scores.shape[1]):
        sequence_scores = (prefix_scores[:, :-1] + suffix_scores[:, 1:]).logsumexp(
            -1
        )  # Two or more children.
        constituent_scores = sequence_scores + label_scores.diagonal(offset, 1, 2)
        prefix_scores = torch.cat([prefix_scores[:, :-1], constituent_scores[..., None]], -1)
        total_scores = torch.logaddexp(constituent_scores, sequence_scores)
        suffix_scores = torch.cat([total_scores[..., None], suffix_scores[:, 1:]], -1)
        root_scores.append(constituent_scores[:, 0])
    return torch.stack(root_scores, 1).gather(1, lengths[:, None] - 1)[:, 0]
