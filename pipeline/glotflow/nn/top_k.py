"""Top-k selection in long rows. It starts from group maxima: `amax` is many times faster than `topk`."""

import torch
from torch import Tensor

_GROUP_SIZE = 32
_MIN_GPU_SCORES = 1 << 24  # With fewer, the extra kernel launches cost more than they save.


def select_top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Return `scores.topk(k)` for `scores` of shape (rows, columns).

    The top `k` entries of a row lie in the `k` column groups with the largest maxima, or in no group.
    """
    group_count = scores.shape[1] // _GROUP_SIZE
    if group_count < 4 * k or (scores.is_cuda and scores.numel() < _MIN_GPU_SCORES):
        return scores.topk(k)
    _, maxima = _group_columns(scores)
    best_groups = maxima.argmax(1, keepdim=True) if k == 1 else maxima.topk(k, sorted=False).indices
    indices, grouped_width = torch.arange(scores.shape[1], device=scores.device), group_count * _GROUP_SIZE
    group_columns = best_groups[:, None] + indices[:grouped_width:group_count, None]  # (rows, group_size, k)
    columns = torch.cat([group_columns.flatten(1), indices[grouped_width:].expand(len(scores), -1)], 1)
    values, top_indices = scores.gather(1, columns).topk(k)
    return values, columns.gather(1, top_indices)


def select_top_k_candidates(scores: Tensor, k: int, thresholds: Tensor) -> tuple[Tensor, Tensor]:
    """Return unsorted (values, column indices) that include every top-`k` entry above its row's threshold.

    `scores` is (rows, columns) and `thresholds` is (rows,). Padding values are below the row's threshold.
    With high thresholds, this costs little more than a maximum.
    """
    if not scores.is_cpu or scores.shape[1] % _GROUP_SIZE:
        return select_top_k(scores, min(k, scores.shape[1]))
    grouped_scores, maxima = _group_columns(scores)
    rows, groups = (maxima > thresholds[:, None]).nonzero().T
    if len(rows) > 2 * k * len(scores):
        return select_top_k(scores, min(k, scores.shape[1]))
    group_scores = grouped_scores[rows, :, groups]  # (selected groups, group_size)
    group_indices, member_indices = (group_scores > thresholds[rows, None]).nonzero().T
    rows = rows[group_indices]
    counts = rows.bincount(minlength=len(scores))
    output_indices = torch.arange(len(rows)) - (counts.cumsum(0) - counts)[rows]
    values = (thresholds - 1)[:, None].repeat(1, int(counts.max()))
    columns = torch.zeros_like(values, dtype=torch.long)
    values[rows, output_indices] = group_scores[group_indices, member_indices]
    columns[rows, output_indices] = member_indices * maxima.shape[1] + groups[group_indices]
    return values, columns


def _group_columns(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Return `scores` as (rows, group_size, groups), without the remaining columns, and the group maxima."""
    grouped = scores[:, : scores.shape[1] // _GROUP_SIZE * _GROUP_SIZE].unflatten(1, (_GROUP_SIZE, -1))
    # `amax` is fast only if its output has the memory layout of its input.
    return grouped, grouped.amax(1) if scores.stride(1) == 1 else grouped.permute(1, 2, 0).amax(0).T
