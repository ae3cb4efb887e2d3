"""The input and output types of the workload builders, and their shared helpers."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

from glotflow.nn.devices import get_default_device


class WorkloadContext(NamedTuple):
    """The directories that hold the workflow's results and the baseline checkouts."""

    results_directory: Path
    checkouts_directory: Path | None

    def find_checkout(self, name: str) -> Path | None:
        """Return the baseline checkout `name`, or None if it does not exist."""
        if self.checkouts_directory and (self.checkouts_directory / name).is_dir():
            return self.checkouts_directory / name
        return None


class Workload(NamedTuple):
    """A function to profile, and the baselines to compare it with."""

    name: str
    run: Callable[[], Any]
    baselines: Mapping[str, Callable[[], Any]] = {}  # The fastest one is reported.
    step_count: int = 1  # Measurements are reported per step.
    check_outputs: Callable[[Any, Any], None] | None = None  # Takes glotflow's output and a baseline's.


def select_size[T](paper_size: T, tiny_size: T) -> T:
    """Return `paper_size` on a GPU. Otherwise return `tiny_size`, for a smoke test."""
    return paper_size if torch.cuda.is_available() else tiny_size


def build_base_model(auto_class: Any, model_type: str, vocabulary_size: int) -> Any:
    """Return a randomly initialized `model_type` encoder of BERT base's size, on the default device."""
    tiny_dimensions = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 2}
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=vocabulary_size,
        max_position_embeddings=514,
        **select_size({}, tiny_dimensions),
    )
    with get_default_device():
        return auto_class.from_config(config)
