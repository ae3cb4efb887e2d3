"""The names of checkpoint directories."""

import re
from typing import Any

from pydantic import BaseModel

from glotflow.results.identity.keys import (
    EXECUTION_SETTINGS,
    hash_json,
    is_training_block,
    normalize_settings,
)
from glotflow.results.provenance import compute_fingerprint

_ADDED_SETTINGS = re.compile(r", (compile=\w+|init_from=None)")


def compute_checkpoint_name(key: Any) -> str:
    """Return `FAMILY-RUN` for the settings and input paths in `key`. FAMILY does not depend on `steps`."""
    family = hash_json(normalize_settings(key, (*EXECUTION_SETTINGS, "steps")))
    return f"{family}-{hash_json(normalize_settings(key))[:8]}"


def compute_released_name(key: Any) -> str:
    """Return the name that version 0.1.0 gave the same checkpoint. It hashed the `repr` of the settings."""
    return compute_fingerprint(_convert_to_released(key))


class _Repr(str):
    def __repr__(self) -> str:
        return str(self)


def _convert_to_released(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return _Repr(
            _ADDED_SETTINGS.sub("", repr(value))
            .replace("Config(", "(")
            .replace("ModelTraining(", "Training(")
        )
    if isinstance(value, dict):
        return {
            name: _convert_to_released(entry)
            for name, entry in value.items()
            if not (is_training_block(value) and _ADDED_SETTINGS.fullmatch(f", {name}={entry}"))
        }
    return list(map(_convert_to_released, value)) if isinstance(value, list | tuple) else value
