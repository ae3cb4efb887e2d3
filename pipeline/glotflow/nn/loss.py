"""Losses as sums and counts, and the functions that compute them for prepared batches."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor


class Loss(NamedTuple):
    """A summed loss and its number of terms, so that unequal batch sizes cannot bias a mean."""

    total: Tensor
    size: int
    token_count: int | None = None  # The number of predicted tokens, where `size` counts sentences.

    @property
    def reported_size(self) -> int:
        """The divisor of `total` in logs. The optimizer always divides by `size`."""
        return self.size if self.token_count is None else self.token_count


# Runs the model on a batch whose host-side preparation is complete.
LossFunction = Callable[[], Loss]
# A list holds micro-batches, which are backpropagated one at a time to save memory.
PreparedBatch = LossFunction | list[LossFunction]
