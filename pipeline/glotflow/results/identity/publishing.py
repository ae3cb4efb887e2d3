"""Replacing a job's outputs. A model stays until its replacement is complete, and is then archived."""

import glob
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from glotflow.results.identity.store import Manifest, ResultStore, build_manifest, hash_path

log = logging.getLogger(__name__)

ARCHIVE = "archive"
STAGING = ".staging"


def prepare_outputs(store: ResultStore, outputs: Iterable[Path]) -> dict[Path, Path]:
    """Register `outputs` in `store` as pending, and return their write paths. Models are staged."""
    write_paths = {}
    for path in outputs:
        if not store.read_manifest(path):  # Or a kill would leave an output that looks like one of 0.1.0.
            store.write_manifest(path, Manifest(released_digest=hash_path(path) if path.exists() else None))
        write_paths[path] = path
        if store.is_model(path):
            write_paths[path] = store.directory / STAGING / store.get_relative_path(path)
            if write_paths[path].exists():  # Complete, as writes are atomic, but its job was killed.
                _archive_model(store, path, write_paths[path], Manifest())
    return write_paths


def publish_outputs(store: ResultStore, write_paths: dict[Path, Path], key: str) -> None:
    """Record the outputs in `write_paths` as the result of the job with `key`, and move staged models."""
    for path, write_path in write_paths.items():
        previous = store.read_manifest(path) or Manifest()
        manifest = build_manifest(write_path, key, previous.released_digest)
        if write_path != path and path.exists():
            _archive_model(store, path, path, previous)
        store.write_manifest(path, manifest)
        if write_path != path:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_path.rename(path)


def find_archives(store: ResultStore, path: Path) -> Iterator[ResultStore]:
    """Yield the archives that may hold an earlier version of the model at `path`."""
    if store.is_model(path):
        yield from map(ResultStore, (store.directory / ARCHIVE).glob(f"{glob.escape(path.name)}-*"))


def copy_path(source: Path, destination: Path, copy_file: Callable[[str, str], object]) -> None:
    """Replace `destination` with the file or directory `source`, calling `copy_file` for each file."""
    remove_path(destination)
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, copy_function=copy_file)
    else:
        copy_file(str(source), str(destination))


def remove_path(path: Path) -> None:
    """Remove the file, link or directory tree at `path`, if there is one."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _archive_model(store: ResultStore, path: Path, source: Path, manifest: Manifest) -> None:
    """Move `source`, a version of the model at `path`, to a results directory of its own."""
    digest = hash_path(source)
    name = f"{path.name}-{digest[:8]}"
    relative_path = store.get_relative_path(path)
    while hash_path(destination := store.directory / ARCHIVE / name / relative_path) != digest:
        if destination.exists():  # An archived model that was modified is not overwritten.
            name += "+"
        else:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.rename(destination)
            break
    remove_path(source)  # It is still there only if the archive had an identical model.
    if manifest.key:
        ResultStore(store.directory / ARCHIVE / name).write_manifest(destination, manifest)
    log.warning("%s: the previous model is archived at %s", path, destination)
