"""An adapted model's directory: a standard transformers model, plus the embedding factors."""

from pathlib import Path
from typing import Any

import safetensors.torch

from glotflow.io.atomic import create_atomic_directory
from glotflow.models.huggingface.loading import save_pretrained
from glotflow.models.serialization import write_model_metadata
from glotflow.ofa.embeddings import Factors
from glotflow.training.trainer import TrainingHistory

FACTORS_FILE = "factors.safetensors"


def save_adapted_model(
    output_directory: Path,
    model: Any,
    tokenizer: Any,
    factors: Factors,
    history: TrainingHistory | None,
    **metadata: Any,
) -> None:
    """Save `model`, `tokenizer`, low-rank `factors`, `history` and `metadata` to `output_directory`.

    transformers loads the directory without custom code.
    """
    with create_atomic_directory(output_directory) as temporary_directory:
        save_pretrained(temporary_directory, model, tokenizer)
        if factors.primitives is not None:
            safetensors.torch.save_file(factors._asdict(), temporary_directory / FACTORS_FILE)
        write_model_metadata(temporary_directory, "ofa", history, **metadata)


def load_factors(model_directory: Path, model: Any) -> Factors:
    """Return the factors in `model_directory`, or the full-rank embeddings of `model` if there are none."""
    if (model_directory / FACTORS_FILE).exists():
        return Factors(**safetensors.torch.load_file(model_directory / FACTORS_FILE))
    return Factors(model.get_input_embeddings().weight.detach())
