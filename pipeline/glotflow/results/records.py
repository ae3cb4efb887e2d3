"""Score records: Parquet files with one schema for every evaluation."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from glotflow.io import atomic
from glotflow.io.atomic import create_atomic_file
from glotflow.io.file_names import ITEMS_SUFFIX
from glotflow.results.papers import PAPERS
from glotflow.results.provenance import get_provenance
from glotflow.results.scores import Score, add_average_scores

if TYPE_CHECKING:
    from pandas import DataFrame

SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("paper", "task", "system", "subset", "metric")]
    + [("value", pa.float64()), ("n", pa.int64()), ("seed", pa.int64()), ("step", pa.int64())]
    + [(name, pa.float64()) for name in ("low", "high", "chance")]
    + [(name, pa.string()) for name in ("detail", "signature", "version", "libraries", "settings", "inputs")]
)
Items = Sequence[Mapping[str, Any]]


class SystemMetadata(BaseModel, frozen=True):
    """The columns that identify the evaluated system."""

    paper: Annotated[str, Field(pattern=f"^({'|'.join(PAPERS)})$")]
    system: str
    seed: int | None = None


def write_scores(
    path: Path,
    system_metadata: SystemMetadata,
    scores: Iterable[Score],
    step: int | None = None,
    items: Items = (),
) -> None:
    """Write `scores` to the record `path`, and the per-item results `items` beside it.

    `step` is the training step of the evaluated model.
    """
    if not atomic.should_publish_outputs():  # Only the main process writes, so only it hashes the inputs.
        return
    write_items(path, items)
    shared_columns = system_metadata.model_dump() | {"step": step} | get_provenance()
    _write_table(path, pa.Table.from_pylist([score._asdict() | shared_columns for score in scores], SCHEMA))


def write_items(record: Path, items: Items) -> None:
    """Write the per-item results `items` beside `record`, or remove stale ones if there are none."""
    if items:
        _write_table(get_items_path(record), pa.Table.from_pylist(list(items)))
    else:
        get_items_path(record).unlink(missing_ok=True)


def get_items_path(record: Path) -> Path:
    """Return the path of the per-item results of `record`."""
    return record.with_suffix(ITEMS_SUFFIX)


def read_scores(records: Iterable[Path]) -> "DataFrame":
    """Return the rows of all `records`, with the columns of `SCHEMA`."""
    return _read_records(records).to_pandas()


def write_derived_scores(path: Path, rows: "DataFrame", sources: "DataFrame") -> None:
    """Write `rows`, which summarize `sources`, to `path`. Rows without provenance inherit their versions."""
    versions = {name: "; ".join(sorted(set(sources[name].dropna()))) for name in ("version", "libraries")}
    default_provenance = {name: value for name, value in (get_provenance() | versions).items() if value}
    rows = rows.reindex(columns=SCHEMA.names).astype(object).fillna(default_provenance)
    _write_table(path, pa.Table.from_pandas(rows, SCHEMA, preserve_index=False).replace_schema_metadata())


def join_scores(records: list[Path], output_path: Path, system_metadata: SystemMetadata) -> None:
    """Write the scores in `records` to `output_path`, with their averages as scores of `system_metadata`."""
    import pandas as pd

    table = _read_records(records)
    rows, scores = table.to_pandas(), [Score(**row) for row in table.select(Score._fields).to_pylist()]
    means = pd.DataFrame([score for score in add_average_scores(scores) if score.subset == "avg"])
    write_derived_scores(output_path, pd.concat([rows, means.assign(**system_metadata.model_dump())]), rows)


def _read_records(records: Iterable[Path]) -> pa.Table:
    tables = (pq.read_table(record, schema=SCHEMA) for record in records)
    return pa.concat_tables([SCHEMA.empty_table(), *tables])


def _write_table(path: Path, table: pa.Table) -> None:
    with create_atomic_file(path) as temporary_path:
        pq.write_table(table, temporary_path)
