import pytest

from glotflow.io import parquet
from glotflow.io.parquet import count_rows, list_text_columns, read_column_batches, read_rows, write_shards

ROWS = [(index + 1, f"Sentence {index}.") for index in range(50)]


@pytest.fixture
def table_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 7)
    monkeypatch.setattr(parquet, "BATCHES_PER_SHARD", 3)
    assert write_shards(tmp_path, ["en"], ROWS) == len(ROWS)
    return tmp_path


def test_rows_round_trip_across_shards(table_directory):
    assert len(list(table_directory.iterdir())) == 3
    assert list(read_rows(table_directory)) == ROWS
    assert count_rows(table_directory) == len(ROWS)
    assert list_text_columns(table_directory) == ["en"]


@pytest.mark.parametrize("partition_count", [1, 4, 60])
def test_partitions_cover_every_row_in_order(table_directory, partition_count):
    actual = [
        text
        for index in range(partition_count)
        for batch in read_column_batches(table_directory, "en", index, partition_count)
        for text in batch
    ]
    assert actual == [text for _, text in ROWS]
