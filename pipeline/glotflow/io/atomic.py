"""Atomic output: files and directories are written to a temporary path, and renamed when complete."""

import errno
import json
import os
import shutil
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from glotflow.errors import GlotflowError, InputError

_IS_DISCARDING = ContextVar("is_discarding_outputs", default=False)

# Libraries wrap these errors in other exception types, so they are recognized by their text.
_DISK_FULL_MESSAGES = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


@contextmanager
def discard_outputs() -> Iterator[None]:
    """Discard the atomic outputs that this thread writes inside the context.

    All processes of a distributed job run the same code, and all but the main process run it in this context.
    """
    token = _IS_DISCARDING.set(True)
    try:
        yield
    finally:
        _IS_DISCARDING.reset(token)


def should_publish_outputs() -> bool:
    """Return False inside `discard_outputs`, and otherwise True."""
    return not _IS_DISCARDING.get()


@contextmanager
def create_atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds."""
    with _create_temporary_path(path) as temporary_path:
        yield temporary_path
        if should_publish_outputs():
            _apply_default_modes(temporary_path)
            _replace_path(temporary_path, path)


@contextmanager
def _create_temporary_path(path: Path) -> Iterator[Path]:
    """Yield a path in a temporary directory beside `path`, and report a full disk as an `InputError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = ".discarded-"
    if should_publish_outputs():
        prefix = f".draft-{zlib.crc32(os.fsencode(path.name)):08x}-"
        for stale_directory in path.parent.glob(f"{prefix}*"):  # A killed process left it.
            shutil.rmtree(stale_directory, ignore_errors=True)
    try:
        with TemporaryDirectory(dir=path.parent, prefix=prefix) as temporary_directory:
            yield Path(temporary_directory, path.name)
    except GlotflowError:
        raise
    except Exception as error:
        error_text = f"{error} {error.__context__}"
        if reason := next((message for message in _DISK_FULL_MESSAGES if message in error_text), None):
            raise InputError(path, None, f"not enough disk space to write the output ({reason})") from None
        raise


def _apply_default_modes(root: Path) -> None:
    """Give `root` and its contents the modes of newly created entries. safetensors creates files as 0600."""
    # A probe reflects default ACLs too, and reading the umask with `os.umask` is not thread-safe.
    probe = root.with_name(".mode-probe")
    probe.mkdir()
    directory_mode = stat.S_IMODE(probe.stat().st_mode)
    probe.rmdir()
    for path in (root, *root.rglob("*")):
        status = path.lstat()
        mode = directory_mode if stat.S_ISDIR(status.st_mode) else directory_mode & 0o666
        is_link = stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_nlink > 1)
        if not is_link and stat.S_IMODE(status.st_mode) != mode:
            with suppress(PermissionError):  # FAT and some network file systems have fixed modes.
                path.chmod(mode)


def _replace_path(temporary_path: Path, path: Path) -> None:
    if temporary_path.is_file():
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
    elif path.is_dir():
        shutil.move(path, temporary_path.with_name(f"{path.name}.replaced"))
    temporary_path.replace(path)


@contextmanager
def create_atomic_directory(path: Path) -> Iterator[Path]:
    """Yield an empty temporary directory that replaces `path` if the block succeeds."""
    with create_atomic_file(path) as temporary_path:
        temporary_path.mkdir()
        yield temporary_path


@contextmanager
def create_user_output(path: Path, is_replaceable: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    """Yield a temporary path for a file or directory that is then moved to `path`, which a user named.

    An existing file is replaced only if `is_replaceable` accepts it, and a directory's entries are added
    to an existing directory. After any other conflict, the output is saved beside `path` and
    `InputError` names that path.
    """
    path = path.resolve()
    with _create_temporary_path(path) as temporary_path:
        yield temporary_path
        _apply_default_modes(temporary_path)
        if not os.path.lexists(path) or (path.is_file() and is_replaceable and is_replaceable(path)):
            _replace_path(temporary_path, path)
        elif _can_merge(temporary_path, path):
            for entry in sorted(temporary_path.iterdir()):
                shutil.move(entry, path / entry.name)
        else:
            candidates = (path.with_stem(f"{path.stem}-{index}") for index in count(1))
            fallback_path = next(candidate for candidate in candidates if not os.path.lexists(candidate))
            _replace_path(temporary_path, fallback_path)
            message = f"another process wrote to this path concurrently; the output is in {fallback_path}"
            raise InputError(path, None, message)


def _can_merge(source: Path, target: Path) -> bool:
    """Return whether `source` and `target` are directories with no entry name in common."""
    if not (source.is_dir() and target.is_dir()):
        return False
    return not any(os.path.lexists(target / entry.name) for entry in source.iterdir())


def write_json(path: Path, content: Any) -> None:
    """Write `content` to `path` atomically, as indented UTF-8 JSON."""
    with create_atomic_file(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """Return the JSON value in `path`, or raise `InputError` with the line of a syntax error."""
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(path, error.lineno, f"this is not valid JSON ({error.msg})") from None
