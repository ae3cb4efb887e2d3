"""Validation metrics, reduced over all data-parallel processes."""

from collections.abc import Iterable

import numpy as np
import torch

from glotflow.nn.loss import LossFunction
from glotflow.training import distributed


def compute_mean_loss(loss_functions: Iterable[LossFunction]) -> float:
    """Return the loss per item over all `loss_functions`, of which each process calls only its shard."""
    losses = [compute_loss() for compute_loss in distributed.get_shard(loss_functions)]
    total = torch.stack([loss.total for loss in losses]).sum().item() if losses else 0.0
    total, size = distributed.all_reduce_sum(total, sum(loss.size for loss in losses))
    return total / max(size, 1)


def compute_error_rate(correct_masks: Iterable[np.ndarray]) -> float:
    """Return the percentage of false values in the boolean `correct_masks` of all processes."""
    is_correct = np.concatenate([np.zeros(0, bool), *correct_masks])
    error_count, prediction_count = distributed.all_reduce_sum(int(np.sum(~is_correct)), len(is_correct))
    return 100 * (error_count / prediction_count)
