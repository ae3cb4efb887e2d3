"""Taking a job's outputs from another results directory, or from an archive, instead of running it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from glotflow.io.atomic import create_atomic_file
from glotflow.io.digests import link_file
from glotflow.io.file_names import ITEMS_SUFFIX
from glotflow.results.identity.publishing import copy_path, find_archives, prepare_outputs, publish_outputs
from glotflow.results.identity.store import ResultStore


def reuse_outputs(
    store: ResultStore, outputs: list[Path], key: str, other_stores: Sequence[ResultStore]
) -> Path | None:
    """Fill `outputs` with the results of a job with `key`, if `other_stores` or the archives have them all.

    Return the path that the first one came from, or None if the job has to run.
    """
    sources: dict[Path, tuple[ResultStore, Path]] = {}
    for path in outputs:
        for other in (*other_stores, *find_archives(store, path)):
            if other.has_result(source := other.directory / store.get_relative_path(path), key):
                sources[path] = other, source
                break
        else:
            return None
    if store.dry_run:
        for path, (other, source) in sources.items():
            if manifest := other.read_manifest(source):
                store.write_manifest(path, manifest)
    else:
        write_paths = prepare_outputs(store, outputs)
        for path, (_, source) in sources.items():
            (_copy_model if store.is_model(path) else _link_output)(source, write_paths[path])
        publish_outputs(store, write_paths, key)
    return sources[outputs[0]][1]


def _copy_model(source: Path, destination: Path) -> None:
    """With a hard link, overwriting one model's weights would destroy the other's."""
    with create_atomic_file(destination) as temporary_path:
        copy_path(source, temporary_path, shutil.copyfile)


def _link_output(source: Path, destination: Path) -> None:
    if source.suffix == ".parquet":
        destination.with_suffix(ITEMS_SUFFIX).unlink(missing_ok=True)
        if (items := source.with_suffix(ITEMS_SUFFIX)).exists():
            copy_path(items, destination.with_suffix(ITEMS_SUFFIX), link_file)
    copy_path(source, destination, link_file)
