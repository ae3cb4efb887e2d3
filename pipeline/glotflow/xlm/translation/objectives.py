"""Translation training objectives. Each maps a batch index to the loss function of that batch."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from glotflow.data.sampling.batching import LengthBucketBatchSampler
from glotflow.data.sampling.pairs import PairBatchSampler, SentencePairs, load_directions
from glotflow.data.tokenization.store import open_split
from glotflow.errors import GlotflowError
from glotflow.nn.loss import Loss, LossFunction
from glotflow.settings.xlm import TranslationTrainingConfig, UnsupervisedTrainingConfig
from glotflow.xlm.alternation import assign_objective
from glotflow.xlm.translation.decoding import BACK_TRANSLATION_LENGTH_LIMIT, decode_sentences
from glotflow.xlm.translation.model import EncoderDecoder
from glotflow.xlm.translation.noise import add_noise

Objective = Callable[[int], LossFunction]


class MonolingualBatchSampler:
    """An infinite sequence of batches of the training sentences of `language` in `token_directory`."""

    def __init__(
        self,
        token_directory: Path,
        language: str,
        model: EncoderDecoder,
        training: TranslationTrainingConfig,
        seed: int,
    ) -> None:
        self.language = language
        self._store = open_split(token_directory, "train")[language]
        lengths = self._store.get_lengths()
        max_length = min(training.max_length, model.max_length)
        self._row_indices = np.flatnonzero(lengths <= max_length).astype(np.uint32)
        if not len(self._row_indices):
            raise GlotflowError(
                f"{token_directory.name}: every training sentence of language '{language}' exceeds the"
                f" maximum length of {max_length} tokens, set by training.max_length and model.positions"
            )
        self._sampler = LengthBucketBatchSampler(lengths[self._row_indices].astype(np.int32), training, seed)

    def __getitem__(self, batch_index: int) -> list[np.ndarray]:
        return [self._store[row_index] for row_index in self._row_indices[self._sampler[batch_index]]]


def alternate_objectives(objectives: Sequence[Objective], batches_per_step: int) -> Objective:
    """Return an objective that cycles through `objectives`, switching every `batches_per_step` batches.

    All batches of a step use one objective; otherwise some devices would be idle while others decode.
    """

    def prepare_batch(batch_index: int) -> LossFunction:
        objective_index, local_index = assign_objective(batch_index, len(objectives), batches_per_step)
        return objectives[objective_index](local_index)

    return prepare_batch


def build_supervised_objective(
    model: EncoderDecoder,
    corpora: list[Path],
    source_language: str,
    target_language: str,
    training: TranslationTrainingConfig,
    seed: int,
) -> Objective:
    """Return the objective of translating `source_language` to `target_language` in parallel `corpora`."""
    # `batch_tokens` counts one language, as in the other objectives, but the pair sampler counts both.
    pair_settings = training.model_copy(update={"batch_tokens": 2 * training.batch_tokens})
    max_length = min(training.max_length, model.max_length)
    directions = load_directions(corpora, "train", [target_language], max_length, [source_language])
    sampler = PairBatchSampler(directions, 1, pair_settings, seed)
    return lambda batch_index: partial(model, sampler[batch_index])


def build_back_translation_objective(
    model: EncoderDecoder, sampler: MonolingualBatchSampler, pivot_language: str
) -> Objective:
    """Return the online back-translation objective for the sentences of `sampler`.

    `model` translates them to `pivot_language`, and is trained to reconstruct them from the translations.
    """

    def compute_loss(sentences: list[np.ndarray]) -> Loss:
        translations = decode_sentences(
            model.eval(),
            sentences,
            sampler.language,
            pivot_language,
            length_limit=BACK_TRANSLATION_LENGTH_LIMIT,
        )
        torch.clear_autocast_cache()  # Weight casts cached during decoding would propagate no gradient.
        return model.train()(SentencePairs(pivot_language, sampler.language, translations, sentences))

    return lambda batch_index: partial(compute_loss, sampler[batch_index])


def build_denoising_objective(
    model: EncoderDecoder,
    sampler: MonolingualBatchSampler,
    training: UnsupervisedTrainingConfig,
    seed: int,
    fallback_objective: Objective,
) -> Objective:
    """Return the denoising autoencoding objective for the sentences of `sampler`.

    Its weight decays according to `training.denoising_fades`. At weight 0, `fallback_objective` replaces it.
    """

    def compute_loss(pairs: SentencePairs, weight: float) -> Loss:
        total, token_count, _ = model(pairs)
        return Loss(weight * total, token_count)

    def prepare_batch(batch_index: int) -> LossFunction:
        cycle_count = batch_index / training.batches_per_step
        weight = float(np.interp(cycle_count, [0, *training.denoising_fades], [1, 0.1, 0]))
        if not weight:
            return fallback_objective(batch_index)
        rng = np.random.default_rng([seed, batch_index])
        sentences = sampler[batch_index]
        noisy_sentences = [add_noise(sentence, training.noise, rng) for sentence in sentences]
        pairs = SentencePairs(sampler.language, sampler.language, noisy_sentences, sentences)
        return partial(compute_loss, pairs, weight)

    return prepare_batch
