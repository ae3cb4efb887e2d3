"""The masked language modeling loss, and the masked or causal loss on held-out text."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from glotflow.data.sampling.masking import EVALUATION_MASK_PROBABILITY, mask_tokens
from glotflow.data.sampling.streams import TokenStreamDataset
from glotflow.data.tokenization.tokenizer import MASK, SPECIAL_TOKENS
from glotflow.nn.loss import LossFunction
from glotflow.results.scores import compute_perplexity
from glotflow.training.validation import compute_mean_loss
from glotflow.xlm.batches import build_window_inputs
from glotflow.xlm.model import Transformer, TransformerInputs

HELD_OUT_BATCH_TOKENS = 2_048


def prepare_masked_loss(
    network: Transformer,
    inputs: TransformerInputs,
    mask_probability: float,
    rng: np.random.Generator,
    token_weights: np.ndarray | None = None,
) -> LossFunction:
    """Mask `inputs` with `mask_probability`, and return a function that computes the loss of `network`.

    `rng` samples the masked positions, in proportion to `token_weights`, (vocabulary_size,), if it is set.
    """
    special_ids = range(len(SPECIAL_TOKENS))
    masked = mask_tokens(
        inputs.ids, special_ids, MASK, network.vocabulary_size, rng, mask_probability, token_weights
    )
    return partial(network.compute_loss, inputs._replace(ids=masked.ids), masked.positions, masked.targets)


def prepare_held_out_losses(
    network: Transformer, dataset: TokenStreamDataset, language: str, sequence_length: int
) -> Iterator[LossFunction]:
    """Yield a loss function for each batch of `language` in `dataset`, in windows of `sequence_length`.

    A causal `network` predicts every token once. Masks are unweighted and independent of training settings.
    """
    rng = np.random.default_rng(0)
    batch_size = math.ceil(HELD_OUT_BATCH_TOKENS / sequence_length)
    for windows in dataset.iterate_windows(
        language, batch_size, sequence_length + network.causal, sequence_length
    ):
        inputs = build_window_inputs(windows, network.language_codes.index(language))
        if network.causal:
            yield partial(network.compute_next_token_loss, inputs)
        else:
            yield prepare_masked_loss(network, inputs, EVALUATION_MASK_PROBABILITY, rng)


def compute_held_out_perplexity(loss_functions: Iterable[LossFunction]) -> float:
    """Return the exponential of the mean loss per token over `loss_functions`."""
    return compute_perplexity(np.array([compute_mean_loss(loss_functions), 1]))
