"""The learning rate schedule, and the optimizer that turns a step's gradients into a weight update."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from glotflow.settings.base import TrainingConfig
from glotflow.training.muon import Muon

_SCALE_KEY = "share"  # The key of a parameter group's learning rate scale. Checkpoints store it.


def get_learning_rate(step: int, settings: TrainingConfig) -> float:
    """Return the learning rate at `step`, which counts from 1."""
    return settings.learning_rate * get_learning_rate_scale(step, settings)


def get_learning_rate_scale(step: int, settings: TrainingConfig) -> float:
    """Return the fraction of the peak learning rate at `step`, which counts from 1."""
    if step <= settings.warmup:
        return step / settings.warmup
    decay_start_step = max(settings.warmup, settings.decay_after, 1)
    if settings.schedule == "constant" or step <= decay_start_step:
        return 1.0
    if settings.schedule == "linear":
        return (settings.steps + 1 - step) / (settings.steps + 1 - decay_start_step)
    return math.sqrt(decay_start_step / step)


def get_last_shared_step(settings: TrainingConfig) -> int:
    """Return the last step up to which the learning rate would be the same with a larger `settings.steps`."""
    if settings.schedule == "linear":
        return min(settings.steps, max(settings.warmup, settings.decay_after))
    return settings.steps


class Optimizer:
    """AdamW, optionally with Muon for the weights of linear layers. It never synchronizes with the device.

    `learning_rate_scales` maps names of direct submodules of `model` to factors of the learning rate.
    """

    def __init__(
        self,
        model: nn.Module,
        settings: TrainingConfig,
        learning_rate_scales: Mapping[str, float] | None = None,
    ) -> None:
        trainable = {name: tensor for name, tensor in model.named_parameters() if tensor.requires_grad}
        muon_names = _list_linear_weight_names(model) if settings.optimiser == "muon" else set()
        adam_parameters = {name: tensor for name, tensor in trainable.items() if name not in muon_names}
        muon_parameters = {name: tensor for name, tensor in trainable.items() if name in muon_names}
        scales = learning_rate_scales or {}

        self._settings, self.parameters = settings, list(trainable.values())
        self._optimizers: list[Any] = [
            torch.optim.AdamW(
                _group_parameters(adam_parameters, scales),
                betas=(0.9, settings.beta2),
                weight_decay=settings.weight_decay,
                fused=True,
            )
        ]
        if muon_parameters:
            self._optimizers.append(Muon(_group_parameters(muon_parameters, scales), settings.weight_decay))

    def update_weights(self, step: int, size: float) -> Tensor:
        """Apply and clear the gradients, which are sums over `size` items, at the learning rate of `step`.

        Return the norm of the mean gradient before clipping.
        """
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        gradient_norm = nn.utils.get_total_norm(gradients) / size
        learning_rate = get_learning_rate(step, self._settings)
        for optimizer in self._optimizers:
            # The optimizer divides the gradients by `grad_scale` as it reads them, to average and clip them.
            optimizer.grad_scale = (gradient_norm / self._settings.clip).clamp(min=1).float() * size
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group[_SCALE_KEY]
            optimizer.step()
            optimizer.zero_grad()
        return gradient_norm

    def state_dict(self) -> list[dict[str, Any]]:
        """Return the state dict of AdamW, followed by that of Muon if it is in use."""
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state_dict(self, state_dicts: list[dict[str, Any]]) -> None:
        """Restore `state_dicts`, which `state_dict` returned."""
        for optimizer, state_dict in zip(self._optimizers, state_dicts, strict=True):
            optimizer.load_state_dict(state_dict)


def _list_linear_weight_names(model: nn.Module) -> set[str]:
    return {f"{name}.weight" for name, module in model.named_modules() if isinstance(module, nn.Linear)}


def _group_parameters(
    parameters: Mapping[str, nn.Parameter], learning_rate_scales: Mapping[str, float]
) -> list[dict[str, Any]]:
    """Return one parameter group for each distinct learning rate scale."""
    groups: dict[float, list[nn.Parameter]] = {}
    for name, parameter in parameters.items():
        submodule_name = name.partition(".")[0]
        groups.setdefault(learning_rate_scales.get(submodule_name, 1.0), []).append(parameter)
    return [{"params": group, _SCALE_KEY: scale} for scale, group in groups.items()]
