"""The workflow jobs that evaluate a sentence encoder."""

from pathlib import Path

from glotflow.api.loading import load_encoder
from glotflow.evaluation.bucc import score_mining
from glotflow.evaluation.classification import score_classification
from glotflow.evaluation.retrieval import score_retrieval
from glotflow.models.protocols import EvaluationResults, SentenceEncoder
from glotflow.models.serialization import get_model_step
from glotflow.results.records import SystemMetadata, write_scores
from glotflow.settings.tasks import HeadConfig
from glotflow.training.checkpoint import Checkpoint


def evaluate_retrieval(
    model: str, tests: dict[str, list[Path]], output_path: Path, system_metadata: SystemMetadata
) -> None:
    """Write the retrieval scores of `model` to `output_path`. `tests` maps task names to corpora."""
    encoder = load_encoder(model)
    _write_results(model, encoder, output_path, system_metadata, score_retrieval(encoder, tests))


def evaluate_mining(
    model: str, sets: dict[str, list[Path]], output_path: Path, system_metadata: SystemMetadata
) -> None:
    """Write the bitext mining scores of `model` to `output_path`. `sets` maps task names to mining sets."""
    encoder = load_encoder(model)
    _write_results(model, encoder, output_path, system_metadata, score_mining(encoder, sets))


def evaluate_classification(
    model: str,
    data: Path,
    output_path: Path,
    checkpoint_directory: Path,
    system_metadata: SystemMetadata,
    task: str,
    source: str,
    languages: list[str],
    head: HeadConfig,
    seed: int,
) -> None:
    """Train a classifier `head` on the embeddings of `model`, and write its scores to `output_path`.

    The head is trained on the `source` language of the prepared `data` and evaluated on `languages`.
    """
    encoder = load_encoder(model)
    with Checkpoint(checkpoint_directory, Path(model), data, source, head, seed) as checkpoint:
        results = score_classification(encoder, data, task, source, languages, head, seed, checkpoint)
        _write_results(model, encoder, output_path, system_metadata, results)


def _write_results(
    model: str,
    encoder: SentenceEncoder,
    output_path: Path,
    system_metadata: SystemMetadata,
    results: EvaluationResults,
) -> None:
    encoder.log_truncation_count()
    write_scores(output_path, system_metadata, results.scores, get_model_step(model), results.items)
