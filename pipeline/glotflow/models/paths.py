"""Validation of a model argument, which is a local directory or a Hugging Face Hub repository ID."""

import os
from pathlib import Path

from glotflow.errors import InputError

MISSING_DIRECTORY = "the model directory does not exist"


def require_model_directory(model_directory: Path) -> None:
    """Raise `InputError` unless `model_directory` is an existing directory."""
    if model_directory.is_dir():
        return
    if model_directory.exists():
        raise InputError(model_directory, None, "expected a model directory, got a file")
    is_unexpanded = os.path.isdir(os.path.expanduser(model_directory))  # noqa: PTH111, PTH112
    hint = "; '~' is not expanded here, so give the full path" if is_unexpanded else ""
    raise InputError(model_directory, None, MISSING_DIRECTORY + hint)


def check_model_path(model: str | Path) -> None:
    """Raise `InputError` if `model` is a file, or a missing path that cannot be a Hub repository ID.

    This makes no network request.
    """
    if Path(model).exists() or not _is_repository_id(str(model)):
        require_model_directory(Path(model))


def is_missing_model_directory(model: str | Path) -> bool:
    """Return whether `model`, which has just failed to load, is best reported as a missing directory.

    A name such as `models/bert` is both a relative path and a valid repository ID. It counts as a path if
    its parent directory exists and the attempt to load it left no configuration file in the Hub cache.
    """
    from huggingface_hub import try_to_load_from_cache

    if Path(model).exists() or not Path(model).parent.is_dir():
        return False
    file_names = ("config.json", "tokenizer_config.json")
    return not any(isinstance(try_to_load_from_cache(str(model), name), str) for name in file_names)


def _is_repository_id(name: str) -> bool:
    """Return False for an absolute path, a leading `.` or `~`, several slashes or any other invalid ID."""
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return True
