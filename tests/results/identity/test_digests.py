import hashlib
import os
import time

import pytest

from glotflow.io import digests
from tests.helpers import write_file

CONTENT = b"a" * digests.MIN_CACHED_BYTES


@pytest.fixture
def hashed_files(tmp_path, monkeypatch):
    """Enable the cache, and return a list of the files that are then read."""
    files, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(digests, "cache_directory", tmp_path / "cache")
    monkeypatch.setattr(
        hashlib, "file_digest", lambda file, name: files.append(file) or file_digest(file, name)
    )
    return files


def test_an_unchanged_large_file_is_read_once_even_after_a_move_or_a_link(tmp_path, hashed_files):
    (tmp_path / "first").mkdir()
    actual = [digests.hash_file(write_file(tmp_path / "first/input", CONTENT))]
    path = (tmp_path / "first").rename(tmp_path / "second") / "input"
    actual.append(digests.hash_file(path))
    digests.link_file(path, tmp_path / "link")
    actual += [digests.hash_file(path), digests.hash_file(tmp_path / "link")]
    assert actual == [hashlib.sha256(CONTENT).hexdigest()[:16]] * 4
    assert len(hashed_files) == 1


def test_an_overwrite_with_the_same_size_and_modification_time_is_noticed(tmp_path, hashed_files):
    before = digests.hash_file(path := write_file(tmp_path / "input", CONTENT))
    status = path.stat()
    time.sleep(0.02)  # More than the resolution of file times.
    write_file(path, CONTENT.upper())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digests.hash_file(path) != before
