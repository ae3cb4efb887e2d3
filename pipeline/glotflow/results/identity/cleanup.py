"""Finding the archived models and the checkpoints that `glotflow clean` can remove."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from glotflow.results.identity.checkpoint_files import COMPLETED
from glotflow.results.identity.publishing import ARCHIVE


class Removable(NamedTuple):
    """A directory that can be deleted without making any result stale."""

    kind: str
    byte_count: int
    path: Path


def find_removable(results: Path, include_latest: bool) -> Iterator[Removable]:
    """Yield the archives and old checkpoints in `results`.

    A job's latest checkpoint resumes or continues its training, and is yielded only with `include_latest`.
    """
    for archive in sorted((results / ARCHIVE).glob("*/")):
        yield Removable("archive", _count_bytes(archive), archive)
    for root in sorted((results / "checkpoints").glob("*/")):
        directories = sorted(root.glob("*/"), key=lambda directory: directory.stat().st_mtime_ns)
        for directory in directories:
            is_latest = directory == directories[-1]
            is_empty = all(path.name == COMPLETED for path in directory.iterdir())
            if not is_empty and (include_latest or not is_latest):
                kind = "latest checkpoint" if is_latest else "old checkpoint"
                yield Removable(kind, _count_bytes(directory), directory)


def _count_bytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())
