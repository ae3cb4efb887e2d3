"""The gradient of one update: gradient accumulation, mixed precision and data parallelism."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from glotflow.nn.devices import get_module_device
from glotflow.nn.loss import Loss, PreparedBatch
from glotflow.nn.precision import enable_mixed_precision, get_training_dtype, retry_on_overflow


class _LossIdentity(nn.Module):
    """Owns the parameters for DistributedDataParallel, whatever method of the model computed the loss."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.weights = nn.ParameterList(model.parameters())

    def forward(self, loss: Tensor) -> Tensor:
        return loss


class GradientAccumulator:
    """Sums gradients over a process's batches, and averages them over the processes.

    In float16, a summed loss already scales the gradients by the batch size, so they do not underflow.
    An update that overflows is recomputed in float32, so none is skipped and there is no scaler state.
    """

    def __init__(self, model: nn.Module, seed: int) -> None:
        self._model, self._seed, self._device = model, seed, get_module_device(model)
        self._dtype = get_training_dtype(self._device)
        self._data_parallel = None
        if torch.distributed.is_initialized():
            self._data_parallel = DistributedDataParallel(
                _LossIdentity(model),
                init_sync=False,  # Every process has initialized the model from the same seed.
                find_unused_parameters=True,
                gradient_as_bucket_view=True,
            )

    def accumulate_gradients(self, batches: Sequence[tuple[int, PreparedBatch]]) -> Loss:
        """Compute the gradients of `batches`, which are (batch index, batch) pairs, and return their loss.

        Its `total` covers all processes. Its `size` and `token_count` cover only this process.
        """
        return retry_on_overflow(
            lambda dtype: self._compute_gradients(batches, dtype), self._dtype, self._check_gradients
        )

    def _compute_gradients(self, batches: Sequence[tuple[int, PreparedBatch]], dtype: torch.dtype) -> Loss:
        total = torch.zeros((), dtype=torch.float64, device=self._device)
        size = token_count = 0
        for batch_index, batch in batches:
            # With a seed for each batch, no RNG state needs saving and results do not depend on the rank.
            batch_seed = np.random.SeedSequence([self._seed, batch_index + 1]).generate_state(1)[0]
            torch.manual_seed(int(batch_seed))
            micro_batches = batch if isinstance(batch, list) else [batch]
            for micro_batch_index, compute_loss in enumerate(micro_batches):
                with enable_mixed_precision(self._device, dtype):
                    loss = compute_loss()
                is_last = batch_index == batches[-1][0] and micro_batch_index == len(micro_batches) - 1
                self._run_backward(loss.total, is_last)
                total += loss.total.detach()
                size += loss.size
                token_count += loss.reported_size
        if self._data_parallel:
            torch.distributed.all_reduce(total)
        return Loss(total, size, token_count)

    def _run_backward(self, loss: Tensor, is_last: bool) -> None:
        """Backpropagate `loss`. If `is_last`, all-reduce the gradients by bucket during the backward pass."""
        if not self._data_parallel:
            return loss.backward()
        with nullcontext() if is_last else self._data_parallel.no_sync():
            self._data_parallel(loss).backward()

    def _check_gradients(self, loss: Loss) -> bool:
        """Return whether the loss and gradients are finite, and discard the gradients if they are not."""
        gradients = [weight.grad for weight in self._model.parameters() if weight.grad is not None]
        is_finite = bool((loss.total + nn.utils.get_total_norm(gradients)).isfinite())
        if not is_finite:
            self._model.zero_grad()
        return is_finite
