"""Initialization of a training run from the stored model that `training.init_from` names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from glotflow.errors import InputError
from glotflow.models.serialization import read_model_metadata, read_weights


def load_initial_weights(network: nn.Module, model_directory: Path, model_type: str, **expected: Any) -> None:
    """Load the model of `model_type` in `model_directory` into `network`.

    `expected` holds the entries that its metadata file must have for the weights to be compatible.
    """
    metadata = read_model_metadata(model_directory, model_type)
    for name, value in expected.items():
        require_matching_property(model_directory, name, metadata.get(name), value)
    copy_weights(network.state_dict(), read_weights(model_directory), model_directory)


def copy_weights(target: Mapping[str, Tensor], stored: Mapping[str, Tensor], model_directory: Path) -> None:
    """Copy `stored`, read from `model_directory`, into the same-shaped tensors of `target`."""
    for name in sorted(target.keys() | stored.keys()):
        stored_shape, shape = (
            tuple(weights[name].shape) if name in weights else None for weights in (stored, target)
        )
        require_matching_property(model_directory, f"shape of {name}", stored_shape, shape)
    for name, tensor in target.items():
        tensor.copy_(stored[name])


def require_matching_property(model_directory: Path, name: str, stored: Any, expected: Any) -> None:
    """Raise `InputError` if the property `name` is `stored` in `model_directory`, not `expected`."""
    if stored != expected:
        values = f": got {stored}, expected {expected}"
        problem = f"training.init_from needs a model with the same {name} as this run"
        raise InputError(model_directory, None, problem + (values if len(values) < 120 else ""))
