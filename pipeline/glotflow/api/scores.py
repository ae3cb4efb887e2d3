"""Reading the scores that a workflow run wrote."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from glotflow.api.arguments import StrPath, validate_paths
from glotflow.errors import InputError
from glotflow.results.records import SCHEMA

if TYPE_CHECKING:
    from pandas import DataFrame

_REQUIRED_COLUMNS = ("paper", "task", "system", "subset", "metric", "value")


def read_scores(paths: StrPath | Iterable[StrPath]) -> "DataFrame":
    """Return the score rows in `paths`: one or more results directories, `scores.parquet` or record files."""
    input_paths = validate_paths("paths", [paths] if isinstance(paths, str | os.PathLike) else paths)
    tables = [_read_score_file(_find_score_file(path)) for path in input_paths]
    table = pa.concat_tables([SCHEMA.empty_table(), *tables], promote_options="permissive")
    return table.to_pandas()


def _find_score_file(path: Path) -> Path:
    if not path.exists():
        raise InputError(path, None, "no such file or directory")
    if not path.is_dir():
        return path
    # The records under scores/ are no substitute: they include intermediate results and repeated rows.
    if not (path / "scores.parquet").is_file():
        problem = (
            "no scores.parquet; pass the results directory of a finished run, or record files in scores/"
        )
        raise InputError(path, None, problem)
    return path / "scores.parquet"


def _read_score_file(path: Path) -> pa.Table:
    try:
        table = pq.read_table(path)
    except pa.ArrowInvalid:
        raise InputError(path, None, "not a valid Parquet file") from None
    if missing_columns := [name for name in _REQUIRED_COLUMNS if name not in table.column_names]:
        raise InputError(path, None, f"not a score file: missing columns {', '.join(missing_columns)}")
    return table
