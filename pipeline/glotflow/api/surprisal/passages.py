"""Conversion of lines and table rows to passages, which mark where each running text starts."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from glotflow.api.arguments import ParameterError
from glotflow.api.surprisal.options import SurprisalOptions
from glotflow.data.readers.stimuli import find_column_indices
from glotflow.errors import SentenceError


class Passage(NamedTuple):
    """A line or a table row."""

    position: int  # The index of the line or row, from 0.
    cells: tuple[Any, ...]  # The input values that start each of its output rows.
    words: Sequence[str]  # With `word_column`, the one cell, which may be empty.
    starts_text: bool


class TableLayout(NamedTuple):
    """The indices of a table's columns, by role."""

    text_index: int  # The text or word column.
    group_indices: Sequence[int]
    carried_indices: Sequence[int]  # The columns that are copied to the output.


def resolve_layout(header: Sequence[str], options: SurprisalOptions) -> TableLayout:
    """Find the columns that `options` names in `header`. Raise ParameterError unless each occurs once."""
    indices = []
    for parameter, name in options.input_columns:
        matches = find_column_indices(header, name)
        if len(matches) != 1:
            raise ParameterError(
                f"`{parameter}` {name!r} matches {len(matches) or 'no'} columns; "
                f"the columns are {', '.join(map(repr, header))}"
            )
        indices += matches
    text_index, *group_indices = indices
    if text_index in group_indices:
        raise ParameterError(f"`group_column` must differ from the scored column, got {header[text_index]!r}")
    is_text_carried = options.word_column is not None
    carried_indices = [index for index in range(len(header)) if is_text_carried or index != text_index]
    return TableLayout(text_index, group_indices, carried_indices)


def iterate_line_passages(lines: Iterable[str], options: SurprisalOptions) -> Iterator[Passage]:
    """Yield a passage for each non-blank line of `lines`. Its only cell is the line number."""
    follows_blank = True
    for position, line in enumerate(lines):
        if words := line.split():
            yield Passage(position, (position + 1,), words, follows_blank or options.context == "line")
        follows_blank = not words


def iterate_table_passages(
    rows: Iterable[tuple[int, Sequence[Any]]], layout: TableLayout, options: SurprisalOptions
) -> Iterator[Passage]:
    """Yield a passage for each (position, cells) of `rows`, except for a blank row, which has no cells.

    Raise SentenceError if the rows of a group are not consecutive.
    """
    follows_blank = True
    previous_group: list[str] = []
    # A temporary database spills to disk, so memory does not grow with the number of groups.
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE groups (name TEXT PRIMARY KEY)")
        for position, cells in rows:
            words = cells[layout.text_index].split() if cells else []
            starts_text, follows_blank = follows_blank or options.context == "line", not words
            if not cells:
                continue
            if layout.group_indices:
                group = [cells[index].strip() for index in layout.group_indices]
                starts_text, previous_group = group != previous_group, group
                if starts_text:
                    _register_group(database, dict(zip(options.group_columns, group, strict=True)), position)
            if options.word_column is not None:
                words = [" ".join(words)]
            yield Passage(
                position, tuple(cells[index] for index in layout.carried_indices), words, starts_text
            )


def _register_group(database: sqlite3.Connection, group: dict[str, str], position: int) -> None:
    """Add `group`, which maps column names to values and starts at `position`, to `database`."""
    name = ", ".join(f"{column} {value!r}" for column, value in group.items())
    if not all(group.values()):
        raise SentenceError(position, f"every row needs a value in `group_column`, got {name}")
    if not database.execute("INSERT OR IGNORE INTO groups VALUES (?)", [name]).rowcount:
        raise SentenceError(
            position,
            f"the rows of {name} are not consecutive; sort the table by group and then by reading order, "
            "or name every column that identifies a text in `group_column`",
        )
