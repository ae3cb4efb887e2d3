"""The vocabularies of the language models: whole words, or subwords that mark the end of a word.

A word here is a treebank token, and a token is an entry of the vocabulary.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import sentencepiece

from glotflow.data.tokenization.bpe import train_sentencepiece
from glotflow.io.atomic import read_json, write_json
from glotflow.settings.syntax import UnitsConfig
from glotflow.syntax.treebank.word_tokenizer import MAX_WORD_CHARACTERS, canonicalize_token

_SUFFIXES = ("ing", "ed", "ly", "s", "est", "er", "ion", "ory")
_UNKNOWN_WORD = "unknown word"  # The space keeps every unknown-word class distinct from real words.
_MAX_DEFAULT_SUBWORDS = 30_720
_WORDS_PER_SUBWORD = 50  # Sets the default size, so that each subword is frequent enough to be learned.


class EncodedTokens(NamedTuple):
    """The token IDs of a sentence, with its word boundaries."""

    ids: list[int]
    word_ends: list[bool]  # Whether each token is the last of its word.


class WordVocabulary:
    """A vocabulary of whole words and unknown-word classes, whose IDs are the indices in `entries`."""

    FILE_NAME = "words.json"

    def __init__(self, entries: Sequence[str]) -> None:
        self._ids = {entry: index for index, entry in enumerate(entries)}
        self._entries = list(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def encode_word(self, word: str) -> Sequence[int]:
        """Return the ID of `word`, or else that of its unknown-word class, as a list of one element."""
        word = canonicalize_token(word)
        return [self._ids[word] if word in self._ids else self._ids.get(get_unknown_word_class(word), 0)]

    def get_token(self, token_id: int) -> str:
        """Return the word or the unknown-word class with `token_id`."""
        return self._entries[token_id]

    def is_unknown(self, token_id: int) -> bool:
        """Return whether `token_id` is an unknown-word class."""
        return self._entries[token_id].startswith(_UNKNOWN_WORD)

    def save_to_directory(self, directory: Path) -> None:
        """Write the vocabulary to `directory`."""
        write_json(directory / self.FILE_NAME, self._entries)


class SubwordVocabulary:
    """A vocabulary of subwords, given by the serialized SentencePiece model `model_proto`."""

    FILE_NAME = "subwords.model"

    def __init__(self, model_proto: bytes) -> None:
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model_proto)
        self._encode_cached = lru_cache(1 << 18)(self._processor.encode)

    def __len__(self) -> int:
        return len(self._processor)

    def encode_word(self, word: str) -> Sequence[int]:
        """Return the subword IDs of `word`, or the unknown ID if it exceeds `MAX_WORD_CHARACTERS`."""
        if len(word) > MAX_WORD_CHARACTERS:
            return [self._processor.unk_id()]
        return self._encode_cached(_normalize_for_sentencepiece(word))

    def get_token(self, token_id: int) -> str:
        """Return the subword with `token_id`, which ends in `▁` if it ends a word."""
        return self._processor.id_to_piece(token_id)

    def is_unknown(self, token_id: int) -> bool:
        """Return whether `token_id` replaces characters that are not in the vocabulary."""
        return token_id == self._processor.unk_id()

    def save_to_directory(self, directory: Path) -> None:
        """Write the SentencePiece model to `directory`."""
        (directory / self.FILE_NAME).write_bytes(self._processor.serialized_model_proto())


Vocabulary = WordVocabulary | SubwordVocabulary


def learn_vocabulary(word_counts: Counter[str], config: UnitsConfig) -> Vocabulary:
    """Return a vocabulary of the unit and size in `config`, learned from the training `word_counts`."""
    if config.unit == "word":
        return _learn_word_vocabulary(word_counts, config)
    return _learn_subword_vocabulary(word_counts, config)


def load_vocabulary(directory: Path) -> Vocabulary:
    """Load the word or subword vocabulary in `directory`."""
    if (directory / WordVocabulary.FILE_NAME).exists():
        return WordVocabulary(read_json(directory / WordVocabulary.FILE_NAME))
    return SubwordVocabulary((directory / SubwordVocabulary.FILE_NAME).read_bytes())


def encode_tokens(vocabulary: Vocabulary, words: Sequence[str]) -> EncodedTokens:
    """Return the IDs in `vocabulary` of the treebank tokens `words`."""
    encoded = EncodedTokens([], [])
    for word in words:
        ids = vocabulary.encode_word(word)
        encoded.ids.extend(ids)
        encoded.word_ends.extend([False] * (len(ids) - 1) + [True])
    return encoded


def get_unknown_word_class(word: str) -> str:
    """Return the class that replaces the rare `word`, based on its capitalization and its shape."""
    if word[0].isdigit() and word[-1].isdigit():
        shape = "number"
    elif len(word) <= 3:
        shape = ""
    elif suffix := next((suffix for suffix in _SUFFIXES if word.endswith(suffix)), None):
        shape = f"-{suffix}"
    elif word.startswith("un"):
        shape = "un-"
    elif word.endswith("al"):
        shape = "-al"
    else:
        shape = punctuation[0] if (punctuation := re.search("[-.]", word[:-1])) else ""
    capitalization = "capital" if word[0].isupper() else ""
    return " ".join(filter(None, (_UNKNOWN_WORD, capitalization, shape)))


def _learn_word_vocabulary(word_counts: Counter[str], config: UnitsConfig) -> WordVocabulary:
    counts = _merge_counts(word_counts, canonicalize_token)
    known_words = [word for word, count in counts.most_common(config.size) if count >= config.min_count]
    unknown_classes = {get_unknown_word_class(word) for word in counts.keys() - set(known_words)}
    return WordVocabulary([_UNKNOWN_WORD, *sorted(unknown_classes - {_UNKNOWN_WORD}), *known_words])


def _learn_subword_vocabulary(word_counts: Counter[str], config: UnitsConfig) -> SubwordVocabulary:
    counts = _merge_counts(word_counts, _normalize_for_sentencepiece)
    alphabet_size = len(set("".join(counts)))
    default_size = max(min(counts.total() // _WORDS_PER_SUBWORD, _MAX_DEFAULT_SUBWORDS), alphabet_size + 200)
    model_proto = train_sentencepiece(
        (f"{word}\t{count}" for word, count in sorted(counts.items())),
        config.size or default_size,
        "rnng.vocabulary.size",
        input_format="tsv",
        hard_vocab_limit=config.size is not None,
        treat_whitespace_as_suffix=True,
        character_coverage=0.9999,
        bos_id=-1,
        eos_id=-1,
    )
    return SubwordVocabulary(model_proto)


def _merge_counts(word_counts: Counter[str], normalize: Callable[[str], str]) -> Counter[str]:
    """Return `word_counts`, summed over the words that `normalize` maps to the same form."""
    merged_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        merged_counts[normalize(word)] += count
    return merged_counts


def _normalize_for_sentencepiece(word: str) -> str:
    return canonicalize_token(word).replace("▁", "_")  # SentencePiece would read it as a word boundary.
