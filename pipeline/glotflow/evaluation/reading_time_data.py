"""Reading-time tables and word frequencies, merged into one row per word."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pandas as pd
import regex

from glotflow.data.readers.stimuli import find_column_indices, open_stimulus_table
from glotflow.data.readers.tables import read_table, select_columns, split_cells
from glotflow.errors import InputError
from glotflow.evaluation.reading_times import select_regression_rows
from glotflow.io.atomic import create_atomic_file
from glotflow.io.line_spool import spool_lines
from glotflow.io.text import read_lines
from glotflow.settings.language_model_tasks import ReadingTimeColumns

log = logging.getLogger(__name__)

MIN_FREQUENCY_COVERAGE = 0.5  # The proportion of the words that must have a positive count.
_MISSING_VALUES = ("", "na", "n/a", "#n/a", "nan", "null", ".")
_FREQUENCY_COLUMNS = {"word": ("word",), "count": ("count", "frequency", "freq", "freqcount")}
_NATURAL_STORIES_UNIGRAM = re.compile(r"\d+\.\d+\.\w+\t1\t")  # A token code and the n-gram order.
_WORD_CORE = regex.compile(r"[^\p{P}\p{S}](?:.*[^\p{P}\p{S}])?")


@dataclass(slots=True)
class _WordTimes:
    """The word at one position, the file and line that first give it, and the sum of its reading times."""

    word: str
    path: Path
    line_number: int
    time_sum: float = 0
    time_count: int = 0


def prepare_reading_times(
    files: list[Path], frequencies: list[Path], output_path: Path, columns: ReadingTimeColumns
) -> None:
    """Write `read_reading_times` of `files` to `output_path`, with the columns `length` and `log_frequency`.

    The smallest positive count in `frequencies` is added to every count, so their unit does not matter.
    """
    words = read_reading_times(files, columns)
    count_by_key = read_frequencies(frequencies)
    counts = words["word"].map(lambda word: count_by_key.get(compute_frequency_key(word), 0.0))
    coverage = (counts > 0).mean()
    log.info(
        "%d words in %d texts; %.1f%% have a count", len(words), words["group"].nunique(), 100 * coverage
    )
    if coverage < MIN_FREQUENCY_COVERAGE:
        problem = f"only {coverage:.0%} of the words in {files[0]} have a positive count"
        raise InputError(frequencies[0], None, f"{problem}; expected at least {MIN_FREQUENCY_COVERAGE:.0%}")
    words["length"] = words["word"].map(lambda word: len(regex.findall(r"\X", word)))
    words["log_frequency"] = (counts + min(filter(None, count_by_key.values()))).map(math.log)
    select_regression_rows(words, [])  # Rejects a table that is too small before any model runs.
    with create_atomic_file(output_path) as temporary_path:
        words.to_parquet(temporary_path, index=False)


def read_reading_times(paths: Sequence[Path], columns: ReadingTimeColumns) -> pd.DataFrame:
    """Return the columns `group position word time` of the tables `paths`, sorted by group and position.

    `time` is the mean over the word's rows, or NaN if none of them has a time.
    """
    texts: dict[str, dict[int, _WordTimes]] = defaultdict(dict)
    for path in paths:
        for line_number, row in _read_rows(path, columns):
            for key in ("word", "group"):
                if not row[key]:
                    raise InputError(path, line_number, f"the column '{getattr(columns, key)}' is empty")
            position = _parse_number(path, line_number, columns.position, row["position"])
            if not position.is_integer():
                raise InputError(
                    path, line_number, f"'{columns.position}' must be an integer, got {position}"
                )
            entry = texts[row["group"]].setdefault(int(position), _WordTimes(row["word"], path, line_number))
            if entry.word != row["word"]:
                raise InputError(
                    path,
                    line_number,
                    f"{columns.group} {row['group']}, {columns.position} {int(position)} is '{row['word']}',"
                    f" but '{entry.word}' at {entry.path}:{entry.line_number};"
                    " columns.group must identify one text",
                )
            if row["time"].casefold() not in _MISSING_VALUES:
                entry.time_sum += _parse_number(path, line_number, columns.time, row["time"])
                entry.time_count += 1
    if not texts:
        raise InputError(paths[0], None, "the table has no rows")
    for group, text in texts.items():
        _check_consecutive_positions(group, text, columns)
    rows = [
        (group, position, entry.word, entry.time_sum / entry.time_count if entry.time_count else math.nan)
        for group, text in sorted(texts.items())
        for position, entry in sorted(text.items())
    ]
    return pd.DataFrame(rows, columns=["group", "position", "word", "time"])


def read_frequencies(paths: Sequence[Path]) -> dict[str, float]:
    """Return the counts in `paths` by `compute_frequency_key`.

    The counts of different spellings with one key are summed, and a repeated spelling counts once per file.
    """
    count_by_key: dict[str, float] = defaultdict(float)
    for path in paths:
        count_by_word = {}
        for line_number, row in _read_frequency_rows(path):
            count_by_word[row["word"]] = count = _parse_number(path, line_number, "count", row["count"])
            if count < 0:
                raise InputError(path, line_number, f"'count' must not be negative, got {row['count']}")
        for word, count in count_by_word.items():
            count_by_key[compute_frequency_key(word)] += count
    return dict(count_by_key)


def compute_frequency_key(word: str) -> str:
    """Return `word` without case, spaces and outer punctuation. Punctuation alone is its own key."""
    text = "".join(word.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
    return match[0] if (match := _WORD_CORE.search(text)) else text


def _read_rows(path: Path, columns: ReadingTimeColumns) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the numbered rows of `path`, keyed by the field names of `columns`."""
    with spool_lines(path) as lines:
        table = open_stimulus_table(lines, [name for _, name in columns])
        column_indices = {}
        for key, name in columns:
            if len(indices := find_column_indices(table.header, name)) != 1:
                problem = f"expected one column '{name}' (the setting columns.{key}), got the header"
                raise InputError(path, table.header_line_number, f"{problem} {', '.join(table.header)}")
            column_indices[key] = indices[0]
        yield from select_columns(path, table.iterate_rows(), column_indices, len(table.header))


def _read_frequency_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the numbered rows of a table of words and counts, or of Natural Stories' `freqs-1.tsv`."""
    if not _NATURAL_STORIES_UNIGRAM.match(next((line for _, line in read_lines(path) if line.strip()), "")):
        yield from read_table(path, _FREQUENCY_COLUMNS, _FREQUENCY_COLUMNS)
        return
    rows = split_cells(path, read_lines(path), "\t")
    for line_number, row in select_columns(path, rows, {"code": 0, "word": 2, "count": 3}, 5):
        if row["code"].endswith(".word"):  # The other rows count its tokens, and the word with punctuation.
            yield line_number, row


def _parse_number(path: Path, line_number: int, column: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        hint = " with a decimal point and no comma" if "," in text else ""
        raise InputError(path, line_number, f"'{column}' must be a finite number{hint}, got '{text}'")
    return value


def _check_consecutive_positions(
    group: str, text: Mapping[int, _WordTimes], columns: ReadingTimeColumns
) -> None:
    for previous, position in pairwise(sorted(text)):
        if position != previous + 1:
            raise InputError(
                text[position].path,
                text[position].line_number,
                f"{columns.group} {group} has no {columns.position} {previous + 1}; a model needs every word"
                f" as context, so add its row with an empty '{columns.time}'",
            )
