"""Checking the models that `init_from` names against the results directory."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from glotflow.errors import GlotflowError
from glotflow.settings.base import ModelTrainingConfig


def check_initial_models(settings: Any, models_directory: Path, key_prefix: str = "") -> None:
    """Raise an error if an `init_from` under `settings` is in `models_directory`, which the run writes.

    `key_prefix` is the config path of `settings`, for the error message.
    """
    if isinstance(settings, ModelTrainingConfig):
        directory = settings.init_from
        if directory and Path(directory).resolve().is_relative_to(models_directory.resolve()):
            raise GlotflowError(
                f"{key_prefix}init_from: this run may replace {directory};"
                f" copy the model out of {models_directory} and set init_from to the copy"
            )
    elif isinstance(settings, BaseModel | dict):
        for name, entry in dict(settings).items():
            check_initial_models(entry, models_directory, f"{key_prefix}{name}.")
