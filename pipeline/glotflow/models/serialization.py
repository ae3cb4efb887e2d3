"""Model directories: a JSON metadata file and safetensors weights. No file is a pickle."""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from glotflow.errors import InputError
from glotflow.io.atomic import create_atomic_directory, read_json, write_json
from glotflow.io.file_names import METADATA_FILE
from glotflow.models.paths import require_model_directory
from glotflow.training.trainer import TrainingHistory

FORMAT_VERSION = 1
WEIGHTS_FILE = "model.safetensors"
TOKENIZER_FILE = "tokenizer.json"


def write_model_metadata(
    model_directory: Path, model_type: str, history: TrainingHistory | None, **metadata: Any
) -> None:
    """Write `model_type` and `metadata` to the metadata file of `model_directory`, and `history` next to it.

    Call this after saving the tokenizer, because the metadata includes the tokenizer's checksum.
    """
    step = history.best_step if history else 0
    if (model_directory / TOKENIZER_FILE).exists():
        metadata["tokenizer"] = _compute_tokenizer_checksum(model_directory)
    header = {"format": FORMAT_VERSION, "kind": model_type, "step": step}
    write_json(model_directory / METADATA_FILE, header | metadata)
    if history:
        write_json(model_directory / "history.json", asdict(history))


def read_model_metadata(model_directory: Path, *model_types: str) -> dict[str, Any]:
    """Return the metadata of `model_directory`, whose type must be among `model_types` if any are given."""
    require_model_directory(model_directory)
    if not (model_directory / METADATA_FILE).is_file():
        raise InputError(model_directory, None, f"not a glotflow model directory: it has no {METADATA_FILE}")
    metadata = read_json(model_directory / METADATA_FILE)
    if metadata["format"] > FORMAT_VERSION:
        problem = f"the model has format {metadata['format']}, but the latest supported is {FORMAT_VERSION}"
        raise InputError(model_directory, None, f"{problem}; upgrade glotflow to load it")
    if model_types and metadata["kind"] not in model_types:
        problem = f"got a model of kind {metadata['kind']}; expected {' or '.join(model_types)}"
        raise InputError(model_directory, None, problem)
    return metadata


def get_model_type(model: str | Path) -> str | None:
    """Return the type of `model` if it is a glotflow model directory, and None otherwise."""
    return read_model_metadata(Path(model))["kind"] if Path(model, METADATA_FILE).is_file() else None


def get_model_step(model: str | Path) -> int | None:
    """Return the training step of `model` if it is a glotflow model directory, and None otherwise."""
    return read_model_metadata(Path(model))["step"] if get_model_type(model) else None


def check_tokenizer(model_directory: Path, vocabulary_directory: Path | None = None) -> None:
    """Raise `InputError` if the model in `model_directory` was trained with a different tokenizer.

    The tokenizer is read from `vocabulary_directory`, which defaults to `model_directory`.
    """
    tokenizer_directory = vocabulary_directory or model_directory
    expected_checksum = read_model_metadata(model_directory).get("tokenizer")
    if expected_checksum and expected_checksum != _compute_tokenizer_checksum(tokenizer_directory):
        problem = f"{model_directory} was trained with another tokenizer"
        raise InputError(tokenizer_directory / TOKENIZER_FILE, None, problem)


def _compute_tokenizer_checksum(directory: Path) -> str:
    """Hash only the tokens and their IDs, which do not change when a library saves the file again."""
    vocabulary = json.dumps(read_json(directory / TOKENIZER_FILE)["model"]["vocab"], sort_keys=True)
    return hashlib.sha256(vocabulary.encode()).hexdigest()[:16]


def save_weights(model: nn.Module, model_directory: Path) -> None:
    """Write the state dict of `model` to the weights file of `model_directory`."""
    # safetensors rejects tensors that share memory, as tied weights and cuDNN's flat LSTM buffers do.
    weights = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in model.state_dict().items()}
    safetensors.torch.save_file(weights, model_directory / WEIGHTS_FILE)


def save_model(
    model: nn.Module,
    vocabulary_directory: Path,
    output_directory: Path,
    model_type: str,
    history: TrainingHistory | None,
    /,
    **metadata: Any,
) -> None:
    """Atomically write `model`, its tokenizer from `vocabulary_directory` and its metadata.

    `output_directory` becomes a model directory of `model_type`, with `history` and the `metadata` entries.
    """
    with create_atomic_directory(output_directory) as temporary_directory:
        save_weights(model, temporary_directory)
        shutil.copyfile(vocabulary_directory / TOKENIZER_FILE, temporary_directory / TOKENIZER_FILE)
        write_model_metadata(temporary_directory, model_type, history, **metadata)


def read_weights(model_directory: Path) -> dict[str, Tensor]:
    """Return the state dict that is stored in `model_directory`."""
    path = model_directory / WEIGHTS_FILE
    try:
        return safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(path, None, f"the weights file is corrupt ({error})") from None


def load_weights(model: nn.Module, model_directory: Path) -> None:
    """Load the weights in `model_directory` into `model`, and set it to evaluation mode."""
    model.load_state_dict(read_weights(model_directory))
    model.eval()
