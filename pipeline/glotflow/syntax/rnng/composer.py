"""The composition function: a BiLSTM over a constituent's nonterminal and children gives its vector.

Training composes one height after another into a single buffer. The custom backward pass never copies that
buffer, and computes each weight's gradient with one matrix multiplication for all heights.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from glotflow.nn.dropout import Dropout
from glotflow.nn.fused_tree_lstm import FusedTreeLstmComputation
from glotflow.nn.matmul import compute_matmul, compute_transposed_matmul
from glotflow.nn.precision import apply_in_compute_dtype
from glotflow.nn.tree_lstm import (
    Forest,
    TreeLstm,
    TreeLstmComputation,
    compute_weight_gradients,
    run_forward_pass,
)
from glotflow.syntax.rnng.schedule import Composition


class LabelStates(NamedTuple):
    """The BiLSTM's step over each nonterminal, which is the first input in both directions."""

    computation: TreeLstmComputation
    projection: Tensor  # (2, nonterminals, 4 · size), the recurrent term of the next step's gates.


class _Activations(NamedTuple):
    """The result of one composition, and the intermediate values that its gradient needs."""

    outputs: Tensor  # (constituents, size)
    inputs: Tensor  # (2, cells, size)
    computation: TreeLstmComputation | FusedTreeLstmComputation
    final_states: Tensor  # (constituents, 2 · size), after dropout.


class Composer(nn.Module):
    """A BiLSTM whose two final states are merged into a constituent vector of `size`."""

    def __init__(self, size: int, dropout: float) -> None:
        super().__init__()
        self.lstm = TreeLstm(size, 2)
        self.merge = nn.Linear(2 * size, size)
        self.dropout = Dropout(dropout)

    def forward(self, leaves: Tensor, labels: Tensor, compositions: list[Composition]) -> Tensor:
        """Return `leaves` followed by the vectors of all `compositions`, (leaves + constituents, size).

        `labels` is (nonterminals, size). Each composition may read any row that precedes its results.
        """
        if not compositions:
            return leaves
        constituent_count = sum(len(composition.last_cell_indices) for composition in compositions)
        dropout_mask = self.dropout(leaves.new_ones(constituent_count, 2 * leaves.shape[1]))
        return apply_in_compute_dtype(
            _CompositionFunction, leaves, labels, dropout_mask, compositions, *self.parameters()
        )

    def compute_label_states(self, labels: Tensor) -> LabelStates:
        """Return the BiLSTM's states after reading each of `labels`, (nonterminals, size)."""
        return _compute_label_states(labels, *self.lstm.parameters())

    def compose_constituents(
        self, vectors: Tensor, label_states: LabelStates, composition: Composition
    ) -> Tensor:
        """Return the result of one `composition` of `vectors`, (constituents, size), for inference only."""
        return _run_composition(vectors, label_states, composition, None, *self.parameters()).outputs


def _compute_label_states(
    labels: Tensor, input_weight: Tensor, recurrent_weight: Tensor, bias: Tensor
) -> LabelStates:
    gates = compute_matmul(labels.expand(2, -1, -1), input_weight, bias)
    computation = TreeLstmComputation(gates, recurrent_weight, Forest([len(labels)], [len(labels)], None))
    return LabelStates(computation, compute_matmul(computation.hidden, recurrent_weight))


def _run_composition(
    vectors: Tensor,
    label_states: LabelStates,
    composition: Composition,
    dropout_mask: Tensor | None,
    *weights: Tensor,
) -> _Activations:
    input_weight, recurrent_weight, bias, merge_weight, merge_bias = weights
    label_indices, input_indices, chains, last_cell_indices = composition
    inputs = vectors.index_select(0, input_indices).unflatten(0, (2, -1))
    gates = compute_matmul(inputs, input_weight, bias)
    gates[:, : len(label_indices)] += label_states.projection.index_select(1, label_indices)
    initial_cell = label_states.computation.cell.index_select(1, label_indices)
    computation = run_forward_pass(gates, recurrent_weight, chains, initial_cell)
    final_states = torch.cat([hidden.index_select(0, last_cell_indices) for hidden in computation.hidden], 1)
    if dropout_mask is not None:
        final_states *= dropout_mask
    outputs = compute_matmul(final_states, merge_weight.T, merge_bias).relu_()
    return _Activations(outputs, inputs, computation, final_states)


class _CompositionFunction(torch.autograd.Function):
    """The compositions of all heights as a single autograd node."""

    @staticmethod
    def forward(
        ctx: Any,
        leaves: Tensor,
        labels: Tensor,
        dropout_mask: Tensor,
        compositions: list[Composition],
        *weights: Tensor,
    ) -> Tensor:
        vectors = torch.cat([leaves, leaves.new_empty(len(dropout_mask), leaves.shape[1])])
        ctx.constituent_counts = [len(composition.last_cell_indices) for composition in compositions]
        ctx.label_states = _compute_label_states(labels, *weights[:3])
        ctx.levels = []  # One entry per height.
        output_slices = vectors[len(leaves) :].split(ctx.constituent_counts)
        masks = dropout_mask.split(ctx.constituent_counts)
        for composition, output_slice, mask in zip(compositions, output_slices, masks, strict=True):
            activations = _run_composition(vectors, ctx.label_states, composition, mask, *weights)
            output_slice.copy_(activations.outputs)
            ctx.levels.append((composition, mask, activations))
        ctx.save_for_backward(labels, *weights)
        return vectors

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor | None, ...]:
        labels, input_weight, _, _, merge_weight, _ = ctx.saved_tensors
        levels, (label_computation, label_projection) = ctx.levels, ctx.label_states
        del ctx.levels, ctx.label_states
        grad_projection = torch.zeros_like(label_projection)
        grad_cell = torch.zeros_like(label_computation.cell)
        grad_vectors = grad_output.clone(memory_format=torch.contiguous_format)
        grad_leaves, grad_constituents = grad_vectors.tensor_split([-sum(ctx.constituent_counts)])

        level_grads = grad_constituents.split(ctx.constituent_counts)
        for (composition, mask, activations), grad_level in zip(levels[::-1], level_grads[::-1], strict=True):
            label_indices, input_indices, _, last_cell_indices = composition
            computation = activations.computation
            grad_level.mul_(activations.outputs > 0)  # Through the ReLU.
            grad_final_states = compute_matmul(grad_level, merge_weight).mul_(mask)
            grad_hidden = torch.zeros_like(computation.hidden)
            grad_hidden[:, last_cell_indices] = grad_final_states.unflatten(1, (2, -1)).transpose(0, 1)
            grad_cell.index_add_(1, label_indices, computation.backward(grad_hidden))
            grad_gates = computation.gates  # `backward` overwrites the gates with their gradients.
            grad_projection.index_add_(1, label_indices, grad_gates[:, : len(grad_level)])
            grad_vectors.index_add_(
                0, input_indices, compute_matmul(grad_gates, input_weight.mT).flatten(0, 1)
            )
        label_computation.backward(torch.zeros_like(grad_cell), (grad_projection, grad_cell, None))

        _, inputs, computations, final_states = zip(*(activations for *_, activations in levels), strict=True)
        merge_grads = (
            compute_transposed_matmul(grad_constituents, torch.cat(final_states)),
            grad_constituents.sum(0),
        )
        lstm_grads = compute_weight_gradients(
            [labels.expand(2, -1, -1), *inputs], [label_computation, *computations]
        )
        grad_labels = compute_matmul(label_computation.gates, input_weight.mT).sum(0)
        return grad_leaves, grad_labels, None, None, *lstm_grads, *merge_grads
