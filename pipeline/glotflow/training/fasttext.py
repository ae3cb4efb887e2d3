"""Training fastText embeddings with gensim."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from glotflow.errors import GlotflowError
from glotflow.runtime.workers import get_core_count

GENSIM_REQUIREMENT = "git+https://github.com/piskvorky/gensim@4.4.0"
# Training is deterministic only on one thread, which takes hours on a larger corpus.
MAX_SINGLE_THREAD_WORDS = 50_000_000


def train_fasttext(read_sentences: Callable[[], Iterable[list[str]]], seed: int, **options: Any) -> Any:
    """Train gensim's `FastText` with `options`, and return its `FastTextKeyedVectors`.

    `read_sentences` is called once for each pass over the corpus.
    """
    try:
        from gensim.models import FastText
    except ModuleNotFoundError:
        raise GlotflowError(f"fastText needs gensim: pip install {GENSIM_REQUIREMENT}") from None

    class RestartableCorpus:
        def __iter__(self) -> Iterator[list[str]]:
            return iter(read_sentences())

    model = FastText(seed=seed, workers=1, **options)
    model.build_vocab(RestartableCorpus())
    if not len(model.wv):
        raise GlotflowError(f"the text is too short for fastText: no token occurs {model.min_count} times")
    if model.corpus_total_words > MAX_SINGLE_THREAD_WORDS:
        model.workers = get_core_count()
    model.train(RestartableCorpus(), total_examples=model.corpus_count, epochs=model.epochs)
    return model.wv
