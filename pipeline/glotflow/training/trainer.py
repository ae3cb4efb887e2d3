"""The training loop of every model: restore, step, validate, save."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext

import torch
from torch import nn

from glotflow.errors import GlotflowError
from glotflow.nn.devices import get_default_device, get_module_device
from glotflow.nn.loss import Loss, PreparedBatch
from glotflow.nn.precision import enable_mixed_precision, get_training_dtype, retry_on_overflow
from glotflow.results.identity.checkpoint_files import CONTINUATION, STATE
from glotflow.settings.base import TrainingConfig
from glotflow.training import distributed
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.compilation import compile_blocks
from glotflow.training.gradients import GradientAccumulator
from glotflow.training.monitor import TOKEN_UNIT, TrainingMonitor
from glotflow.training.optimizer import Optimizer, get_last_shared_step, get_learning_rate
from glotflow.training.preemption import defer_stop_signals
from glotflow.training.prefetch import prefetch_items
from glotflow.training.state import TrainingHistory, TrainingState

log = logging.getLogger(__name__)

StepBatches = list[tuple[int, PreparedBatch]]  # The (batch index, batch) pairs of one step on one process.


def train_model(
    model: nn.Module,
    prepare_batch: Callable[[int], PreparedBatch],
    validate: Callable[[], float],
    settings: TrainingConfig,
    seed: int,
    checkpoint: Checkpoint,
    learning_rate_scales: Mapping[str, float] | None = None,
    keep_last: bool = False,
    after_step: Callable[[TrainingHistory], None] = lambda history: None,
    *,
    loss_unit: str = TOKEN_UNIT,
    validation_metric: str = "score",
) -> TrainingHistory:
    """Train `model` on batches 0, 1, …, and leave it with the weights that had the lowest `validate()`.

    `prepare_batch` does the host-side work for a batch index, and must depend on that index only. It may run
    in another thread, one step ahead. Every process calls `validate`, which should shard its work.
    `learning_rate_scales` maps names of submodules to factors of the learning rate. `keep_last` keeps the
    final weights and disables early stopping. In the log, `loss_unit` names what a `Loss` is summed over,
    and `validation_metric` names what `validate` returns.
    """
    device = get_default_device()
    log.info("training on %s in %s", device, get_training_dtype(device))
    model.to(device)
    state = TrainingState(model, Optimizer(model, settings, learning_rate_scales), settings)
    trainer = _Trainer(state, checkpoint, validate, keep_last)
    trainer.restore_state()

    model.train()
    accumulator = GradientAccumulator(model, seed)
    monitor = TrainingMonitor(
        checkpoint.name, state.history.step, settings.steps, loss_unit, validation_metric
    )
    with (
        closing(monitor),
        defer_stop_signals() as signals,
        compile_blocks(model) if settings.compile else nullcontext(),
    ):
        for step, batches in trainer.iterate_steps(prepare_batch):
            local_loss = accumulator.accumulate_gradients(batches)
            loss, is_interrupted = _reduce_counts(local_loss, bool(signals))
            gradient_norm = state.optimizer.update_weights(
                step, max(loss.size, 1) / distributed.get_process_count()
            )
            state.record_step(step, loss, gradient_norm)
            monitor.record_step(step, loss, gradient_norm, get_learning_rate(step, settings))
            after_step(state.history)
            trainer.validate_and_save(monitor, is_interrupted)
            if state.stopped_early:
                break

    if not state.best_weights:
        raise GlotflowError(f"{checkpoint.name}: the validation score was never finite; lower learning_rate")
    state.history.trace = state.compute_trace()
    model.load_state_dict(model.state_dict() | state.best_weights)
    model.eval()
    return state.history


class _Trainer:
    """Decides which steps run, and after which of them `state` is validated and saved.

    `STATE` resumes an interrupted run. `CONTINUATION` starts a run that differs only in `settings.steps`.
    """

    def __init__(
        self, state: TrainingState, checkpoint: Checkpoint, validate: Callable[[], float], keep_last: bool
    ) -> None:
        self._state, self._checkpoint = state, checkpoint
        self._validate, self._keep_last = validate, keep_last
        self._settings = settings = state.settings
        self._last_shared_step = get_last_shared_step(settings)
        # A continuation state that would spare a longer run only the warmup is not worth its disk space.
        has_continuation = settings.decay_after or self._last_shared_step == settings.steps
        self._continuation_step = self._last_shared_step if has_continuation else 0
        self._timer_start = 0.0

    def restore_state(self) -> None:
        """Load the latest usable state of the checkpoint, if there is one."""
        state = self._state
        if not (saved_state := self._checkpoint.load_state(self._settings)):
            return
        state.load_state_dict(saved_state)
        log.info("resuming after step %d", state.history.step)
        is_continuation_point = state.stopped_early or state.history.step == self._continuation_step
        if saved_state.get("is_continuable") and is_continuation_point:
            self._save_state(CONTINUATION)  # Checkpoint cleanup may delete the run that saved it.

    def iterate_steps(
        self, prepare_batch: Callable[[int], PreparedBatch]
    ) -> Iterator[tuple[int, StepBatches]]:
        """Start the timer, and return each remaining step with this process's batches."""
        state, batch_count = self._state, self._settings.batches_per_step

        def prepare_step(step: int) -> StepBatches:
            batch_indices = range((step - 1) * batch_count, step * batch_count)
            return [(index, prepare_batch(index)) for index in distributed.get_shard(batch_indices)]

        steps = range(0) if state.stopped_early else range(state.history.step + 1, self._settings.steps + 1)
        self._timer_start = time.perf_counter()
        return zip(steps, prefetch_items(prepare_step, steps, get_module_device(state.model)), strict=True)

    def validate_and_save(self, monitor: TrainingMonitor, is_interrupted: bool) -> None:
        """Validate and save if either is due. If `is_interrupted`, save and raise `GlotflowError`."""
        state, settings, name = self._state, self._settings, self._checkpoint.name
        step = state.history.step
        is_periodic_validation = step % settings.validate_every == 0
        is_extra_validation = step == settings.steps and not is_periodic_validation  # A longer run omits it.
        should_validate = is_periodic_validation or is_extra_validation
        should_save = step % settings.checkpoint_every == 0 or is_interrupted
        is_continuation_step, is_shared_step = step == self._continuation_step, step <= self._last_shared_step
        if not (should_validate or should_save or is_continuation_step):
            return

        if not state.is_loss_finite():
            raise GlotflowError(f"{name}: the loss is not finite by step {step}; lower learning_rate")
        state.history.seconds += time.perf_counter() - self._timer_start
        if is_continuation_step and not is_periodic_validation:
            self._save_state(CONTINUATION)  # It must precede an extra validation.
        if should_validate:
            score = _compute_validation_score(state.model, self._validate)
            state.record_validation(score, self._keep_last)
            monitor.record_validation(score, state.history.seconds)
        if is_periodic_validation and (is_continuation_step or (state.stopped_early and is_shared_step)):
            self._save_state(CONTINUATION)
        if state.stopped_early:
            return
        if should_save:
            self._save_state(STATE, is_continuable=is_shared_step and not is_extra_validation)
        if is_interrupted:
            distributed.wait_at_barrier()
            raise GlotflowError(f"{name}: stopped and saved at step {step}; run again to resume")
        self._timer_start = time.perf_counter()

    def _save_state(self, file_name: str, is_continuable: bool = True) -> None:
        self._checkpoint.save_state(self._state.state_dict() | {"is_continuable": is_continuable}, file_name)


def _reduce_counts(loss: Loss, has_stop_signal: bool) -> tuple[Loss, bool]:
    """Return `loss` with its counts summed over all processes, and whether any process has a stop signal."""
    sums = distributed.all_reduce_sum(loss.size, loss.reported_size, has_stop_signal)
    size, token_count, signal_count = map(int, sums)
    return Loss(loss.total, size, token_count), signal_count > 0


@torch.no_grad()
def _compute_validation_score(model: nn.Module, validate: Callable[[], float]) -> float:
    """Return the main process's `validate()`, computed in evaluation mode and mixed precision."""
    device = get_module_device(model)

    def compute_score(dtype: torch.dtype) -> float:
        with enable_mixed_precision(device, dtype):
            score = validate()
        return distributed.broadcast_object(score)

    model.eval()
    score = retry_on_overflow(compute_score, get_training_dtype(device), math.isfinite)
    model.train()
    return score
