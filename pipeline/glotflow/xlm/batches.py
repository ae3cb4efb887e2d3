"""Padded model inputs for monolingual token windows, single sentences and translation pairs."""

from collections.abc import Sequence

import numpy as np

from glotflow.data.sampling.batching import pad_sequences
from glotflow.data.sampling.pairs import SentencePairs
from glotflow.data.tokenization.tokenizer import EOS, PAD
from glotflow.xlm.model import TransformerInputs


def build_window_inputs(windows: Sequence[np.ndarray], language_id: int) -> TransformerInputs:
    """Pad the token IDs in `windows` into one batch whose language is `language_id`."""
    token_ids = pad_sequences(windows, PAD)
    batch_size, length = token_ids.shape
    positions = np.tile(np.arange(length), (batch_size, 1))
    return TransformerInputs(token_ids, positions, np.full_like(token_ids, language_id))


def build_sentence_inputs(sentences: Sequence[np.ndarray], language_id: int) -> TransformerInputs:
    """Return rows of the form `</s> x </s>` in `language_id`, for `sentences` that end in `</s>`."""
    return build_window_inputs([np.concatenate([[EOS], sentence]) for sentence in sentences], language_id)


def build_translation_inputs(pairs: SentencePairs, languages: Sequence[str]) -> TransformerInputs:
    """Return TLM rows of the form `</s> x </s> </s> y </s>` for `pairs`.

    At the third `</s>` the positions restart and the language ID, an index into `languages`, changes.
    """
    rows = [
        np.concatenate([[EOS], source, [EOS], target])
        for source, target in zip(pairs.sources, pairs.targets, strict=True)
    ]
    token_ids = pad_sequences(rows, PAD)
    columns = np.arange(token_ids.shape[1])
    target_starts = np.array([[len(source) + 1] for source in pairs.sources])
    is_target = columns >= target_starts
    positions = np.where(token_ids == PAD, 0, columns - is_target * target_starts)
    source_id, target_id = languages.index(pairs.source_language), languages.index(pairs.target_language)
    return TransformerInputs(token_ids, positions, np.where(is_target, target_id, source_id))
