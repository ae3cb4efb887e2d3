"""A top-down tree LSTM over a forest: each cell continues from its parent in the previous level.

Levels are computed in order, with no padding. The input projections take one matmul, and a parent's recurrent
projection serves all its children. The backward pass is written manually, so that the gates are stored once
and all work that does not depend on another level runs in a few large operations.

The gate order is output, input, forget, candidate.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from glotflow.nn import fused_tree_lstm
from glotflow.nn.fused_tree_lstm import FusedTreeLstmComputation
from glotflow.nn.matmul import apply_linear, compute_matmul, compute_transposed_matmul
from glotflow.nn.precision import apply_in_compute_dtype

# Scales the initial input weights. At torch's default scale each layer shrinks its input, so the signal of
# a word vanishes after a few compositions.
INPUT_GAIN = 6

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input
_MINUS_ONE = torch.tensor(-1.0)


class Forest(NamedTuple):
    """A forest whose cells are ordered by level. Within a level, cells with children come first."""

    level_sizes: list[int]  # The number of cells in each level.
    parent_counts: list[int]  # The number of cells with children in each level.
    parents: Tensor | None  # (cells,): indices into the previous level. None if cell i has parent i.

    @classmethod
    def from_chains(cls, level_sizes: list[int]) -> "Forest":
        """Return a forest of unbranched sequences, longest first, with `level_sizes` cells in each level."""
        return cls(level_sizes, [*level_sizes[1:], 0], None)

    def split_by_level(self, *tensors: Tensor) -> list[tuple[Any, ...]]:
        """Return each level's parent count, parent indices, and rows of `tensors` (…, cells, size)."""
        parents = (
            [None] * len(self.level_sizes) if self.parents is None else self.parents.split(self.level_sizes)
        )
        level_rows = (tensor.split_with_sizes(self.level_sizes, -2) for tensor in tensors)
        return list(zip(self.parent_counts, parents, *level_rows, strict=True))


