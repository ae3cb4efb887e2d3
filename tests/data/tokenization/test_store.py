from glotflow.data.tokenization.store import encode_corpus, join_stores
from glotflow.io import parquet
from glotflow.results.provenance import compute_fingerprint


def test_tokenization_is_independent_of_shard_count(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 70)
    parts = [tmp_path / str(shard) for shard in range(7)]
    for shard, directory in enumerate(parts):
        encode_corpus(demo / "corpora/related", demo / "bpe/related", directory, shard, len(parts))
    join_stores(parts, tmp_path / "joined")
    assert compute_fingerprint(tmp_path / "joined") == compute_fingerprint(demo / "tokens/related/related")
