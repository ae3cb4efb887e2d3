from threading import Event

import pytest
import torch

from glotflow.training.prefetch import prefetch_items

GPU = torch.device("cuda")


def test_exactly_the_next_item_is_prepared_while_one_is_in_use():
    prepared = [Event() for _ in range(6)]
    results = []
    for index in prefetch_items(lambda index: prepared[index].set() or index, range(4), GPU):
        assert index == 3 or prepared[index + 1].wait(30)
        assert not prepared[index + 2].is_set()
        results.append(index)
    assert results == [0, 1, 2, 3]


def test_an_error_is_raised_when_the_failing_item_is_consumed():
    results = prefetch_items(lambda divisor: 1 / divisor, [1, 0], GPU)
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
