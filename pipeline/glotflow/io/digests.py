"""Content digests of files, with a cache on disk so that an unchanged large file is read once."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

MIN_CACHED_BYTES = 1 << 16  # A smaller file is as quick to read as its cache entry.
DIGEST_LENGTH = 16

cache_directory: Path | None = None  # Set by the workflow and its jobs. None disables the cache.


def hash_file(path: Path) -> str:
    """Return the first `DIGEST_LENGTH` hexadecimal digits of the SHA-256 of `path`."""
    status = path.stat()
    if entry := _get_cache_entry(status):
        with suppress(OSError):
            timestamps, _, digest = entry.read_text().rpartition(" ")
            if timestamps == _format_timestamps(status) and len(digest) == DIGEST_LENGTH:
                return digest
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]
    _write_cache_entry(status, digest)
    return digest


def link_file(source: str | Path, destination: str | Path) -> None:
    """Hard-link `source` to `destination`, or else copy it, and cache the digest of the result."""
    digest = hash_file(Path(source))
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)
    _write_cache_entry(Path(destination).stat(), digest)


def _get_cache_entry(status: os.stat_result) -> Path | None:
    """Return the cache entry for `status`. It is named by inode, so it stays valid if the project moves."""
    if cache_directory is None or status.st_size < MIN_CACHED_BYTES:
        return None
    return cache_directory / f"{status.st_ino}-{status.st_size}"


def _format_timestamps(status: os.stat_result) -> str:
    # `cp -p` can restore the modification time, but every write updates the status change time.
    return f"{status.st_mtime_ns} {status.st_ctime_ns}"


def _write_cache_entry(status: os.stat_result, digest: str) -> None:
    if entry := _get_cache_entry(status):
        with suppress(OSError):  # The results may be read-only.
            entry.parent.mkdir(exist_ok=True)
            entry.write_text(f"{_format_timestamps(status)} {digest}")
