"""The word-boundary correction of Pimentel & Meister (2024).

Where a tokenizer attaches a space to the next word, the sum over a word's tokens is the surprisal of a
prefix. The correction moves the surprisal of each boundary from the word after it to the word before it.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import regex

from glotflow.models.huggingface.word_alignment import Segment

_SPACE_MARKERS = ("Ġ", "▁", " ")  # Of byte-level BPE, of SentencePiece, and of character vocabularies.
_MARKED, _UNMARKED = range(2)
_LETTER = regex.compile(r"\p{L}")
_UNSPACED_LETTER = regex.compile(r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Tibetan}\p{Line_Break=SA}]")


def build_boundary_sets(tokenizer: Any, vocabulary_size: int) -> np.ndarray:
    """Return boolean rows over the first `vocabulary_size` IDs: tokens that start with a space, and the rest.

    Both sets contain the end token. There are no rows if `tokenizer` does not attach spaces to the next word.
    """
    size = min(len(tokenizer), vocabulary_size)
    tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(list(range(size)))]
    probe_tokens = tokenizer.tokenize("a a")[1:]
    marker = next((token[0] for token in probe_tokens if token.startswith(_SPACE_MARKERS)), None)
    if marker is None:
        return np.empty((0, size), bool)
    is_marked = np.array([token.startswith((marker, " ")) for token in tokens])
    token_sets = np.stack([is_marked, ~is_marked])
    if tokenizer.eos_token_id in range(size):
        token_sets[:, tokenizer.eos_token_id] = True
    return token_sets


def compute_boundary_surprisals(
    segment: Segment, starts_text: bool, token_sets: np.ndarray, set_surprisals: np.ndarray
) -> np.ndarray:
    """Return the surprisal of the boundary before each word of `segment`, and of that after the last word.

    `set_surprisals` (tokens + 1, 2) are those of `token_sets` before each token and after the last one. A
    boundary without a space gets 0, as does the start or end of a text in a script without spaces.
    """
    words, ids, bounds = segment.words, segment.ids, segment.token_bounds
    if segment.next_word is None:
        ends_at_space = _is_spaced_script(word.text[::-1] for word in reversed(words))
    else:
        ends_at_space = segment.next_word.follows_space
    # Boundaries are keyed by token, so that a word without tokens gets no correction.
    has_space = np.zeros(len(ids) + 1, bool)
    has_space[[bound for bound, word in zip(bounds, words, strict=False) if word.follows_space]] = True
    has_space &= [*token_sets[_MARKED, ids], False]
    has_space[-1] = ends_at_space
    surprisals = np.where(has_space, set_surprisals[:, _MARKED], 0)
    if starts_text and ids:
        first_set = _MARKED if token_sets[_MARKED, ids[0]] else _UNMARKED
        surprisals[0] = set_surprisals[0, first_set] if _is_spaced_script(word.text for word in words) else 0
    return surprisals[bounds]


def _is_spaced_script(texts: Iterable[str]) -> bool:
    """Return whether the first letter in `texts`, if any, is of a script that separates words by spaces."""
    letter = next(filter(None, map(_LETTER.search, texts)), None)
    return letter is None or not _UNSPACED_LETTER.match(letter[0])
