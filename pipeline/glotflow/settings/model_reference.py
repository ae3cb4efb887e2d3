"""Parsing the value of a setting that names a model."""

from pathlib import Path
from typing import Literal, NamedTuple


class ModelReference(NamedTuple):
    """A model that the workflow trains or generates, a local directory, or a Hugging Face Hub repository."""

    origin: Literal["trained", "generated", "local", "hub"]
    name: str  # Without the `model:` or `generated:` prefix.


def parse_model_reference(value: str) -> ModelReference:
    """Parse `value`, which is `model:NAME`, `generated:NAME`, an absolute path or a repository ID."""
    match value.partition(":"):
        case ("model", ":", name):
            return ModelReference("trained", name)
        case ("generated", ":", name):
            return ModelReference("generated", name)
    return ModelReference("local" if Path(value).is_absolute() else "hub", value)


def format_trained_model(name: str) -> str:
    """Return the setting value that refers to the model that the workflow trains as `name`."""
    return f"model:{name}"


def is_trained_model(value: str) -> bool:
    """Return whether `value` refers to a model that the workflow trains."""
    return parse_model_reference(value).origin == "trained"
