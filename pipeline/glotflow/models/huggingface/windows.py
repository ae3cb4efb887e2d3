"""Sliding windows over texts of any length."""

from collections.abc import Iterable, Iterator

from glotflow.models.huggingface.continuations import ScoringRequest
from glotflow.models.huggingface.word_alignment import Segment


def iterate_windows(
    segments: Iterable[Segment], prefix_ids: list[int], size: int, overlap: int
) -> Iterator[ScoringRequest]:
    """Yield requests that score each token of `segments` once, and a placeholder token after each text.

    The model's input is `prefix_ids` and then up to `size` tokens, of which the first `overlap` end the
    previous input. If `prefix_ids` is empty, the first token of a text is not scored.
    """
    ids: list[int] = []
    initial_context_length = context_length = 0 if prefix_ids else 1
    for segment in segments:
        ends_text = segment.next_word is None
        ids += segment.ids + [0] * ends_text
        start = 0
        # A request has one more token than the input, because its last token is only a target.
        while len(ids) - start > (context_length if ends_text else size):
            window = ids[start : start + size + 1]
            yield ScoringRequest(prefix_ids + window, len(window) - context_length)
            start, context_length = start + size - overlap, overlap + 1
        ids, context_length = ([], initial_context_length) if ends_text else (ids[start:], context_length)


def batch_requests(requests: Iterable[ScoringRequest], min_tokens: int) -> Iterator[list[ScoringRequest]]:
    """Yield consecutive `requests` in lists that end as soon as they have `min_tokens` tokens."""
    batch, token_count = [], 0
    for request in requests:
        batch.append(request)
        token_count += len(request.ids)
        if token_count >= min_tokens:
            yield batch
            batch, token_count = [], 0
    if batch:
        yield batch
