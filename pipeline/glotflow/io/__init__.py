"""Text input, atomic output, Parquet shards and file digests."""
