"""Extraction of a single member from a zip or tar archive."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO

from glotflow.errors import InputError
from glotflow.io.atomic import create_atomic_file

_ARCHIVE_ERRORS = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)
_MAX_LISTED_MEMBERS = 8


def extract_archive_member(archive: Path, member: str, output_path: Path) -> None:
    """Copy the only file in `archive` whose path ends with the glob pattern `member` to `output_path`.

    Member names are never used as output paths, which rules out path traversal.
    """
    matching_names, other_names = [], []
    with create_atomic_file(output_path) as temporary_path:
        try:
            for name, member_file in _iterate_members(archive):
                is_macos_metadata = PurePosixPath(name).name.startswith("._")
                if not is_macos_metadata and fnmatchcase(f"/{name}".lower(), f"*/{member}".lower()):
                    matching_names.append(name)
                    with temporary_path.open("wb") as output_file:
                        shutil.copyfileobj(member_file, output_file)
                else:
                    other_names.append(name)
        except _ARCHIVE_ERRORS:
            raise InputError(archive, None, "not a complete, readable zip or tar archive") from None
        if len(matching_names) != 1:
            candidates = ", ".join((matching_names or other_names)[:_MAX_LISTED_MEMBERS])
            problem = f"{len(matching_names)} files match '{member}'"
            raise InputError(
                archive, None, f"{problem}; select one with {{archive: …, member: …}}: {candidates}"
            )


def _iterate_members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zip_file:
            for name in (entry.filename for entry in zip_file.infolist() if not entry.is_dir()):
                with zip_file.open(name) as file:
                    yield name, file
        return
    with tarfile.open(archive) as tar_file:
        for entry in tar_file:
            if entry.isfile() and (content := tar_file.extractfile(entry)):
                yield entry.name, content
