"""Conversion between `Transformer` and a model directory that transformers loads as an XLM model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from glotflow.data.tokenization.tokenizer import BOS, EOS, MASK, PAD, UNK, load_tokenizer
from glotflow.errors import InputError
from glotflow.io.atomic import create_atomic_directory
from glotflow.models.serialization import (
    check_tokenizer,
    read_model_metadata,
    read_weights,
    write_model_metadata,
)
from glotflow.settings.xlm import XlmModelConfig
from glotflow.training.trainer import TrainingHistory
from glotflow.xlm.model import LAYER_NORM_EPSILON, Transformer

# A fused projection maps to several modules. `{}` is the layer index.
_HUGGINGFACE_MODULE_NAMES = {
    "words": ["embeddings"],
    "positions": ["position_embeddings"],
    "languages": ["lang_embeddings"],
    "input_norm": ["layer_norm_emb"],
    "query_key_value": ["attentions.{}.q_lin", "attentions.{}.k_lin", "attentions.{}.v_lin"],
    "attention_out": ["attentions.{}.out_lin"],
    "attention_norm": ["layer_norm1.{}"],
    "expand": ["ffns.{}.lin1"],
    "contract": ["ffns.{}.lin2"],
    "output_norm": ["layer_norm2.{}"],
}


def export_model(
    network: Transformer,
    vocabulary: Path,
    output_directory: Path,
    history: TrainingHistory | None,
    **metadata: Any,
) -> None:
    """Save `network` and the tokenizer in `vocabulary` to `output_directory` in Hugging Face format.

    `history` and `metadata` are written beside the weights.
    """
    import transformers  # Imported here because `load_exported_model` is seconds faster without it.

    from glotflow.models.huggingface.loading import save_pretrained
    from glotflow.models.huggingface.tokenizer import build_huggingface_tokenizer

    settings = network.settings
    config = transformers.XLMConfig(
        vocab_size=network.vocabulary_size,
        emb_dim=settings.size,
        n_layers=settings.layers,
        n_heads=settings.heads,
        max_position_embeddings=settings.positions,
        dropout=settings.dropout,
        attention_dropout=settings.dropout,
        layer_norm_eps=LAYER_NORM_EPSILON,
        causal=network.causal,
        n_langs=len(network.language_codes),
        lang2id={language: index for index, language in enumerate(network.language_codes)},
        bos_token_id=BOS,
        eos_token_id=EOS,
        pad_token_id=PAD,
        unk_index=UNK,
        mask_index=MASK,
        mask_token_id=MASK,
    )
    model = transformers.XLMWithLMHeadModel(config)
    model.load_state_dict(get_huggingface_weights(network) | {"pred_layer.proj.weight": network.words.weight})
    with create_atomic_directory(output_directory) as temporary_directory:
        tokenizer = build_huggingface_tokenizer(vocabulary, EOS, settings.positions)
        save_pretrained(temporary_directory, model, tokenizer)
        write_model_metadata(
            temporary_directory,
            "xlm",
            history,
            languages=network.language_codes,
            model=settings.model_dump(),
            **metadata,
        )


def load_exported_model(
    model_directory: Path, vocabulary: Path, languages: Sequence[str] | None = None
) -> Transformer:
    """Load the model in `model_directory`, in evaluation mode.

    Raise an error if `vocabulary` or `languages` differs from what the model was trained with.
    """
    metadata = read_model_metadata(model_directory, "xlm")
    check_tokenizer(model_directory, vocabulary)
    if languages is not None and list(languages) != metadata["languages"]:
        expected, actual = ", ".join(metadata["languages"]), ", ".join(languages)
        problem = f"languages must be the model's training languages {expected}, in that order; got {actual}"
        raise InputError(model_directory, None, problem)
    network = Transformer(
        load_tokenizer(vocabulary).get_vocab_size(),
        metadata["languages"],
        XlmModelConfig(**metadata["model"]),
        causal=metadata["objective"] == "clm",
    )
    stored_weights = read_weights(model_directory)
    with torch.no_grad():
        for name, view in get_huggingface_weights(network).items():
            view.copy_(stored_weights[name])
    return network.eval()


def get_huggingface_weights(network: Transformer) -> dict[str, Tensor]:
    """Return views of the weights of `network`, keyed by their names in transformers.

    Cross-attention and the tied output projection are omitted.
    """
    weights = {name: tensor for name, tensor in network.state_dict().items() if ".cross." not in name}
    renamed_weights = {"pred_layer.proj.bias": weights.pop("word_bias")}
    if len(network.language_codes) == 1:
        del weights["languages.weight"]
    for key, tensor in weights.items():
        *block_path, module_name, parameter_name = key.split(".")
        templates = _HUGGINGFACE_MODULE_NAMES[module_name]
        for template, chunk in zip(templates, tensor.chunk(len(templates)), strict=True):
            renamed_weights[f"transformer.{template.format(*block_path[1:])}.{parameter_name}"] = chunk
    return renamed_weights
