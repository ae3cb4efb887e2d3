"""Conversion of result rows to DataFrames."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def build_data_frame(rows: Iterable[tuple[Any, ...]], column_types: Mapping[str, type]) -> "DataFrame":
    """Return `rows` as a DataFrame with the columns and types in `column_types`, even if there is no row."""
    import pandas as pd

    return pd.DataFrame(list(rows), columns=list(column_types)).astype(dict(column_types))