class TreeLstm(nn.Module):
    """One LSTM layer. With `copies`, the weights hold that many independent LSTMs on a leading axis."""

    def __init__(self, size: int, *copies: int) -> None:
        super().__init__()
        bound = size**-0.5
        self.input = nn.Parameter(torch.empty(*copies, size, 4 * size).uniform_(-bound, bound) * INPUT_GAIN)
        self.recurrent = nn.Parameter(torch.empty(*copies, size, 4 * size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(*copies, 1, 4 * size))

    def forward(self, inputs: Tensor, forest: Forest, input_indices: Tensor | None = None) -> Tensor:
        """Return the hidden states (cells, size) of `forest` for `inputs` (rows, size).

        `input_indices` (cells,) gives each cell's row of `inputs`, so that cells can share a projection.
        """
        gates = apply_linear(inputs, self.input.T, self.bias[0])
        if input_indices is not None:
            gates = gates.index_select(0, input_indices)
        return run_lstm(gates, self.recurrent, forest)


def run_lstm(
    gates: Tensor, w_recurrent: Tensor, forest: Forest, initial_cell: Tensor | None = None
) -> Tensor:
    """Return the hidden states (…, cells, size) of `forest`, and overwrite `gates`.

    `gates` (…, cells, 4 · size) holds the input projections, and `w_recurrent` is (…, size, 4 · size).
    `initial_cell` (…, roots, size) is the cell state before level 0, and defaults to zeros.
    """
    return apply_in_compute_dtype(_TreeLstmFunction, gates, w_recurrent, initial_cell, forest)


def apply_lstm_gates(gates: Tensor, previous_cell: Tensor, hidden: Tensor, cell: Tensor) -> None:
    """Run one LSTM step: activate `gates` (…, 4 · size) in place, and write `hidden` and `cell` (…, size)."""
    output_gate, input_gate, forget_gate, candidate = gates.chunk(4, -1)
    gates.narrow(-1, 0, 3 * cell.shape[-1]).sigmoid_()
    torch.mul(input_gate, _compute_tanh(candidate, candidate), out=cell).addcmul_(forget_gate, previous_cell)
    _compute_tanh(cell, hidden).mul_(output_gate)


def _compute_tanh(values: Tensor, output: Tensor) -> Tensor:
    if values.is_cuda or values.numel() < 4096:
        return torch.tanh(values, out=output)
    # On a CPU, 2 sigmoid(2x) - 1 takes half the time.
    return torch.add(_MINUS_ONE, torch.add(values, values, out=output).sigmoid_(), alpha=2, out=output)


class TreeLstmComputation:
    """The forward pass of `run_lstm` outside autograd, with the activations that `backward` needs."""

    def __init__(
        self, gates: Tensor, w_recurrent: Tensor, forest: Forest, initial_cell: Tensor | None = None
    ) -> None:
        self.gates, self._w_recurrent, self._forest = gates, w_recurrent, forest
        shape = *gates.shape[:-1], gates.shape[-1] // 4
        self.hidden, self.cell, self._previous_cell = (gates.new_empty(shape) for _ in range(3))
        self.parent_states: list[Tensor] = []  # Each level's hidden states of cells with children.
        self.d_projections: list[Tensor] = []  # The gradients of their recurrent projections.
        parent_cell = None
        levels = forest.split_by_level(gates, self._previous_cell, self.hidden, self.cell)
        for parent_count, parents, level_gates, previous_cell, hidden, cell in levels:
            if parent_cell is not None:
                level_gates += _gather_parents(compute_matmul(self.parent_states[-1], w_recurrent), parents)
                previous_cell.copy_(_gather_parents(parent_cell, parents))
            elif initial_cell is not None:
                previous_cell.copy_(initial_cell)
            else:
                previous_cell.zero_()
            apply_lstm_gates(level_gates, previous_cell, hidden, cell)
            self.parent_states.append(hidden.narrow(-2, 0, parent_count))
            parent_cell = cell.narrow(-2, 0, parent_count)

    def backward(
        self, d_hidden: Tensor, next_level: tuple[Tensor, Tensor, Tensor | None] | None = None
    ) -> Tensor:
        """Replace `gates` by its gradient, and return the gradient of the initial cell state.

        `d_hidden` (…, cells, size) is overwritten. `next_level` describes a level that follows the last one:
        the gradients of its gates and of its previous cell state, and its parent indices.
        """
        hidden_by_cell, cell_by_previous_cell = self._compute_local_derivatives()
        output_gate, other_gates = self.gates.tensor_split([d_hidden.shape[-1]], -1)
        levels = self._forest.split_by_level(
            self.gates, output_gate, other_gates, d_hidden, hidden_by_cell, cell_by_previous_cell
        )
        for level in reversed(levels):
            # Each local derivative is multiplied in place by its upstream gradient.
            parent_count, parents, d_gates, d_output_gate, d_other_gates, d_state, d_cell, d_previous = level
            if next_level:
                d_child_gates, d_child_previous, child_parents = next_level
                d_projection = _sum_over_children(d_child_gates, child_parents, parent_count)
                self.d_projections.append(d_projection)
                d_state.narrow(-2, 0, parent_count).add_(compute_matmul(d_projection, self._w_recurrent.mT))
            d_cell *= d_state
            if next_level:
                d_parent_cell = _sum_over_children(d_child_previous, child_parents, parent_count)
                d_cell.narrow(-2, 0, parent_count).add_(d_parent_cell)
            d_output_gate *= d_state
            d_other_gates.unflatten(-1, (3, -1)).mul_(d_cell.unsqueeze(-2))
            next_level = d_gates, d_previous.mul_(d_cell), parents
        self.d_projections = [*reversed(self.d_projections), self.gates.narrow(-2, 0, 0)]
        return d_previous

    def _compute_local_derivatives(self) -> tuple[Tensor, Tensor]:
        """Return ∂hidden/∂cell and ∂cell/∂previous_cell, and overwrite the stored activations.

        The output gate becomes the derivative of the hidden state with respect to its preactivation, and
        each other gate becomes that of the cell state.
        """
        output_gate, input_gate, forget_gate, candidate = self.gates.chunk(4, -1)
        tanh_cell = _compute_tanh(self.cell, self.cell)
        hidden_by_cell = _tanh_backward(output_gate, tanh_cell, grad_input=torch.empty_like(tanh_cell))
        _sigmoid_backward(tanh_cell, output_gate, grad_input=output_gate)
        cell_by_previous_cell = self.cell.copy_(forget_gate)
        _sigmoid_backward(self._previous_cell, forget_gate, grad_input=forget_gate)
        cell_by_input_gate = _sigmoid_backward(candidate, input_gate, grad_input=self._previous_cell)
        _tanh_backward(input_gate, candidate, grad_input=candidate)
        input_gate.copy_(cell_by_input_gate)
        return hidden_by_cell, cell_by_previous_cell


Computation = TreeLstmComputation | FusedTreeLstmComputation


def run_forward_pass(
    gates: Tensor, w_recurrent: Tensor, forest: Forest, initial_cell: Tensor | None
) -> Computation:
    """Run the forward pass of `run_lstm`, with the fused kernels if they support `gates`."""
    if fused_tree_lstm.supports_fusion(gates.device, gates.dtype):
        return FusedTreeLstmComputation(gates, w_recurrent, forest, initial_cell)
    return TreeLstmComputation(gates, w_recurrent, forest, initial_cell)


def compute_weight_gradients(
    inputs: Sequence[Tensor], computations: Sequence[Computation]
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the gradients of the input weight, the recurrent weight and the bias.

    They are summed over `computations`, which have run `backward`. Each of `inputs` is (…, cells, size).
    """
    d_gates = _concatenate_rows([computation.gates for computation in computations])
    return (
        compute_transposed_matmul(_concatenate_rows(inputs), d_gates),
        _compute_recurrent_gradient(computations),
        d_gates.sum(-2, keepdim=True),
    )


def _compute_recurrent_gradient(computations: Sequence[Computation]) -> Tensor:
    parent_states = [rows for computation in computations for rows in computation.parent_states]
    d_projections = [rows for computation in computations for rows in computation.d_projections]
    return compute_transposed_matmul(_concatenate_rows(parent_states), _concatenate_rows(d_projections))


def _concatenate_rows(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.cat(list(tensors), -2)


def _gather_parents(values: Tensor, parents: Tensor | None) -> Tensor:
    return values if parents is None else values.index_select(-2, parents)


def _sum_over_children(values: Tensor, parents: Tensor | None, parent_count: int) -> Tensor:
    if parents is None:
        return values
    sums = values.new_zeros(*values.shape[:-2], parent_count, values.shape[-1])
    return sums.index_add_(-2, parents, values)


class _TreeLstmFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, w_recurrent: Tensor, initial_cell: Tensor | None, forest: Forest
    ) -> Tensor:
        ctx.computation = run_forward_pass(gates.detach(), w_recurrent, forest, initial_cell)
        return ctx.computation.hidden.detach()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        computation = ctx.computation
        del ctx.computation
        d_initial_cell = computation.backward(d_output.clone(memory_format=torch.contiguous_format))
        d_recurrent = _compute_recurrent_gradient([computation])
        return computation.gates, d_recurrent, d_initial_cell if ctx.needs_input_grad[2] else None, None
