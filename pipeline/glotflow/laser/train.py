"""Training a LASER encoder, by translation into the target languages or by translation ranking."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from torch import nn

from glotflow.data.sampling.pairs import PairBatchSampler, SentencePairs, load_directions
from glotflow.data.tokenization.store import open_split
from glotflow.data.tokenization.tokenizer import load_tokenizer
from glotflow.laser.model import Decoder, Encoder
from glotflow.laser.ranking import compute_ranking_loss
from glotflow.models.initialization import load_initial_weights
from glotflow.models.serialization import check_tokenizer, save_model
from glotflow.nn.loss import Loss
from glotflow.settings.laser import LaserModelConfig, LaserTrainingConfig, RankingTrainingConfig
from glotflow.training.checkpoint import Checkpoint
from glotflow.training.trainer import train_model
from glotflow.training.validation import compute_mean_loss

MAX_SENTENCE_TOKENS = 256

Objective = tuple[nn.Module, Callable[[SentencePairs], Loss]]  # The module to train, and its loss function.


def train_laser(
    corpora: list[Path],
    vocabulary: Path,
    output_directory: Path,
    checkpoint_directory: Path,
    targets: list[str],
    model: LaserModelConfig,
    seed: int,
    training: LaserTrainingConfig | None = None,
    ranking: RankingTrainingConfig | None = None,
) -> None:
    """Train an encoder on the parallel `corpora`, and save it without a decoder to `output_directory`.

    Pass `training` for the paper's objective, translation into `targets`, or `ranking` for the ranking loss.
    """
    settings = ranking or training or LaserTrainingConfig()
    training_directions = load_directions(corpora, "train", targets, MAX_SENTENCE_TOKENS)
    sampler = PairBatchSampler(training_directions, settings.alpha, settings, seed)
    validation_directions = load_directions(corpora, "valid", targets, MAX_SENTENCE_TOKENS)
    torch.manual_seed(seed)
    vocabulary_size = load_tokenizer(vocabulary).get_vocab_size()
    encoder = Encoder(vocabulary_size, model)
    if settings.init_from:
        check_tokenizer(Path(settings.init_from), vocabulary)
        load_initial_weights(encoder, Path(settings.init_from), "laser")
    if ranking:
        network, compute_loss = _build_ranking_objective(encoder, ranking)
    else:
        network, compute_loss = _build_translation_objective(encoder, vocabulary_size, targets, model)

    def compute_validation_loss() -> float:
        return compute_mean_loss(
            partial(compute_loss, pairs)
            for direction in validation_directions
            for pairs in direction.iterate_batches(settings.batch_tokens)
        )

    with Checkpoint(checkpoint_directory, corpora, vocabulary, targets, model, settings, seed) as checkpoint:
        history = train_model(
            network,
            lambda batch_index: partial(compute_loss, sampler[batch_index]),
            compute_validation_loss,
            settings,
            seed,
            checkpoint,
            loss_unit="sentence" if ranking else "token",
            validation_metric="loss",
        )
        save_model(
            encoder,
            vocabulary,
            output_directory,
            "laser",
            history,
            languages=sorted({language for corpus in corpora for language in open_split(corpus, "train")}),
            targets=targets,
            seed=seed,
            objective="ranking" if ranking else "translation",
            model=model.model_dump(),
            training=settings.model_dump(),
        )


def _build_translation_objective(
    encoder: Encoder, vocabulary_size: int, target_languages: list[str], settings: LaserModelConfig
) -> Objective:
    decoder = Decoder(vocabulary_size, len(target_languages), settings)

    def compute_loss(pairs: SentencePairs) -> Loss:
        return decoder(encoder(pairs.sources), pairs.targets, target_languages.index(pairs.target_language))

    return nn.ModuleList([encoder, decoder]), compute_loss


def _build_ranking_objective(encoder: Encoder, settings: RankingTrainingConfig) -> Objective:
    def compute_loss(pairs: SentencePairs) -> Loss:
        return compute_ranking_loss(encoder([*pairs.sources, *pairs.targets]), pairs, settings)

    return encoder, compute_loss
