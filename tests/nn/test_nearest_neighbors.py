import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from glotflow.nn import devices, nearest_neighbors
from glotflow.nn.nearest_neighbors import find_bidirectional_neighbors, find_nearest_neighbors


def search_by_brute_force(queries, keys, k):
    queries, keys = (
        matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-30)
        for matrix in (queries, keys)
    )
    cosines = (queries[:, None] * keys).sum(2)
    indices = np.argsort(-cosines, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(cosines, indices, 1), indices


def generate_vectors(rng, count, distribution):
    vectors = rng.normal(size=(count, 24))
    if distribution == "clustered":  # The differences are below the resolution of int8.
        vectors[:, 0] += 12
    elif distribution == "repeated":
        vectors = np.vstack([vectors[:2], np.zeros(24)])[rng.integers(min(count, 2) + 1, size=count)]
    return (vectors * 2.0 ** rng.integers(-5, 5, (count, 1))).astype(np.float32)


@pytest.mark.parametrize("shortlist_dtype", ["float32", "float16", "int8"])
@settings(max_examples=40)
@given(
    sizes=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    k=st.integers(1, 5),
    distribution=st.sampled_from(["isotropic", "clustered", "repeated"]),
    block_size=st.sampled_from([7, 32, 4_096]),
)
def test_blocked_search_equals_brute_force_and_breaks_ties_by_index(
    shortlist_dtype, sizes, k, distribution, block_size
):
    rng = np.random.default_rng(sizes)
    sources, targets = (generate_vectors(rng, count, distribution) for count in sizes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nearest_neighbors, "BLOCK_SIZE", block_size)
        patch.setattr(nearest_neighbors, "has_int8", lambda device: shortlist_dtype == "int8")
        patch.setattr(devices, "has_float16", lambda device: shortlist_dtype == "float16")
        actual = [
            *find_bidirectional_neighbors(sources, targets, k),
            find_nearest_neighbors(sources, targets, k),
        ]
    for (cosines, indices), inputs in zip(
        actual, [(sources, targets), (targets, sources), (sources, targets)], strict=True
    ):
        expected = search_by_brute_force(*(matrix.astype(float) for matrix in inputs), k)
        np.testing.assert_allclose(cosines, expected[0], atol=1e-6)
        assert indices.tolist() == expected[1].tolist()


def test_search_with_grouped_top_k_equals_brute_force():
    rng = np.random.default_rng(0)
    sources, targets = generate_vectors(rng, 1_400, "isotropic"), generate_vectors(rng, 1_500, "isotropic")
    forward, backward = find_bidirectional_neighbors(sources, targets, 4)
    assert forward.indices[:99].tolist() == search_by_brute_force(sources[:99], targets, 4)[1].tolist()
    assert backward.indices[-99:].tolist() == search_by_brute_force(targets[-99:], sources, 4)[1].tolist()


def test_empty_queries_give_an_empty_result():
    assert find_nearest_neighbors(np.zeros((0, 3)), np.ones((20, 3)), 4).indices.shape == (0, 4)
