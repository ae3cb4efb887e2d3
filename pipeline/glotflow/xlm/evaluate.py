"""Test-set perplexity of a pretrained model, per language."""

from operator import call
from pathlib import Path
from typing import Any

import torch

from glotflow.data.sampling.streams import TokenStreamDataset
from glotflow.models.serialization import read_model_metadata
from glotflow.nn.devices import get_default_device
from glotflow.results.records import SystemMetadata, write_scores
from glotflow.results.scores import compute_bootstrap_score, compute_perplexity
from glotflow.xlm.export import load_exported_model
from glotflow.xlm.losses import prepare_held_out_losses


@torch.no_grad()
def score_perplexity(
    model: Path,
    corpora: list[Path],
    vocabulary: Path,
    output_path: Path,
    system_metadata: SystemMetadata,
    task: str,
    languages: list[str],
) -> None:
    """Write to `output_path` the perplexity of `model` on each of `languages` in the test split of `corpora`.

    Perplexity is per subword, so it is comparable only between models with the same `vocabulary`.
    """
    metadata = read_model_metadata(model)
    dataset = TokenStreamDataset(corpora, "test", languages)
    network = load_exported_model(model, vocabulary).to(get_default_device())
    scores = []
    items: list[dict[str, Any]] = []
    for language in dataset.languages:
        loss_functions = prepare_held_out_losses(network, dataset, language, metadata["training"]["window"])
        batch_losses = [(loss.total.item(), loss.size) for loss in map(call, loss_functions)]
        score_fields: dict[str, Any] = {
            "n": sum(token_count for _, token_count in batch_losses),
            "chance": network.vocabulary_size,
        }
        scores.append(
            compute_bootstrap_score(
                task, language, "perplexity", batch_losses, compute_perplexity, **score_fields
            )
        )
        items += [
            {"subset": language, "nats": nats, "tokens": token_count} for nats, token_count in batch_losses
        ]
    write_scores(output_path, system_metadata, scores, metadata["step"], items)
