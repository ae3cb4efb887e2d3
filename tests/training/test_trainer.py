"""Resuming, early stopping, gradient accumulation and failure handling in `train_model`."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from glotflow.errors import GlotflowError
from glotflow.nn.loss import Loss
from glotflow.results.provenance import compute_fingerprint
from glotflow.settings.base import TrainingConfig
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.optimizer import get_learning_rate_scale
from glotflow.training.trainer import train_model
from tests.helpers import write_file

DATA = torch.randn(64, 4, generator=torch.Generator().manual_seed(0))


def run_training(directory, get_batch, validate=None, dropout=0.5, **options):
    """Return the flattened weights and the history of a small regression model."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 8), nn.Dropout(dropout), nn.Linear(8, 1))
    settings = TrainingConfig(**{"steps": 12, "validate_every": 4, "checkpoint_every": 3} | options)

    def prepare_batch(batch_index):
        batch = get_batch(batch_index)
        return lambda: Loss(model(batch).square().sum(), len(batch))

    with Checkpoint(directory, settings) as checkpoint:
        validate = validate or (lambda: model(DATA).square().mean().item())
        history = train_model(model, prepare_batch, validate, settings, 1, checkpoint)
    return nn.utils.parameters_to_vector(model.parameters()), history


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_resumed_run_is_bit_identical(tmp_path, optimizer):
    batch_indices = []

    def get_batch_or_fail_once(batch_index):
        batch_indices.append(batch_index)
        if batch_indices == list(range(8)):
            raise KeyboardInterrupt
        return DATA[batch_index : batch_index + 5]

    with pytest.raises(KeyboardInterrupt):
        run_training(tmp_path, get_batch_or_fail_once, optimiser=optimizer)
    weights, history = run_training(tmp_path, get_batch_or_fail_once, optimiser=optimizer)
    expected_weights, expected_history = run_training(
        tmp_path, lambda batch_index: DATA[batch_index : batch_index + 5], optimiser=optimizer
    )
    assert batch_indices[8:] == list(range(6, 12))
    assert torch.equal(weights, expected_weights)
    assert (history.curve, history.trace) == (expected_history.curve, expected_history.trace)
    assert np.mean([loss for _, loss in expected_history.trace[:4]]) == pytest.approx(
        expected_history.curve[0]["train"]
    )


def test_the_weights_with_the_best_validation_score_are_restored(tmp_path):
    weights, history = run_training(tmp_path, lambda _: DATA, iter([2.0, 1.0, 3.0]).__next__)
    assert history.best_step == 8
    assert torch.equal(weights, run_training(tmp_path, lambda _: DATA, steps=8)[0])


def test_early_stopping_follows_the_patience_setting(tmp_path):
    validate = iter([2.0, 3.0, 1.0, 1.5, 1.0, 0.0]).__next__
    _, history = run_training(tmp_path, lambda _: DATA, validate, steps=40, patience=2)
    assert (history.best_step, history.step) == (12, 20)


def test_uneven_accumulation_equals_the_joint_batch(tmp_path):
    weights, _ = run_training(
        tmp_path, lambda batch_index: DATA[3:] if batch_index % 2 else DATA[:3], dropout=0, accumulate=2
    )
    torch.testing.assert_close(weights, run_training(tmp_path, lambda _: DATA, dropout=0)[0])


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(GlotflowError, match="not finite"):
        run_training(tmp_path, lambda batch_index: DATA * (torch.nan if batch_index == 4 else 1))
    assert torch.load(next(tmp_path.glob("*/state.pt")))["history"]["step"] == 3


def test_a_full_disk_is_a_clear_error_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    def get_batch_and_fill_disk(batch_index):
        if batch_index == 4:
            monkeypatch.setattr(torch, "save", lambda state, _, save=torch.save: save(state, full_device))
        return DATA

    with (
        Path("/dev/full").open("wb", 0) as full_device,
        pytest.raises(GlotflowError, match="not enough disk space"),
    ):
        run_training(tmp_path, get_batch_and_fill_disk)
    [state_path] = tmp_path.glob("*/*")
    assert torch.load(state_path)["history"]["step"] == 3


def test_a_changed_run_starts_at_step_0_and_deletes_no_checkpoint(tmp_path):
    with pytest.raises(ZeroDivisionError):
        run_training(tmp_path, lambda batch_index: DATA * (1 / (batch_index - 4)))
    batch_indices = []
    run_training(tmp_path, lambda batch_index: batch_indices.append(batch_index) or DATA, learning_rate=0.01)
    assert batch_indices == list(range(12))
    assert len(list(tmp_path.glob("*/state.pt"))) == 1


def test_a_locked_checkpoint_rejects_a_second_writer(tmp_path, monkeypatch):
    monkeypatch.setattr("glotflow.training.checkpoint.LOCK_TIMEOUT_SECONDS", 0)
    with (
        Checkpoint(tmp_path, 1),
        pytest.raises(GlotflowError, match="another process"),
        Checkpoint(tmp_path, 1),
    ):
        pass


def test_a_checkpoint_is_keyed_by_the_content_of_its_inputs(tmp_path):
    keys = [
        compute_fingerprint([write_file(tmp_path / "a", text).parent, TrainingConfig()])
        for text in ("x", "y", "x")
    ]
    assert keys[0] == keys[2] != keys[1]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("constant", [0.5, 1, 1]), ("inverse-sqrt", [0.5, 1, 0.5]), ("linear", [0.5, 1, 0.25])],
)
def test_the_learning_rate_follows_the_schedule(schedule, expected):
    settings = TrainingConfig(steps=19, warmup=4, schedule=schedule)
    assert [get_learning_rate_scale(step, settings) for step in (2, 4, 16)] == pytest.approx(expected)
