"""The state of a training run: everything that a checkpoint stores."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from glotflow.nn.devices import get_module_device
from glotflow.nn.loss import Loss
from glotflow.settings.base import TrainingConfig
from glotflow.training.optimizer import Optimizer

TRACE_POINT_COUNT = 50


@dataclass
class TrainingHistory:
    """The progress and the loss curves of a run. Training losses are means over `Loss.size`."""

    step: int = 0
    best_step: int = 0
    best_score: float = math.inf
    seconds: float = 0.0  # Time in training steps, excluding validation.
    items: int = 0  # The sum of `Loss.size` over all steps.
    curve: list[dict[str, float]] = field(default_factory=list)  # One point for each validation.
    trace: list[tuple[int, float]] = field(default_factory=list)  # (last step, loss) of equal intervals.


class TrainingState:
    """The model, optimizer, history and best weights of a run with `settings`."""

    def __init__(self, model: nn.Module, optimizer: Optimizer, settings: TrainingConfig) -> None:
        self.model, self.optimizer, self.settings = model, optimizer, settings
        self.history = TrainingHistory()
        self.best_weights: dict[str, Tensor] = {}
        self.stopped_early = False
        # Columns: summed loss, size, gradient norm. They stay on the device, so a step never synchronizes.
        device = get_module_device(model)
        self._step_sums = torch.zeros(settings.steps, 3, dtype=torch.float64, device=device)
        self._sums_since_validation = self._step_sums.new_zeros(3)
        self._trace_interval = math.ceil(settings.steps / TRACE_POINT_COUNT)

    def record_step(self, step: int, loss: Loss, gradient_norm: Tensor) -> None:
        """Advance to `step`, whose `loss` is summed over all processes."""
        sums = torch.stack([loss.total, torch.full_like(loss.total, loss.size), gradient_norm])
        self._step_sums[step - 1] = sums
        self._sums_since_validation += sums
        self.history.step = step
        self.history.items += loss.size

    def is_loss_finite(self) -> bool:
        """Return whether all losses and gradient norms since the last validation are finite."""
        return bool(self._sums_since_validation.isfinite().all())

    def record_validation(self, score: float, keep_last: bool) -> None:
        """Add `score` to the history, and update the best weights and early stopping.

        With `keep_last`, the current weights become the best ones whatever `score` is.
        """
        history, settings = self.history, self.settings
        total, size, _ = self._sums_since_validation
        history.curve.append({"step": history.step, "train": (total / size).item(), "valid": score})
        self._sums_since_validation.zero_()
        if score < history.best_score or keep_last:
            history.best_step, history.best_score = history.step, score
            weights = _get_trainable_state(self.model)
            self.best_weights = {name: tensor.to("cpu", copy=True) for name, tensor in weights.items()}
        elif settings.patience:
            steps_since_best = history.step - history.best_step
            self.stopped_early = steps_since_best >= settings.patience * settings.validate_every

    def compute_trace(self) -> list[tuple[int, float]]:
        """Return the last step and the mean training loss of each of up to `TRACE_POINT_COUNT` intervals."""
        trace = []
        for interval_count, rows in enumerate(self._step_sums.cpu().split(self._trace_interval), 1):
            total, size, _ = rows.sum(0).tolist()
            if size:
                trace.append((min(interval_count * self._trace_interval, self.history.step), total / size))
        return trace

    def state_dict(self) -> dict[str, Any]:
        """Return the contents of a checkpoint file."""
        return {
            "model": _get_trainable_state(self.model),
            "optimiser": self.optimizer.state_dict(),
            "best": self.best_weights,
            "history": asdict(self.history),
            "step_sums": torch.cat([self._step_sums[: self.history.step], self._sums_since_validation[None]]),
            "stopped_early": self.stopped_early,
        }

    def load_state_dict(self, saved_state: dict[str, Any]) -> None:
        """Restore `saved_state`, which this version or version 0.1.0 wrote."""
        self.model.load_state_dict(self.model.state_dict() | saved_state["model"])
        self.optimizer.load_state_dict(saved_state["optimiser"])
        self.best_weights = saved_state["best"]
        self.history = TrainingHistory(**saved_state["history"])
        self.stopped_early = saved_state.get("stopped_early", False)
        if "step_sums" in saved_state:
            saved_sums, stride = saved_state["step_sums"], 1
        else:  # Version 0.1.0 saved one row for each trace interval.
            saved_sums, stride = saved_state["sums"], self._trace_interval
        rows = self._step_sums[: self.history.step : stride]
        rows.copy_(saved_sums[: len(rows)])
        self._sums_since_validation.copy_(saved_sums[-1])


def _get_trainable_state(model: nn.Module) -> dict[str, Tensor]:
    """Return the state dict of `model` without its frozen parameters, which may be the majority."""
    parameters = model.named_parameters(remove_duplicate=False)
    frozen_names = {name for name, parameter in parameters if not parameter.requires_grad}
    return {name: tensor for name, tensor in model.state_dict().items() if name not in frozen_names}
