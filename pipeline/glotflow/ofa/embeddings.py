"""Low-rank factorization of an embedding matrix, and initialization of the target embeddings."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from glotflow.nn.matmul import compute_matmul, compute_transposed_matmul


class Factors(NamedTuple):
    """An embedding matrix as the product F @ P. The field names are the keys of the stored factors."""

    coordinates: Tensor  # F: (vocabulary_size, rank)
    primitives: Tensor | None = None  # P: (rank, embedding_size), with the singular values; None at full rank

    def compute_product(self) -> Tensor:
        """Return the embedding matrix, (vocabulary_size, embedding_size)."""
        if self.primitives is None:
            return self.coordinates
        return compute_matmul(self.coordinates, self.primitives)

    def truncate_rank(self, rank: int) -> "Factors":
        """Return the factors of the leading `rank` singular values."""
        assert self.primitives is not None
        return Factors(self.coordinates[:, :rank].contiguous(), self.primitives[:rank].clone())


def factorize_embeddings(embeddings: Tensor, rank: int) -> Factors:
    """Return the uncentered SVD of `embeddings`, (vocabulary_size, embedding_size), truncated to `rank`.

    It is computed from the Gram matrix, which is only (embedding_size, embedding_size).
    """
    gram_matrix = sum(compute_transposed_matmul(chunk, chunk).double() for chunk in embeddings.split(1 << 12))
    eigenvalues, eigenvectors = (part.flip(-1)[..., :rank] for part in torch.linalg.eigh(gram_matrix))
    singular_values = eigenvalues.clamp(min=eigenvalues[0] * 1e-12).sqrt()
    coordinates = compute_matmul(embeddings, (eigenvectors / singular_values).to(embeddings))
    return Factors(coordinates, (eigenvectors * singular_values).T.to(embeddings).contiguous())


def initialize_rows(source: Tensor, weights: sparse.csr_array, seed: int) -> Tensor:
    """Return `weights` @ `source`, where `weights` is (target vocabulary, source vocabulary).

    A row without weights is sampled with `seed` from a Gaussian with the mean and standard deviation of
    `source`. If `source` is a bias vector, such a row is set to the mean.
    """
    source_size = weights.shape[1]  # `source` may have unused rows beyond the vocabulary.
    source_rows = source[:source_size].reshape(source_size, -1)
    target_rows = torch.from_numpy(weights @ source_rows.numpy())
    if len(empty_indices := np.flatnonzero(np.diff(weights.indptr) == 0)):
        mean = source_rows.mean(0)
        squared_error = sum((chunk - mean).square_().sum(0) for chunk in source_rows.split(1 << 10))
        standard_deviation = (squared_error / source_size) ** 0.5
        noise = torch.randn(len(empty_indices), len(mean), generator=torch.Generator().manual_seed(seed))
        noise.mul_(standard_deviation * (source.ndim > 1))
        target_rows[torch.from_numpy(empty_indices)] = noise.add_(mean)
    return target_rows.reshape(-1, *source.shape[1:])


def build_target_factors(
    source_embeddings: Tensor, weights: sparse.csr_array, ranks: list[int], seed: int
) -> list[Factors]:
    """Return the target embeddings for each of `ranks`, by `initialize_rows` with `weights` and `seed`.

    All ranks below full rank share one factorization of `source_embeddings`.
    """
    low_ranks = [rank for rank in ranks if rank < source_embeddings.shape[1]]
    if low_ranks:
        coordinates, primitives = factorize_embeddings(source_embeddings[: weights.shape[1]], max(low_ranks))
        low_rank_factors = Factors(initialize_rows(coordinates, weights, seed), primitives)
    return [
        low_rank_factors.truncate_rank(rank)
        if rank in low_ranks
        else Factors(initialize_rows(source_embeddings, weights, seed))
        for rank in ranks
    ]
