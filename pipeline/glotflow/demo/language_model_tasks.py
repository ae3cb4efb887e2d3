"""Generated minimal pairs, reading times and word counts, in the formats of BLiMP and Natural Stories."""

import json
import math
from collections import Counter
from itertools import pairwise
from random import Random

from glotflow.demo.grammar import WORDS_BY_CATEGORY, SentenceGenerator

STORY_IDS = range(300_000, 300_100)
FREQUENCY_IDS = range(310_000, 311_000)
SENTENCES_PER_STORY = 10
PARTICIPANT_COUNT = 3
PAIRS_PER_PARADIGM = 20

# The phenomenon, the prefix, and the good and the bad continuation of each paradigm.
_PARADIGMS = {
    "singular_subject": ("subject_verb_agreement", "The {noun} near the {other}s", "{verb}s", "{verb}"),
    "plural_subject": ("subject_verb_agreement", "The {noun}s near the {other}", "{verb}", "{verb}s"),
    "singular_reflexive": ("anaphor_agreement", "The {noun} {transitive}s", "itself", "themselves"),
    "plural_reflexive": ("anaphor_agreement", "The {noun}s {transitive}", "themselves", "itself"),
}
_WORD_CATEGORIES = {"noun": "NOUN", "other": "NOUN", "verb": "intransitive", "transitive": "transitive"}


def generate_minimal_pairs(language: str) -> str:
    """Return English agreement pairs as JSON Lines. `language` seeds the choice of words."""
    rng = Random(language)
    lines = []
    for paradigm, (phenomenon, prefix, *continuations) in _PARADIGMS.items():
        for _ in range(PAIRS_PER_PARADIGM):
            words = {name: rng.choice(WORDS_BY_CATEGORY[key]) for name, key in _WORD_CATEGORIES.items()}
            good, bad = (f"{prefix} {continuation}.".format_map(words) for continuation in continuations)
            pair = {
                "sentence_good": good,
                "sentence_bad": bad,
                "UID": paradigm,
                "linguistics_term": phenomenon,
            }
            lines.append(json.dumps(pair) + "\n")
    return "".join(lines)


def generate_word_counts(language: str) -> str:
    """Return a table of the word counts in a sample of `language`."""
    counts = Counter(word.lower().rstrip(".") for word in _list_words(language, FREQUENCY_IDS))
    return "word\tcount\n" + "".join(f"{word}\t{count}\n" for word, count in counts.most_common())


def generate_reading_times(language: str) -> str:
    """Return one row per participant and word of `language`.

    A mean time is linear in the word's length and in the bigram surprisals of the word and the previous one.
    """
    sample = _list_words(language, FREQUENCY_IDS)
    unigram_counts, bigram_counts = Counter(sample), Counter(pairwise(sample))
    rng = Random(language)
    lines = ["participant\titem\tzone\tword\tRT\n"]
    for story, start in enumerate(STORY_IDS[::SENTENCES_PER_STORY], 1):
        previous_word, previous_bits = "", 0.0
        for zone, word in enumerate(_list_words(language, range(start, start + SENTENCES_PER_STORY)), 1):
            bits = math.log2((unigram_counts[previous_word] + 1) / (bigram_counts[previous_word, word] + 0.5))
            mean_time = 250 + 4 * len(word) + 10 * bits + 5 * previous_bits
            lines += [
                f"{participant}\t{story}\t{zone}\t{word}\t{rng.gauss(mean_time, 30):.0f}\n"
                for participant in range(1, PARTICIPANT_COUNT + 1)
            ]
            previous_word, previous_bits = word, bits
    return "".join(lines)


def _list_words(language: str, sentence_ids: range) -> list[str]:
    trees = map(SentenceGenerator(language).generate_sentence, sentence_ids)
    return [word for tree in trees for word in tree.format_text().split()]
