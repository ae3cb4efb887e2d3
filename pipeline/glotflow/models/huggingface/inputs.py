"""The input constraints of Hugging Face models, and the construction of their input batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from glotflow.data.sampling.batching import pad_sequences
from glotflow.errors import GlotflowError, format_suggestion
from glotflow.nn.devices import copy_to_device


def get_max_length(model: Any, tokenizer: Any) -> int:
    """Return the maximum sequence length, in tokens, that both `model` and `tokenizer` support."""
    position_count = getattr(model.config, "max_position_embeddings", None) or 1 << 30
    return min(position_count - get_position_offset(model), tokenizer.model_max_length)


def get_position_offset(model: Any) -> int:
    """Return the first position ID of `model`: the padding ID plus 1 for RoBERTa variants, else 0."""
    embedding = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    return 0 if embedding is None or embedding.padding_idx is None else embedding.padding_idx + 1


def get_special_token_ids(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Return the IDs of the special tokens that `tokenizer` adds before and after a sentence."""
    encoding = tokenizer("a", return_special_tokens_mask=True)
    text_indices = [index for index, special in enumerate(encoding["special_tokens_mask"]) if not special]
    return encoding["input_ids"][: text_indices[0]], encoding["input_ids"][text_indices[-1] + 1 :]


def get_language_ids(model: Any) -> dict[Any, int]:
    """Return the ID of each language of `model`, or an empty dict if it has no language embeddings."""
    language_ids = getattr(model.config, "lang2id", None) or {}
    return language_ids if len(language_ids) > 1 and model.config.use_lang_emb else {}


def build_model_inputs(
    model: Any, sequences: Sequence[Any], languages: Sequence[str | None]
) -> dict[str, Tensor]:
    """Return padded (batch, length) inputs of `model` for the token ID `sequences` in `languages`.

    An XLM also gets `langs`, without which transformers silently omits the language embedding.
    """
    ids = pad_sequences(sequences, -1)
    inputs = {"input_ids": np.where(ids < 0, model.config.pad_token_id or 0, ids), "attention_mask": ids >= 0}
    if language_ids := get_language_ids(model):
        if unsupported := set(languages) - set(language_ids):
            language = unsupported.pop()
            raise GlotflowError(
                f"the model has no language '{language}'; {format_suggestion(language or '', language_ids)}"
            )
        inputs["langs"] = np.broadcast_to([[language_ids[language]] for language in languages], ids.shape)
    return {name: copy_to_device(array.astype(np.int64), model.device) for name, array in inputs.items()}


def compute_logits_at(model: Any, inputs: dict[str, Any], positions: Tensor) -> Tensor:
    """Return the (len(positions), vocabulary) logits of `model` for `inputs`.

    `positions` index the flattened batch. The output layer is computed for those positions only.
    """
    with model.get_output_embeddings().register_forward_pre_hook(
        lambda _, args: args[0].flatten(0, 1)[positions]
    ):
        return model(**inputs).logits
