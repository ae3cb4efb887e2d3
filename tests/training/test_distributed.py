"""Data parallelism on two CPU processes."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook

from glotflow.io.atomic import read_json, write_json
from glotflow.nn.loss import Loss
from glotflow.training import checkpoint
from glotflow.training.gradients import GradientAccumulator
from glotflow.training.validation import compute_error_rate, compute_mean_loss
from tests.processes import run_on_ranks


def test_buckets_are_reduced_once_per_update_during_the_backward_pass(tmp_path):
    def record_events(rank):
        model = nn.Sequential(*(nn.Linear(1_024, 1_024) for _ in range(3)))
        accumulator, events = GradientAccumulator(model, 0), []

        def reduce_bucket(state, bucket):
            events.append("all-reduce")
            return allreduce_hook(state, bucket)

        def compute_loss():
            inputs = torch.ones(1_024, requires_grad=True)
            inputs.register_hook(lambda _: events.append("backward ended"))
            return Loss(model(inputs).sum(), 1)

        accumulator._data_parallel.register_comm_hook(None, reduce_bucket)
        accumulator.accumulate_gradients([(rank, compute_loss), (rank + 2, [compute_loss, compute_loss])])
        return events

    for events in run_on_ranks(record_events, tmp_path):
        assert events[:3] == ["backward ended", "backward ended", "all-reduce"]


def test_a_weight_has_a_gradient_only_if_some_process_used_it(tmp_path):
    def compute_gradients(rank):
        weights = nn.ParameterList(torch.ones(()) for _ in range(3))
        loss = GradientAccumulator(weights, 0).accumulate_gradients(
            [(rank, lambda: Loss(6 * weights[rank], 1))]
        )
        return loss.total, [weight.grad for weight in weights]

    assert run_on_ranks(compute_gradients, tmp_path) == [(12, [3, 3, None])] * 2


@pytest.mark.parametrize("batch_count", [1, 5])
def test_each_validation_batch_runs_on_one_process(tmp_path, batch_count):
    def validate(rank):
        indices = []

        def compute_loss(index):
            indices.append(index)
            return Loss(torch.tensor(index + 1.0), 2)

        mean = compute_mean_loss(partial(compute_loss, index) for index in range(batch_count))
        return indices, mean, compute_error_rate([np.array([True, False, True, True])] * rank)

    assert run_on_ranks(validate, tmp_path) == [
        (list(range(rank, batch_count, 2)), (batch_count + 1) / 4, 25) for rank in range(2)
    ]


def test_only_the_main_process_publishes_outputs(tmp_path):
    run_on_ranks(lambda rank: write_json(tmp_path / f"outputs/{rank}.json", rank), tmp_path)
    assert {path.name: read_json(path) for path in (tmp_path / "outputs").iterdir()} == {"0.json": 0}


def test_only_the_main_process_fingerprints_the_inputs(tmp_path):
    def open_checkpoint(rank):
        calls = []
        checkpoint.compute_checkpoint_name = lambda key: calls.append(key) or "digest"
        return checkpoint.Checkpoint(tmp_path, "input").directory.name, len(calls)

    assert run_on_ranks(open_checkpoint, tmp_path) == [("digest", 1), ("digest", 0)]
