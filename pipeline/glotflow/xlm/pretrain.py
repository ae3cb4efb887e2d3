"""Pretraining with causal (CLM), masked (MLM), or alternating masked and translation (TLM) objectives."""

from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from glotflow.data.sampling.pairs import PairBatchSampler, load_directions
from glotflow.data.sampling.streams import TokenStreamDataset
from glotflow.data.tokenization.tokenizer import load_tokenizer
from glotflow.models.initialization import copy_weights, require_matching_property
from glotflow.nn.loss import LossFunction
from glotflow.settings.xlm import Objective, XlmModelConfig, XlmTrainingConfig
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.trainer import train_model
from glotflow.xlm.alternation import assign_objective
from glotflow.xlm.batches import build_translation_inputs, build_window_inputs
from glotflow.xlm.export import export_model, get_huggingface_weights, load_exported_model
from glotflow.xlm.losses import compute_held_out_perplexity, prepare_held_out_losses, prepare_masked_loss
from glotflow.xlm.model import Transformer


def pretrain_model(
    corpora: list[Path],
    vocabulary: Path,
    output_directory: Path,
    checkpoint_directory: Path,
    objective: Objective,
    languages: list[str],
    model: XlmModelConfig,
    training: XlmTrainingConfig,
    seed: int,
    validation_languages: list[str] | None = None,
) -> None:
    """Pretrain a Transformer with `objective` on `languages` in `corpora`; export it to `output_directory`.

    The exported step has the lowest mean perplexity over `validation_languages`, by default all `languages`.
    """
    train_dataset = TokenStreamDataset(corpora, "train", languages)
    validation_dataset = TokenStreamDataset(corpora, "valid", validation_languages or languages)
    vocabulary_size = load_tokenizer(vocabulary).get_vocab_size()
    mask_weights = np.maximum(train_dataset.count_tokens(vocabulary_size), 1.0) ** -training.mask_rarity
    torch.manual_seed(seed)
    network = Transformer(vocabulary_size, languages, model, causal=objective == "clm")
    if training.init_from:
        _load_initial_model(network, Path(training.init_from), vocabulary)
    pair_sampler = None
    if objective == "mlm-tlm":
        # Only `batch_tokens` limits the size of a TLM batch.
        pair_settings = training.model_copy(update={"batch_sentences": training.batch_tokens})
        directions = load_directions(corpora, "train", languages, model.positions - 1)
        pair_sampler = PairBatchSampler(directions, training.alpha, pair_settings, seed)

    def prepare_batch(batch_index: int) -> LossFunction:
        rng = np.random.default_rng([seed, batch_index])
        # MLM and TLM alternate by step: within one step, TLM would get less weight, as it has fewer tokens.
        is_tlm_step, pair_batch_index = assign_objective(batch_index, 2, training.batches_per_step)
        if pair_sampler and is_tlm_step:
            inputs = build_translation_inputs(pair_sampler[pair_batch_index], languages)
        else:
            length = training.window + network.causal  # In CLM, the last token is only a target.
            language, windows = train_dataset.sample_windows(
                training.batch_sentences, length, training.alpha, rng
            )
            inputs = build_window_inputs(windows, languages.index(language))
        if network.causal:
            return partial(network.compute_next_token_loss, inputs)
        return prepare_masked_loss(network, inputs, training.mask_rate, rng, mask_weights)

    def compute_validation_perplexity() -> float:
        return fmean(
            compute_held_out_perplexity(
                prepare_held_out_losses(network, validation_dataset, language, training.window)
            )
            for language in validation_dataset.languages
        )

    metadata = {"objective": objective, "training": training.model_dump(), "seed": seed}
    with Checkpoint(
        checkpoint_directory, corpora, vocabulary, languages, validation_languages, model, metadata
    ) as checkpoint:
        history = train_model(
            network,
            prepare_batch,
            compute_validation_perplexity,
            training,
            seed,
            checkpoint,
            validation_metric="perplexity",
        )
        export_model(network, vocabulary, output_directory, history, **metadata)


def _load_initial_model(network: Transformer, model_directory: Path, vocabulary: Path) -> None:
    """Copy the weights of the exported model in `model_directory` into `network`."""
    stored_network = load_exported_model(model_directory, vocabulary, network.language_codes)
    require_matching_property(
        model_directory, "model.heads", stored_network.settings.heads, network.settings.heads
    )
    copy_weights(get_huggingface_weights(network), get_huggingface_weights(stored_network), model_directory)
