from itertools import product

import numpy as np
import pytest
import torch

from glotflow.settings.syntax import LstmModelConfig
from glotflow.syntax.lstm import Lstm, find_matching_hidden_size


def test_matching_hidden_size_is_the_smallest_that_reaches_the_parameter_count():
    def count_parameters(hidden_size):
        lstm = Lstm(100, 16, hidden_size, LstmModelConfig())
        return sum(parameter.numel() for parameter in lstm.parameters())

    hidden_size = find_matching_hidden_size(50_000, 100, 16, 3)
    assert count_parameters(hidden_size - 1) < 50_000 <= count_parameters(hidden_size)


def test_surprisals_are_normalized_and_depend_only_on_the_prefix():
    torch.manual_seed(0)
    lstm = Lstm(5, 4, 6, LstmModelConfig()).eval()
    [prefix_surprisals] = lstm.compute_surprisals([[1, 2]])
    sentences = [[1, 2, token_id, *[0] * token_id] for token_id in range(5)]
    *surprisals, empty_surprisals = lstm.compute_surprisals([*sentences, []])
    assert sum(torch.tensor(-nats[2]).exp() for nats in surprisals) == pytest.approx(1)
    assert all(nats[:2] == pytest.approx(prefix_surprisals) for nats in surprisals)
    assert len(empty_surprisals) == 0
    [entropies] = lstm.compute_entropies([[1, 2, 0]])
    assert entropies[2] == pytest.approx(sum(nats[2] * np.exp(-nats[2]) for nats in surprisals))


def test_sentence_probabilities_sum_to_one():
    torch.manual_seed(0)
    lstm = Lstm(2, 4, 6, LstmModelConfig()).eval()
    lstm.word_bias.data[-1] = 2  # Makes longer sentences negligible.
    sentences = [ids for length in range(9) for ids in product(range(2), repeat=length)]
    assert np.exp(lstm.compute_log_probabilities(sentences)).sum() == pytest.approx(1, abs=1e-4)
