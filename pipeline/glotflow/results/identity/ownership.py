"""Which config file a results directory belongs to. Two files with one stem would otherwise share it."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glotflow import HOME
from glotflow.errors import GlotflowError
from glotflow.io.atomic import read_json, write_json
from glotflow.results.identity.store import MANIFESTS

log = logging.getLogger(__name__)

OWNERS = Path(MANIFESTS, ".configs.json")
PRESETS = (HOME / "config").resolve()


def check_owner(results: Path, config_files: Sequence[Path]) -> None:
    """Raise an error if `results` was made by another config file that still exists.

    Files with one stem share the directory only where one overlays the other in `config_files`.
    """
    current = _select_owners(results, config_files)
    if len(current) > 1:
        log.warning("%s have one stem, so they share %s", " and ".join(map(str, sorted(current))), results)
    owners = read_json(results / OWNERS) if (results / OWNERS).exists() else []
    # An owner with another stem came with a copied or renamed directory.
    recorded = [_resolve_owner(owner) for owner in owners if owner["stem"] == results.name]
    added = current.difference(*recorded)
    for paths in recorded:
        if added and paths and current.isdisjoint(paths):
            raise GlotflowError(
                f"{results} holds the results of {paths[0]}, and {min(added)} has the same stem; rename"
                f" one of the two files, or delete {results / OWNERS} to give the directory to the second"
            )


def record_owner(results: Path, config_files: Sequence[Path]) -> None:
    """Record which of `config_files` own the directory `results`."""
    owners = [_describe_owner(path, results.name) for path in sorted(_select_owners(results, config_files))]
    if not (results / OWNERS).exists() or read_json(results / OWNERS) != owners:
        write_json(results / OWNERS, owners)


def _select_owners(results: Path, config_files: Sequence[Path]) -> set[Path]:
    return {path.resolve() for path in config_files if path.stem == results.name}


def _describe_owner(path: Path, stem: str) -> dict[str, Any]:
    """A file outside the working directory has two paths, since it may or may not move with the project."""
    if path.parent == PRESETS:
        return {"stem": stem, "is_preset": True, "paths": [path.name]}
    absolute_paths = [] if path.is_relative_to(Path.cwd()) else [str(path)]
    return {"stem": stem, "is_preset": False, "paths": [*absolute_paths, os.path.relpath(path)]}


def _resolve_owner(owner: dict[str, Any]) -> list[Path]:
    """Return the existing files that `owner` may refer to."""
    paths = [(PRESETS if owner["is_preset"] else Path()) / path for path in owner["paths"]]
    return [path.resolve() for path in paths if path.exists()]
