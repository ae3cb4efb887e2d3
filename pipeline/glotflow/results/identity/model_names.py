"""File names for the scores of local models. Version 0.1.0 derived them from the model's absolute path."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

SUFFIX_LENGTH = 8


def get_portable_name(name: str, label: str) -> str:
    """Return `name` with the digest of the model's path replaced by one of its `label` in the tables.

    A Hugging Face model's label is its path, so its name stays the same.
    """
    return name[:-SUFFIX_LENGTH] + hashlib.sha256(label.encode()).hexdigest()[:SUFFIX_LENGTH]


def rename_released_outputs(results: Path, labels: Mapping[str, str]) -> None:
    """Give scores and checkpoints in `results` their portable names. `labels` is keyed by the 0.1.0 names."""
    for name, label in labels.items():
        if (portable_name := get_portable_name(name, label)) != name:
            for pattern in (f"scores/**/{name}*", f"checkpoints/*{name}*"):
                for path in list(results.glob(pattern)):
                    if not (destination := path.with_name(path.name.replace(name, portable_name))).exists():
                        path.rename(destination)
