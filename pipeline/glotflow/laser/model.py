"""LASER's BiLSTM encoder, and the decoder that trains it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from glotflow.data.sampling.batching import pad_sequences
from glotflow.data.tokenization.tokenizer import EOS, PAD
from glotflow.nn.devices import copy_to_device, get_module_device
from glotflow.nn.dropout import Dropout
from glotflow.nn.linear_cross_entropy import compute_linear_cross_entropy
from glotflow.nn.loss import Loss
from glotflow.nn.matmul import Linear, apply_linear
from glotflow.nn.packed_lstm import PackedBatch, run_bidirectional_lstm
from glotflow.nn.tree_lstm import run_lstm
from glotflow.settings.laser import LaserModelConfig


class Encoder(nn.Module):
    """A max-pooled BiLSTM. It receives no language identifier."""

    def __init__(self, vocabulary_size: int, settings: LaserModelConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary_size, settings.embedding_size)
        self.dropout = Dropout(settings.dropout)
        self.lstm = nn.LSTM(
            settings.embedding_size,
            settings.encoder_size,
            settings.encoder_layers,
            dropout=settings.dropout if settings.encoder_layers > 1 else 0,
            bidirectional=True,
        )
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def forward(self, sentences: Sequence[Any]) -> Tensor:
        """Return the embeddings (sentences, 2 · encoder_size) of `sentences`, given as token ids.

        The sentences are packed, so that neither LSTM direction reads padding.
        """
        packed, device = PackedBatch.from_sequences(sentences), get_module_device(self)
        token_ids = pad_sequences(sentences, PAD)[packed.sequence_indices, packed.positions]
        inputs = self.words(copy_to_device(token_ids, device))
        states = self.dropout(run_bidirectional_lstm(self.lstm, inputs, packed, self.dropout))
        padded_indices = copy_to_device(packed.positions * len(sentences) + packed.sequence_indices, device)
        max_length = len(packed.chains.level_sizes)
        padded_states = states.new_full((max_length * len(sentences), states.shape[1]), -torch.inf)
        return padded_states.index_copy_(0, padded_indices, states).unflatten(0, (-1, len(sentences))).amax(0)


class Decoder(nn.Module):
    """An LSTM that is conditioned on the source only through its sentence embedding.

    Each step reads the previous token, that embedding and the target language. Their input projections are
    computed once for each distinct token and once for each sentence.
    """

    def __init__(self, vocabulary_size: int, target_language_count: int, settings: LaserModelConfig) -> None:
        super().__init__()
        sentence_size, hidden_size = 2 * settings.encoder_size, settings.decoder_size
        self.words = nn.Embedding(vocabulary_size, settings.embedding_size)
        self.languages = nn.Embedding(target_language_count, settings.language_size)
        self.initial = Linear(sentence_size, 2 * hidden_size)
        self.from_word = Linear(settings.embedding_size, 4 * hidden_size, bias=False)
        self.from_sentence = Linear(sentence_size + settings.language_size, 4 * hidden_size)
        self.recurrent = nn.Parameter(torch.empty(hidden_size, 4 * hidden_size))
        self.narrow = Linear(hidden_size, settings.output_size)
        self.output = nn.Linear(settings.output_size, vocabulary_size)
        self.dropout = Dropout(settings.dropout)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def forward(self, embeddings: Tensor, targets: Sequence[np.ndarray], language_index: int) -> Loss:
        """Return the cross-entropy of the token ids `targets`, in the target language `language_index`.

        `embeddings` (sentences, 2 · encoder_size) encodes their source sentences.
        """
        packed, padded_targets = PackedBatch.from_sequences(targets), pad_sequences(targets, PAD)
        rows, positions = packed.sequence_indices, packed.positions
        previous_ids = np.where(positions, padded_targets[rows, positions - 1], EOS)
        unique_ids, inverse_indices, target_ids, sorted_indices, sentence_indices = (
            copy_to_device(array, embeddings.device)
            for array in (
                *np.unique(previous_ids, return_inverse=True),
                padded_targets[rows, positions],
                packed.sorted_indices,
                rows,
            )
        )
        context = torch.cat([embeddings, self.languages.weight[language_index].expand(len(targets), -1)], 1)
        hidden, cell = self.initial(embeddings.index_select(0, sorted_indices)).chunk(2, 1)
        gates = self.from_word(self.words(unique_ids)).index_select(0, inverse_indices)
        gates += self.from_sentence(context).index_select(0, sentence_indices)
        gates[: len(targets)] += apply_linear(hidden, self.recurrent.T, None)
        states = self.narrow(self.dropout(run_lstm(gates, self.recurrent, packed.chains, cell)))
        total = compute_linear_cross_entropy(states, self.output.weight, self.output.bias, target_ids)
        return Loss(total, len(target_ids))
