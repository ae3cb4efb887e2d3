"""Changing `steps` continues from a saved state wherever an uninterrupted run would pass through it."""

import logging
import shutil
import signal
from dataclasses import replace

import pytest
import torch
from torch import nn

from glotflow.errors import GlotflowError
from glotflow.nn.loss import Loss
from glotflow.results.identity.checkpoint_files import CONTINUATION
from glotflow.results.identity.checkpoint_keys import compute_checkpoint_name
from glotflow.settings.base import TrainingConfig
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.trainer import train_model

DATA = torch.randn(200, 4, generator=torch.Generator().manual_seed(0))


def run_training(root, interrupt_at=None, **options):
    """Return the weights, the history without its timing, and the steps that were computed."""
    torch.manual_seed(0)
    model, computed_steps = nn.Sequential(nn.Linear(4, 8), nn.Dropout(0.5), nn.Linear(8, 1)), []
    settings = TrainingConfig(**{"validate_every": 4, "checkpoint_every": 3, "learning_rate": 0.1} | options)

    def prepare_batch(index):
        computed_steps.append(index + 1)
        if index + 1 == interrupt_at:
            signal.raise_signal(signal.SIGINT)
        return lambda: Loss(model(DATA[index : index + 5]).square().sum(), 5)

    with Checkpoint(root, settings) as checkpoint:
        history = train_model(
            model, prepare_batch, lambda: model(DATA).square().mean().item(), settings, 1, checkpoint
        )
    return (
        nn.utils.parameters_to_vector(model.parameters()).tolist(),
        replace(history, seconds=0),
        computed_steps,
    )


@pytest.mark.parametrize(
    ("options", "first_steps", "expected_start"),
    [
        ({}, 12, 13),
        ({}, 9, 10),  # The second run omits the first run's final validation.
        ({"schedule": "inverse-sqrt", "warmup": 3, "optimiser": "muon"}, 10, 11),
        ({"schedule": "linear", "warmup": 2, "decay_after": 7}, 12, 8),
        ({"schedule": "linear", "decay_after": 20}, 12, 13),
        ({"schedule": "linear", "warmup": 2}, 12, 1),
    ],
)
def test_increasing_steps_matches_an_uninterrupted_run(
    tmp_path, caplog, options, first_steps, expected_start
):
    run_training(tmp_path / "extended", steps=first_steps, **options)
    *actual, computed_steps = run_training(tmp_path / "extended", steps=130, **options)
    *expected, _ = run_training(tmp_path / "uninterrupted", steps=130, **options)
    assert computed_steps == list(range(expected_start, 131))
    assert actual == expected
    if expected_start <= first_steps:
        assert f"starting again at step {expected_start - 1}, since with schedule: linear" in caplog.text


def test_a_continued_run_saves_its_own_copy_of_the_state_before_decay(tmp_path):
    options = {"schedule": "linear", "decay_after": 7}
    run_training(tmp_path, steps=10, **options)
    [first_directory] = tmp_path.glob("*/")
    run_training(tmp_path, steps=20, **options)
    shutil.rmtree(first_directory)
    assert run_training(tmp_path, steps=30, **options)[2][0] == 8


def test_a_run_that_stopped_early_takes_no_further_step(tmp_path):
    *expected, _ = run_training(tmp_path / "uninterrupted", steps=150, patience=1)
    assert expected[1].step < 100
    run_training(tmp_path / "extended", steps=100, patience=1)
    assert run_training(tmp_path / "extended", steps=150, patience=1) == (*expected, [])


@pytest.mark.parametrize(("steps", "expected_start"), [(30, 8), (10, 8), (6, 1)])
def test_sigint_saves_a_state_that_is_valid_for_other_step_counts(tmp_path, caplog, steps, expected_start):
    with pytest.raises(GlotflowError, match="stopped and saved at step 7"):
        run_training(tmp_path / "changed", interrupt_at=7, steps=20)
    *actual, computed_steps = run_training(tmp_path / "changed", steps=steps, checkpoint_every=5)
    assert computed_steps[0] == expected_start
    assert actual == list(run_training(tmp_path / "uninterrupted", steps=steps)[:2])
    assert ("no state was saved before step 6" in caplog.text) == (expected_start == 1)


def test_a_repeated_run_starts_at_the_first_step(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    assert [run_training(tmp_path, steps=steps)[2][0] for steps in (8, 12, 12)] == [1, 9, 1]
    assert "this run finished before" in caplog.text


def test_a_continued_run_inherits_the_snapshots_up_to_its_state(tmp_path):
    with Checkpoint(tmp_path, TrainingConfig(steps=10)) as first:
        first.save_state({"history": {"step": 5}, "is_continuable": True}, CONTINUATION)
        for step in (4, 8):
            first.get_snapshot_directory(step).mkdir()
    with Checkpoint(tmp_path, settings := TrainingConfig(steps=20)) as second:
        assert second.load_state(settings)["history"]["step"] == 5
        assert [second.get_snapshot_directory(step).exists() for step in (4, 8)] == [True, False]


def test_a_checkpoint_name_ignores_class_names_and_execution_settings():
    class RenamedTraining(TrainingConfig):
        pass

    expected = compute_checkpoint_name([TrainingConfig()])
    assert compute_checkpoint_name([RenamedTraining(checkpoint_every=7, compile=True)]) == expected
    assert compute_checkpoint_name([TrainingConfig(clip=1)]) != expected
