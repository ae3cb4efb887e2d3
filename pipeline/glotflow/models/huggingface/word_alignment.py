"""Streaming tokenization of running text, with the tokens aligned to the words.

A token belongs to the word that contains its first character, and a space belongs to the next word. A word
that lies entirely within the previous word's last token therefore has no tokens.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from glotflow.io.text import normalize_text
from glotflow.models.word_scores import Word

SEGMENT_CHARACTERS = 4_096
# A text is cut where the tokenizer has seen this many characters after the cut, and before it.
_RIGHT_CONTEXT_CHARACTERS, _LEFT_CONTEXT_CHARACTERS = 256, 32


class Segment(NamedTuple):
    """Consecutive words of one text, and their tokens."""

    words: list[Word]
    ids: list[int]
    token_bounds: list[int]  # Word i has the tokens `ids[token_bounds[i] : token_bounds[i + 1]]`.
    onset_indices: list[int]  # For each word, the index of the token that contains its first character.
    unknown_flags: list[bool]  # For each word, whether the unknown token covers any part of it.
    next_word: Word | None = None  # The word that continues the text, if any.


class WordAligner:
    """Tokenizes words with the fast Hugging Face `tokenizer`, without special tokens."""

    def __init__(self, tokenizer: Any) -> None:
        self._unknown_id = tokenizer.unk_token_id
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True

    def align_text(self, words: Sequence[Word]) -> Segment:
        """Return the segment of the whole text `words`."""
        return self._align_words(words, "")[0]

    def iterate_segments(self, words: Iterable[Word]) -> Iterator[Segment]:
        """Yield the segments of the texts in `words`. A long text is cut between two tokens."""
        pending: list[Word] = []
        context, size, max_size = "", 0, SEGMENT_CHARACTERS
        for word in words:
            if word.starts_text and pending:
                yield self._align_words(pending, context)[0]
                pending, context, size, max_size = [], "", 0, SEGMENT_CHARACTERS
            pending.append(word)
            size += len(word.text) + 1
            if size > max_size:
                segment, count = self._align_words(pending, context)
                if count:
                    yield _truncate_segment(segment, count)
                    context += "".join(_format_words(pending[:count], bool(context)))
                    context, pending = context[-_LEFT_CONTEXT_CHARACTERS:], pending[count:]
                    size = sum(len(word.text) + 1 for word in pending)
                max_size = max(SEGMENT_CHARACTERS, 2 * size)  # Doubling keeps the total time linear.
        if pending:
            yield self._align_words(pending, context)[0]

    def _align_words(self, words: Sequence[Word], context: str) -> tuple[Segment, int]:
        """Return the segment of `words` after the text `context`, and the last word index to cut at, or 0."""
        pieces = _format_words(words, bool(context))
        ids, starts, ends = self._encode_text("".join(pieces), context)
        *word_starts, text_length = accumulate(map(len, pieces), initial=0)
        token_bounds = [*(bisect_left(starts, start) for start in word_starts), len(ids)]
        onset_indices = [
            min(bisect_right(ends, start), bound)
            for start, bound in zip(word_starts, token_bounds, strict=False)
        ]
        unknown_flags = [
            self._unknown_id in ids[onset:end]
            for onset, end in zip(onset_indices, token_bounds[1:], strict=True)
        ]
        candidate_count = bisect_right(word_starts, text_length - _RIGHT_CONTEXT_CHARACTERS)
        cut_indices = (
            index for index in reversed(range(candidate_count)) if onset_indices[index] == token_bounds[index]
        )
        return Segment(list(words), ids, token_bounds, onset_indices, unknown_flags), next(cut_indices, 0)

    def _encode_text(self, text: str, context: str) -> tuple[list[int], list[int], list[int]]:
        """Return the IDs, start offsets and end offsets of the tokens of `text`, which follows `context`.

        The context prevents the tokenizer from treating `text` as the start of a text. It is shortened until
        no token spans its end.
        """
        while True:
            encoding = self._backend.encode(context + text, add_special_tokens=False)
            offsets = encoding.offsets
            starts, ends = ([pair[side] - len(context) for pair in offsets] for side in (0, 1))
            first = bisect_left(starts, 0)
            if first == 0 or ends[first - 1] <= 0:
                return encoding.ids[first:], starts[first:], ends[first:]
            context = context[1:]


def _format_words(words: Sequence[Word], continues_text: bool) -> list[str]:
    """Return the normalized text of each of `words`, with the space that precedes it."""
    return [
        " " * (word.follows_space and (continues_text or index > 0)) + normalize_text(word.text)
        for index, word in enumerate(words)
    ]


def _truncate_segment(segment: Segment, word_count: int) -> Segment:
    return Segment(
        segment.words[:word_count],
        segment.ids[: segment.token_bounds[word_count]],
        segment.token_bounds[: word_count + 1],
        segment.onset_indices[:word_count],
        segment.unknown_flags[:word_count],
        segment.words[word_count],
    )
