import torch
from hypothesis import given
from hypothesis import strategies as st

from glotflow.nn.top_k import select_top_k, select_top_k_candidates


@given(
    st.integers(0, 5), st.integers(1, 3_000), st.integers(1, 12), st.sampled_from([3, 10**6]), st.booleans()
)
def test_select_top_k_matches_torch(row_count, column_count, k, value_count, is_transposed):
    generator = torch.Generator().manual_seed(k)
    scores = torch.randint(value_count, (row_count, column_count), generator=generator).float()
    scores = scores.T.contiguous().T if is_transposed else scores
    values, indices = select_top_k(scores, min(k, column_count))
    assert torch.equal(values, scores.topk(min(k, column_count)).values)
    assert torch.equal(scores.gather(1, indices), values)
    assert all(len(set(row)) == len(row) for row in indices.tolist())


@given(st.sampled_from([32, 50, 640]), st.integers(1, 5), st.integers(0, 110), st.booleans())
def test_candidates_include_the_top_k_above_the_threshold(column_count, k, min_threshold, is_transposed):
    generator = torch.Generator().manual_seed(k)
    scores = torch.randint(100, (6, column_count), generator=generator, dtype=torch.int32)
    scores = scores.T.contiguous().T if is_transposed else scores
    thresholds = torch.arange(6, dtype=torch.int32) + min_threshold
    candidates = select_top_k_candidates(scores, k, thresholds)
    for row, threshold, values, indices in zip(scores, thresholds, *candidates, strict=True):
        is_above = values > threshold
        assert sorted(values[is_above].tolist())[-k:] == sorted(row[row > threshold].tolist())[-k:]
        assert torch.equal(row[indices[is_above]], values[is_above])
