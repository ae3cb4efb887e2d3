"""Exceptions for errors that a user can correct, and how entry points report them."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class GlotflowError(Exception):
    """An error in the input or the settings. Commands report its message without a traceback."""


class InputError(GlotflowError):
    """An error in the file at `path`, on the 1-based `line` if that is known."""

    def __init__(self, path: Path, line: int | None, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}" if line else f"{path}: {problem}")


class SentenceError(GlotflowError):
    """An error in the sentence at `index` of a list. The caller can map `index` to a file and line."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return a hint for the unknown `name`: the closest of `known_names`, or else all of them."""
    names = sorted(known_names)
    if matches := difflib.get_close_matches(name.lower(), names, n=1):
        return f"did you mean '{matches[0]}'?"
    return f"choose from {', '.join(names)}" if names else "none is defined"


def get_first_line(error: Exception) -> str:
    """Return the first line of `str(error)`."""
    return str(error).strip().partition("\n")[0]


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn a `GlotflowError` or `OSError` into a message on standard error and exit status 1."""
    try:
        yield
    except (GlotflowError, OSError) as error:
        sys.exit(f"error: {error}")
