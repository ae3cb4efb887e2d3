"""The log lines, progress reports and TensorBoard events of a training run."""

import logging
import math
import re

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from glotflow.nn.loss import Loss
from glotflow.runtime.progress import JOB_LOG_VARIABLE
from glotflow.settings.base import TrainingConfig
from glotflow.training import monitor
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.trainer import train_model
from tests.helpers import write_file
from tests.processes import run_on_ranks


@pytest.fixture(autouse=True)
def progress_reports(tmp_path, monkeypatch, caplog):
    """The arguments of each call to `report_progress`, in a job that logs to `tmp_path`."""
    caplog.set_level(logging.INFO)
    reports = []
    monkeypatch.setenv(JOB_LOG_VARIABLE, str(tmp_path / "job.log"))
    monkeypatch.setattr(monitor, "report_progress", lambda *report: reports.append(report))
    monkeypatch.setattr(monitor, "REPORT_INTERVAL_SECONDS", math.inf)
    return reports


def run_training(directory, counts=lambda index: (2, 10), failing_index=None, labels=None, **options):
    """Train with a summed loss of 10 · (index + 1) for each batch index, and a gradient of 6."""
    torch.manual_seed(0)
    model = nn.Linear(1, 1, bias=False)
    settings = TrainingConfig(**{"steps": 4, "validate_every": 2, "checkpoint_every": 3} | options)

    def prepare_batch(index):
        if index == failing_index:
            raise KeyboardInterrupt
        return lambda: Loss(
            6 * (model.weight - model.weight.detach()).sum() + 10 * (index + 1), *counts(index)
        )

    with Checkpoint(directory / "model", settings) as checkpoint:
        return train_model(model, prepare_batch, lambda: 7.0, settings, 1, checkpoint, **labels or {})


def get_step_lines(caplog):
    return [re.sub(r" \(\d+ s\)$", "", line) for line in caplog.messages if line.startswith("step ")]


def read_scalars(directory):
    events = EventAccumulator(str(directory / "job.tensorboard/model")).Reload()
    return {
        tag: [(event.step, pytest.approx(event.value)) for event in events.Scalars(tag)]
        for tag in events.Tags()["scalars"]
    }


def test_the_log_is_per_token_and_the_history_is_per_sentence(tmp_path, caplog):
    history = run_training(tmp_path)
    assert get_step_lines(caplog) == [
        "step 2/4: loss 1.500 per token, perplexity 4.5, validation score 7.000",
        "step 4/4: loss 3.500 per token, perplexity 33.1, validation score 7.000",
    ]
    assert ([point["train"] for point in history.curve], history.items) == ([7.5, 17.5], 8)


def test_a_classifier_has_its_own_unit_and_no_perplexity(tmp_path, caplog):
    labels = {"loss_unit": "example", "validation_metric": "error rate (%)"}
    run_training(tmp_path, lambda index: (5,), labels=labels, steps=2)
    assert get_step_lines(caplog) == ["step 2/2: loss 3.000 per example, validation error rate (%) 7.000"]
    assert "train/perplexity" not in read_scalars(tmp_path)


def test_a_perplexity_that_overflows_is_infinite(tmp_path, caplog):
    run_training(tmp_path, lambda index: (1,), steps=200, validate_every=200, checkpoint_every=200)
    assert "loss 1005.000 per token, perplexity inf" in caplog.text


def test_tensorboard_receives_every_scalar(tmp_path):
    run_training(tmp_path, steps=2, warmup=2, learning_rate=0.1)
    assert read_scalars(tmp_path) == {
        "train/loss": [(1, 1), (2, 2)],
        "train/perplexity": [(1, math.e), (2, math.e**2)],
        "train/learning_rate": [(1, 0.05), (2, 0.1)],
        "train/gradient_norm": [(1, 3), (2, 3)],
        "validation/score": [(2, 7)],
    }


def test_a_resumed_run_continues_the_curve_without_duplicate_steps(tmp_path, caplog):
    with pytest.raises(KeyboardInterrupt):
        run_training(tmp_path, steps=6, failing_index=5)
    caplog.clear()
    run_training(tmp_path, steps=6)
    scalars = read_scalars(tmp_path)
    assert scalars["train/loss"] == [(step, step) for step in range(1, 7)]
    assert [step for step, _ in scalars["validation/score"]] == [2, 4, 6]
    assert get_step_lines(caplog)[0].startswith("step 4/6: loss 4.000 per token")  # Only step 4 is new.


def test_a_fresh_run_deletes_the_events_of_an_earlier_run(tmp_path):
    run_training(tmp_path, steps=6)
    run_training(tmp_path, steps=2, learning_rate=0.5)
    assert read_scalars(tmp_path)["train/loss"] == [(1, 1), (2, 2)]
    assert len(list((tmp_path / "job.tensorboard/model").iterdir())) == 1


def test_no_events_are_written_outside_a_job(tmp_path, monkeypatch):
    monkeypatch.delenv(JOB_LOG_VARIABLE)
    run_training(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_an_unwritable_event_directory_does_not_stop_training(tmp_path):
    write_file(tmp_path / "job.tensorboard", "")
    assert run_training(tmp_path).step == 4


@pytest.mark.parametrize(("interval_seconds", "expected_stride"), [(math.inf, 3), (0, 1)])
def test_progress_is_reported_after_each_percent_or_time_interval(
    tmp_path, monkeypatch, progress_reports, interval_seconds, expected_stride
):
    monkeypatch.setattr(monitor, "REPORT_INTERVAL_SECONDS", interval_seconds)
    run_training(tmp_path, steps=300, validate_every=300, checkpoint_every=300)
    steps = range(expected_stride, 301, expected_stride)
    expected = [(step, 300, step - (expected_stride - 1) / 2) for step in steps]
    assert progress_reports == [(0, 300, None), *expected]


def test_the_main_process_reports_the_loss_per_token_of_all_processes(tmp_path, caplog, progress_reports):
    def collect_reports(rank):
        run_training(tmp_path, lambda index: (1, 5 + 5 * index), steps=1, devices=2)
        return progress_reports, get_step_lines(caplog)

    expected_line = "step 1/1: loss 2.000 per token, perplexity 7.4, validation score 7.000"
    assert run_on_ranks(collect_reports, tmp_path) == [([(0, 1, None), (1, 1, 2)], [expected_line]), ([], [])]
    assert read_scalars(tmp_path)["train/loss"] == [(1, 2)]
    assert len(list((tmp_path / "job.tensorboard/model").iterdir())) == 1
