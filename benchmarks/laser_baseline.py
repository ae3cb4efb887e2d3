"""A reference implementation of LASER, as the paper describes it, in standard torch modules."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from glotflow.data.sampling.batching import pad_sequences
from glotflow.data.tokenization.tokenizer import EOS, PAD
from glotflow.laser.model import Decoder, Encoder


class BaselineLaser(nn.Module):
    """LASER on `nn.LSTM`, with a copy of the weights of glotflow's `encoder` and `decoder`."""

    def __init__(self, encoder: Encoder, decoder: Decoder) -> None:
        super().__init__()
        encoder, decoder = deepcopy((encoder, decoder))
        self.source_words, self.bilstm = encoder.words, encoder.lstm
        self.target_words, self.languages = decoder.words, decoder.languages
        self.initial, self.narrow, self.output = decoder.initial, decoder.narrow, decoder.output
        for layer in (self.initial, self.narrow):
            layer.__class__ = nn.Linear  # type: ignore[assignment]
        hidden_size = len(decoder.recurrent)
        input_weight = torch.cat([decoder.from_word.weight, decoder.from_sentence.weight], 1)
        self.lstm = nn.LSTM(input_weight.shape[1], hidden_size).to(input_weight)
        bias = decoder.from_sentence.bias
        # The output gate is first in glotflow's weights, and last in those of nn.LSTM.
        weights = (
            weight.roll(-hidden_size, 0)
            for weight in (input_weight, decoder.recurrent.T, bias, torch.zeros_like(bias))
        )
        self.lstm.load_state_dict(dict(zip(self.lstm.state_dict(), weights, strict=True)))
        self.dropout = nn.Dropout(encoder.dropout.p)

    def forward(
        self, sources: Sequence[np.ndarray], targets: Sequence[np.ndarray], language_id: int
    ) -> Tensor:
        """Return the summed cross-entropy of decoding `targets` in `language_id` from `sources`."""
        device = self.output.weight.device
        source_ids, target_ids = (  # (length, batch)
            torch.tensor(pad_sequences(sequences, PAD).T, device=device) for sequences in (sources, targets)
        )
        packed = pack_padded_sequence(
            self.source_words(source_ids), list(map(len, sources)), enforce_sorted=False
        )
        states = self.bilstm(packed)[0]
        states = states._replace(data=self.dropout(states.data))
        embeddings = pad_packed_sequence(states, padding_value=-torch.inf)[0].max(0).values
        previous_ids = torch.cat([torch.full_like(target_ids[:1], EOS), target_ids[:-1]])
        conditioning = torch.cat([embeddings, self.languages.weight[language_id].expand(len(targets), -1)], 1)
        inputs = torch.cat(
            [self.target_words(previous_ids), conditioning.expand(len(previous_ids), -1, -1)], 2
        )
        hidden, cell = (state.contiguous() for state in self.initial(embeddings)[None].chunk(2, -1))
        logits = self.output(self.narrow(self.dropout(self.lstm(inputs, (hidden, cell))[0])))
        return functional.cross_entropy(
            logits.flatten(0, 1), target_ids.flatten(), ignore_index=PAD, reduction="sum"
        )
