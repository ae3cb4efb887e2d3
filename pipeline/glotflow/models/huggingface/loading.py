"""Loading and validation of Hugging Face models, from a directory or by Hub repository ID."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from glotflow.data.tokenization.tokenizer import load_tokenizer
from glotflow.errors import GlotflowError, InputError, get_first_line
from glotflow.models.huggingface.inputs import get_language_ids
from glotflow.models.paths import MISSING_DIRECTORY, check_model_path, is_missing_model_directory
from glotflow.models.serialization import TOKENIZER_FILE, check_tokenizer, get_model_type, read_model_metadata
from glotflow.nn.devices import get_default_device
from glotflow.nn.matmul import replace_linear_layers


@contextmanager
def translate_loading_errors(name: str | Path, loader: type) -> Iterator[None]:
    """Convert the errors of a block that loads the model `name` with `loader` to `GlotflowError`.

    If `name` is a file, or a missing path that cannot be a repository ID, the block does not run.
    """
    check_model_path(name)
    try:
        yield
    except (UnpicklingError, SafetensorError):
        raise GlotflowError(f"'{name}' has a weights file that is corrupt or a Git LFS pointer") from None
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        reason = get_first_line(error)
        if is_missing_model_directory(name):
            problem = f"{MISSING_DIRECTORY}, and loading that name from the Hugging Face Hub failed: {reason}"
            raise InputError(Path(name), None, problem) from None
        raise GlotflowError(f"cannot load '{name}' with {loader.__name__}: {reason}") from None


def load_pretrained(auto_class: Any, name: str | Path, **options: Any) -> Any:
    """Return `auto_class.from_pretrained(name, **options)`, raising `GlotflowError` on failure."""
    with translate_loading_errors(name, auto_class):
        return auto_class.from_pretrained(str(name), **options)


def validate_tokenizer(name: str | Path, tokenizer: Any) -> Any:
    """Return `tokenizer`, of the model `name`, if it is a fast tokenizer with a vocabulary."""
    if not getattr(tokenizer, "is_fast", False):
        raise GlotflowError(f"'{name}' has a tokenizer that the tokenizers library does not support")
    # Without tokenizer files, transformers silently creates a tokenizer that has only special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise GlotflowError(f"'{name}' has no tokenizer files; save the tokenizer in the model directory")
    return tokenizer


def load_model(auto_class: Any, name: str | Path, **options: Any) -> tuple[Any, Any]:
    """Return the model `name`, loaded by `load_network` with `auto_class` and `options`, and its tokenizer.

    The tokenizer treats `</s>` or `[MASK]` in its input as plain text.
    """
    model = load_network(auto_class, name, **options)
    tokenizer = load_pretrained(transformers.AutoTokenizer, name, split_special_tokens=True)
    embedding_count = len(model.get_input_embeddings().weight)
    extra_special_count = sum(token_id >= embedding_count for token_id in set(tokenizer.all_special_ids))
    if len(tokenizer) - extra_special_count > embedding_count:
        raise GlotflowError(
            f"'{name}' has {len(tokenizer):,} tokens, but embeddings for only {embedding_count:,}"
        )
    return model, validate_tokenizer(name, tokenizer)


def load_network(
    auto_class: Any, name: str | Path, dtype: torch.dtype | str = torch.float32, **options: Any
) -> Any:
    """Return the model `name` in evaluation mode, loaded as `dtype` with `auto_class` and `options`.

    Missing weights and shape mismatches raise `GlotflowError`.
    """
    options |= {"dtype": dtype, "output_loading_info": True, "ignore_mismatched_sizes": True}
    model, loading_info = load_pretrained(auto_class, name, **options)
    _check_loaded_weights(auto_class, name, model, loading_info)
    if model_type := get_model_type(name):
        check_tokenizer(Path(name))
    if model_type == "xlm":
        _check_language_order(Path(name), model)
    return replace_linear_layers(model).eval()


def _check_loaded_weights(
    auto_class: Any, name: str | Path, model: Any, loading_info: dict[str, Any]
) -> None:
    if mismatched_keys := [key for key, *_ in loading_info["mismatched_keys"]]:
        raise GlotflowError(
            f"'{name}': the shape of the weight {min(mismatched_keys)} does not match config.json"
        )
    if auto_class is transformers.AutoModelForMaskedLM and (
        loading_info["missing_keys"] or getattr(model.config, "causal", False)
    ):
        raise GlotflowError(f"'{name}' was not trained as a masked language model")
    unused_prefixes = ("pooler.", "decoder.") if model.config.is_encoder_decoder else "pooler."
    if missing_keys := [key for key in loading_info["missing_keys"] if not key.startswith(unused_prefixes)]:
        raise GlotflowError(
            f"'{name}' is missing the weight {min(missing_keys)}, which {type(model).__name__} requires"
        )


def _check_language_order(model_directory: Path, model: Any) -> None:
    languages = read_model_metadata(model_directory)["languages"]
    if model.config.lang2id != {language: index for index, language in enumerate(languages)}:
        problem = f"lang2id must list the training languages {', '.join(languages)}, in that order"
        raise InputError(model_directory / "config.json", None, problem)


def load_causal_model(name: str | Path, **options: Any) -> tuple[Any, Any]:
    """Return the causal language model `name`, on the default device, and its tokenizer.

    `options` are passed to `load_model`. Causality is tested, because transformers silently loads
    bidirectional models such as BERT as causal ones.
    """
    model, tokenizer = load_model(transformers.AutoModelForCausalLM, name, **options)
    if get_language_ids(model):
        raise GlotflowError(f"'{name}' requires a language ID, which causal scoring does not support")
    with torch.no_grad():
        input_ids = torch.tensor([[5, 6], [5, 7]], device=model.to(get_default_device()).device)
        first_logits, second_logits = model(input_ids).logits[:, 0]
    if not torch.allclose(first_logits, second_logits, rtol=1e-4, atol=1e-4):
        raise GlotflowError(f"'{name}' is not a causal language model: its logits depend on later tokens")
    return model, tokenizer


def load_backend_tokenizer(name: str | Path) -> Any:
    """Return the `tokenizers.Tokenizer` of the model `name`, without truncation or padding."""
    if Path(name, TOKENIZER_FILE).is_file() and get_model_type(name):
        return load_tokenizer(Path(name))
    tokenizer = validate_tokenizer(name, load_pretrained(transformers.AutoTokenizer, name)).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def save_pretrained(output_directory: Path, model: Any, tokenizer: Any) -> None:
    """Save `model` and `tokenizer` to `output_directory` in the Hugging Face format."""
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
