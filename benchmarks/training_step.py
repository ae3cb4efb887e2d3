"""The training step that is timed, which is the same for glotflow's models and for the baselines."""

from collections.abc import Callable
from typing import Any

from torch import nn

from glotflow.nn.devices import get_default_device
from glotflow.nn.loss import PreparedBatch
from glotflow.settings.base import TrainingConfig
from glotflow.training.gradients import GradientAccumulator
from glotflow.training.optimizer import Optimizer
from glotflow.training.prefetch import prefetch_items


def build_trainer(network: nn.Module, prepare_batch: Callable[[Any], PreparedBatch]) -> Callable[..., None]:
    """Return a function that updates `network` with fused Adam once per argument, after `prepare_batch`."""
    optimizer = Optimizer(network.to(get_default_device()).train(), TrainingConfig(learning_rate=1e-5))
    accumulator = GradientAccumulator(network, seed=0)

    def run_steps(*batches: Any) -> None:
        for index, batch in enumerate(prefetch_items(prepare_batch, batches, get_default_device())):
            optimizer.update_weights(1, accumulator.accumulate_gradients([(index, batch)]).size)

    return run_steps
