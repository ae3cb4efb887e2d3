"""A temporary copy of a text file, so that even a pipe can be validated before it is processed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from glotflow.io.text import read_lines


class LineSpool:
    """The lines of `path`, stored in `file`. Starting an iteration invalidates the previous iterator."""

    def __init__(self, path: Path, file: IO[str]) -> None:
        self.path = path
        self._file = file

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Yield (line number, line without terminator), as `read_lines` does."""
        self._file.seek(0)
        for line_number, line in enumerate(self._file, 1):
            yield line_number, line[:-1]


@contextmanager
def spool_lines(path: Path) -> Iterator[LineSpool]:
    """Read `path` once, and yield its lines as an iterable that can be traversed repeatedly."""
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for _, line in read_lines(path))
        yield LineSpool(path, file)
