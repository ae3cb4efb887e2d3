"""An output projection fused with cross-entropy, which never materializes all the logits."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from glotflow.nn.matmul import compute_matmul, compute_transposed_matmul, should_use_onednn
from glotflow.nn.precision import get_compute_dtype

_MIN_TRANSPOSED_ROWS = 128


def _iterate_logit_chunks(states: Tensor, weight: Tensor, bias: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Yield each slice of rows of `states` with its logits, in float32 or wider."""
    chunk_size = 128 * max(3, (1 << (20 if weight.is_cuda else 14)) // len(weight))
    for start in range(0, max(len(states), 1), chunk_size):
        chunk = states[start : start + chunk_size].to(weight.dtype)
        logits = compute_matmul(chunk, weight.T, bias.to(weight.dtype))
        yield slice(start, start + chunk_size), logits.to(torch.promote_types(logits.dtype, torch.float32))


@torch.no_grad()
def compute_target_log_probabilities(states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """Return the log-probabilities (n,) of `targets` (n,) under softmax(`states` · `weight`ᵀ + `bias`).

    `states` is (n, hidden_size), `weight` is (vocabulary_size, hidden_size) and `bias` is (vocabulary_size,).
    """
    chunks = []
    for rows, logits in _iterate_logit_chunks(states, weight.to(get_compute_dtype(weight)), bias):
        log_probabilities = torch.log_softmax(logits, 1, out=logits)
        chunks.append(log_probabilities.gather(1, targets[rows, None])[:, 0])
    return torch.cat(chunks)


def compute_linear_cross_entropy(states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """Return the summed cross-entropy of `targets`, differentiable in `states`, `weight` and `bias`.

    The shapes are those of `compute_target_log_probabilities`.
    """
    if not torch.is_grad_enabled():
        return -compute_target_log_probabilities(states, weight, bias, targets).sum()
    return _LinearCrossEntropy.apply(states, weight, bias, targets)


class _LinearCrossEntropy(torch.autograd.Function):
    """Computes the gradients of each chunk in the forward pass, while its logits are in memory."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        d_states, d_weight, d_bias = torch.empty_like(states), weight, torch.zeros_like(bias)
        total = weight.new_zeros(())
        dtype = get_compute_dtype(weight)
        states, weight = states.to(dtype), weight.to(dtype)
        # Computing the weight gradient as its transpose is faster in oneDNN, and slower in MKL.
        should_transpose = len(states) >= _MIN_TRANSPOSED_ROWS and should_use_onednn(states, weight.T)
        for rows, logits in _iterate_logit_chunks(states, weight, bias):
            target_ids = targets[rows, None]
            probabilities = torch.softmax(logits, 1, out=logits)
            target_probabilities = probabilities.gather(1, target_ids)
            # The clamp, at 87 nats per token, affects only the reported value and not the gradient.
            total -= target_probabilities.clamp(min=torch.finfo(logits.dtype).tiny).log().sum()
            d_logits = probabilities.scatter_(1, target_ids, target_probabilities - 1)
            d_bias += d_logits.sum(0)
            d_logits = d_logits.to(dtype)
            d_states[rows] = compute_matmul(d_logits, weight)
            if should_transpose:
                d_weight_chunk = compute_transposed_matmul(states[rows], d_logits).T
            else:
                d_weight_chunk = d_logits.T @ states[rows]
            d_weight = d_weight.add_(d_weight_chunk) if rows.start else d_weight_chunk.to(d_weight.dtype)
        ctx.gradients = d_states, d_weight, d_bias
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_total: Tensor) -> tuple[Tensor | None, ...]:
        gradients = ctx.gradients
        del ctx.gradients  # Autograd copies a gradient that has another reference.
        return *(gradient.mul_(d_total) for gradient in gradients), None
