"""Reports on a training run: log lines, the progress display and TensorBoard event files."""

import logging
import math
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from glotflow.nn.loss import Loss
from glotflow.runtime.progress import get_job_log_path, report_progress
from glotflow.training import distributed

log = logging.getLogger(__name__)

TOKEN_UNIT = "token"  # Only a loss in this unit has a perplexity.
# A report synchronizes with the device. One is made after each percent of the steps, or after this time.
REPORT_INTERVAL_SECONDS = 1.0


class TrainingMonitor:
    """Reports the run `name`, which starts after `start_step`. It does nothing outside the main process.

    A reported loss is the mean per `loss_unit` since the previous report of its kind, or since `start_step`.
    `validation_metric` names the validation score in the log.
    """

    def __init__(
        self, name: str, start_step: int, total_steps: int, loss_unit: str, validation_metric: str
    ) -> None:
        self._step, self._total_steps = start_step, total_steps
        self._loss_unit, self._validation_metric = loss_unit, validation_metric
        self._is_enabled = distributed.is_main_process()
        self._unreported_steps: list[tuple[Loss, Tensor]] = []
        self._learning_rate = 0.0
        self._total_since_validation, self._size_since_validation = 0.0, 0
        self._event_writer = None
        if self._is_enabled and (log_path := get_job_log_path()):
            self._event_writer = _EventWriter(log_path.with_suffix(".tensorboard") / name, start_step)
            report_progress(start_step, total_steps, None)
        disable = None if self._is_enabled else True  # None shows the bar only on a terminal.
        self._progress_bar = tqdm(None, name, total_steps, initial=start_step, leave=False, disable=disable)
        self._last_report_time = time.monotonic()

    def record_step(self, step: int, loss: Loss, gradient_norm: Tensor, learning_rate: float) -> None:
        """Record `step`, whose `loss` is summed over all processes. Tensors are read only for a report."""
        if not self._is_enabled:
            return
        self._step, self._learning_rate = step, learning_rate
        self._unreported_steps.append((loss, gradient_norm))
        self._progress_bar.update()
        is_overdue = time.monotonic() - self._last_report_time >= REPORT_INTERVAL_SECONDS
        if is_overdue or step % math.ceil(self._total_steps / 100) == 0:
            self._report_steps()

    def record_validation(self, score: float, training_seconds: float) -> None:
        """Log the training loss since the previous validation, the validation `score` and the time."""
        if not self._is_enabled:
            return
        self._report_steps()
        mean_loss = self._total_since_validation / max(self._size_since_validation, 1)
        self._total_since_validation, self._size_since_validation = 0.0, 0
        fields = [f"loss {mean_loss:.3f} per {self._loss_unit}"]
        if self._loss_unit == TOKEN_UNIT:
            fields.append(f"perplexity {_compute_perplexity(mean_loss):.1f}")
        fields.append(f"validation {self._validation_metric} {score:.3f}")
        log.info(
            "step %d/%d: %s (%.0f s)", self._step, self._total_steps, ", ".join(fields), training_seconds
        )
        if self._event_writer:
            self._event_writer.write_scalars(self._step, {"validation/score": score})

    def close(self) -> None:
        """Remove the progress bar."""
        self._progress_bar.close()

    def _report_steps(self) -> None:
        if not self._unreported_steps:
            return
        losses, gradient_norms = zip(*self._unreported_steps, strict=True)
        self._unreported_steps.clear()
        total = torch.stack([loss.total for loss in losses]).sum().item()
        size = sum(loss.reported_size for loss in losses)
        self._total_since_validation += total
        self._size_since_validation += size
        mean_loss = total / max(size, 1)
        report_progress(self._step, self._total_steps, mean_loss)
        self._progress_bar.set_postfix(loss=mean_loss, refresh=False)
        if self._event_writer:
            scalars = {
                "train/loss": mean_loss,
                "train/learning_rate": self._learning_rate,
                "train/gradient_norm": torch.stack(gradient_norms).mean().item(),
            }
            if self._loss_unit == TOKEN_UNIT:
                scalars["train/perplexity"] = _compute_perplexity(mean_loss)
            self._event_writer.write_scalars(self._step, scalars)
        self._last_report_time = time.monotonic()


class _EventWriter:
    """Appends to a new TensorBoard event file in `directory`, for a run that starts after `start_step`.

    Unlike `torch.utils.tensorboard`, it starts no thread and buffers nothing, so a killed job loses no event.
    """

    def __init__(self, directory: Path, start_step: int) -> None:
        if start_step == 0:
            shutil.rmtree(directory, ignore_errors=True)
        self._path = directory / f"events.out.tfevents.{time.time_ns()}"  # Files are read in name order.
        self._write_event(file_version="brain.Event:2")
        # TensorBoard discards the events of earlier files from this step on, like `purge_step`.
        self._write_event(step=start_step + 1, session_log={"status": "START"})

    def write_scalars(self, step: int, scalars: dict[str, float]) -> None:
        """Write the value of each tag in `scalars` at `step`."""
        values = [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]
        self._write_event(step=step, summary={"value": values})

    def _write_event(self, **fields: Any) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with suppress(OSError):  # A full disk must not stop training between checkpoints.
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def _compute_perplexity(mean_loss: float) -> float:
    return math.inf if mean_loss > math.log(sys.float_info.max) else math.exp(mean_loss)
