"""A bidirectional LSTM on packed sequences. On a CPU, `nn.LSTM` computes weight gradients step by step."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from glotflow.nn import fused_tree_lstm
from glotflow.nn.devices import copy_to_device
from glotflow.nn.matmul import apply_linear
from glotflow.nn.precision import get_compute_dtype
from glotflow.nn.tree_lstm import Forest, run_lstm


class PackedBatch(NamedTuple):
    """The layout of a `PackedSequence`: tokens ordered by position, then by descending sequence length."""

    sorted_indices: np.ndarray  # (sequences,): from the longest sequence to the shortest.
    sequence_indices: np.ndarray  # (tokens,): the sequence of each token.
    positions: np.ndarray  # (tokens,): the position of each token in its sequence.
    reversed_indices: np.ndarray  # (tokens,): the permutation that reverses every sequence.
    chains: Forest  # One level for each position.

    @classmethod
    def from_sequences(cls, sequences: Sequence[Any]) -> Self:
        """Return the packed layout of `sequences`, of which only the lengths are read."""
        lengths = np.array(list(map(len, sequences)))
        sorted_indices = np.argsort(-lengths, kind="stable")
        positions, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[sorted_indices])
        sequence_indices, level_sizes = sorted_indices[ranks], np.bincount(positions)
        level_starts = level_sizes.cumsum() - level_sizes
        reversed_indices = level_starts[lengths[sequence_indices] - 1 - positions] + ranks
        chains = Forest.from_chains(level_sizes.tolist())
        return cls(sorted_indices, sequence_indices, positions, reversed_indices, chains)


def run_bidirectional_lstm(lstm: nn.LSTM, inputs: Tensor, packed: PackedBatch, dropout: nn.Module) -> Tensor:
    """Return the outputs (tokens, 2 · hidden_size) of `lstm` on `inputs` (tokens, input_size).

    `packed` gives the token order. `dropout` replaces the dropout of `lstm`, except where cuDNN runs it.
    """
    is_fused = fused_tree_lstm.supports_fusion(inputs.device, get_compute_dtype(inputs))
    if inputs.is_cuda and not is_fused:
        with torch.autocast("cuda", enabled=False):  # It may choose float16, in which gradients overflow.
            return lstm(PackedSequence(inputs, torch.tensor(packed.chains.level_sizes)))[0].data
    reversed_indices = copy_to_device(packed.reversed_indices, inputs.device)
    all_weights: Any = lstm.all_weights
    for layer_index in range(lstm.num_layers):
        inputs = dropout(inputs) if layer_index else inputs
        # The output gate is last in `nn.LSTM`, and first in `run_lstm`.
        weights = [
            [weight.roll(lstm.hidden_size, 0) for weight in direction_weights]
            for direction_weights in all_weights[2 * layer_index : 2 * layer_index + 2]
        ]
        w_input, w_recurrent, b_input, b_recurrent = zip(*weights, strict=True)
        directions = inputs, inputs.index_select(0, reversed_indices)
        gates = map(apply_linear, directions, w_input, map(torch.add, b_input, b_recurrent))
        if is_fused:  # One launch runs both directions.
            forward, backward = run_lstm(torch.stack(list(gates)), torch.stack(w_recurrent).mT, packed.chains)
        else:
            forward, backward = (
                run_lstm(direction_gates, weight.T, packed.chains)
                for direction_gates, weight in zip(gates, w_recurrent, strict=True)
            )
        inputs = torch.cat([forward, backward.index_select(0, reversed_indices)], 1)
    return inputs
