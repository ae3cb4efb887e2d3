import numpy as np
import pytest

from glotflow.evaluation.retrieval import SentenceEmbeddings, compute_translation_ranks
from tests.helpers import run_cli_subprocess


def test_ranks_equal_those_of_a_full_sort():
    rng = np.random.default_rng(0)
    source = rng.normal(size=(70, 6))
    target = (source + rng.normal(size=source.shape)) * rng.uniform(0.1, 9, (70, 1))
    cosines = source @ target.T / np.outer(*(np.linalg.norm(vectors, axis=1) for vectors in (source, target)))
    actual = compute_translation_ranks(
        *(SentenceEmbeddings(vectors, np.arange(70)) for vectors in (source, target))
    )
    for ranks, similarities in zip(actual, (cosines, cosines.T), strict=True):
        assert (
            ranks.tolist()
            == np.minimum((similarities >= similarities.diagonal()[:, None]).sum(1), 11).tolist()
        )


def test_any_occurrence_of_a_repeated_translation_is_correct():
    source = SentenceEmbeddings(np.array([[1, 0.1], [1, 0.2], [0, 1]]), np.arange(3))
    target = SentenceEmbeddings(np.eye(2), np.array([0, 0, 1]))
    assert [ranks.tolist() for ranks in compute_translation_ranks(source, target)] == [[1, 1, 1], [1, 2, 1]]


@pytest.mark.full
@pytest.mark.parametrize(
    ("model", "language", "expected"),
    [
        ("FacebookAI/xlm-roberta-base", "deu", [88.4, 95.9]),
        ("FacebookAI/xlm-roberta-base", "swh", [15.6, 30.3]),
        ("sentence-transformers/LaBSE", "deu", [99.3]),
        ("sentence-transformers/LaBSE", "swh", [89.5]),
    ],
)
def test_public_encoders_reproduce_reference_tatoeba_scores(find_mirror_files, model, language, expected):
    english_path, foreign_path = (
        find_mirror_files(f"**/tatoeba.{language}-eng.{suffix}")[0] for suffix in ("eng", language)
    )
    process = run_cli_subprocess("retrieve", model, english_path, foreign_path)
    assert process.returncode == 0, process.stderr
    scores = process.stdout.splitlines()[1].split("\t")[1 : 1 + len(expected)]
    assert list(map(float, scores)) == pytest.approx(expected, abs=0.11)
