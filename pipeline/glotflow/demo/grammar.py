"""A probabilistic grammar, with agreement and embedded clauses, that generates parallel sentences."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import yaml

GRAMMAR = yaml.safe_load(Path(__file__).with_name("grammar.yaml").read_bytes())
WORDS_BY_CATEGORY = GRAMMAR["words"]
VERB_CATEGORIES = ("intransitive", "transitive", "saying")  # Verbs of saying take a clausal complement.
MAX_DEPTH = 2


class Node(NamedTuple):
    """A constituent, whose `content` is a list of nodes, or a POS tag, whose `content` is a word."""

    label: str
    content: Any

    def iterate_leaves(self) -> Iterator["Node"]:
        """Yield the POS tag nodes from left to right."""
        if isinstance(self.content, str):
            yield self
        else:
            for child in self.content:
                yield from child.iterate_leaves()

    def get_words(self) -> list[str]:
        """Return the words from left to right."""
        return [leaf.content for leaf in self.iterate_leaves()]

    def format_text(self) -> str:
        """Return the capitalized sentence, with no space before its period."""
        return " ".join(self.get_words()[:-1]).capitalize() + "."

    def format_brackets(self) -> str:
        """Return the tree in Penn Treebank bracket notation."""
        if isinstance(self.content, str):
            return f"({self.label} {self.content})"
        return f"({self.label} {' '.join(child.format_brackets() for child in self.content)})"


class SentenceGenerator:
    """Generates parse trees in `language`. Trees with the same sentence ID are translations of each other.

    With `omit_modifiers`, a sentence has no adjectives or other modifiers, so the full sentence entails it.
    With `use_collocations`, each word has preferred co-occurring words. Otherwise all nouns have the same
    distribution, and only parallel text can distinguish them.
    """

    def __init__(self, language: str, omit_modifiers: bool = False, use_collocations: bool = False) -> None:
        self._omit_modifiers = omit_modifiers
        self._use_collocations = use_collocations
        self._rules = GRAMMAR["languages"][language]
        self._lexicon = _build_lexicon(language)
        self._inflection_suffix = self._rules["consonants"][-1] if "consonants" in self._rules else "s"

    def generate_sentence(self, sentence_id: int, negated: bool = False) -> Node:
        """Return the tree of a sentence. `sentence_id` seeds the same random choices in every language."""
        clause = self._generate_clause(Random(sentence_id), MAX_DEPTH, negated)
        return Node("S", [*clause.content, Node("PUNCT", ".")])

    def list_word_forms(self) -> list[str]:
        """Return every word form, in an order that is aligned across languages."""
        inflected_forms = [
            self._lexicon[lemma] + self._inflection_suffix
            for category in ("NOUN", *VERB_CATEGORIES)
            for lemma in WORDS_BY_CATEGORY[category]
        ]
        return [*self._lexicon.values(), *inflected_forms]

    def _build_leaf(self, tag: str, lemma: str, inflected: bool = False) -> Node:
        return Node(tag, self._lexicon[lemma] + (self._inflection_suffix if inflected else ""))

    def _sample_lemma(self, rng: Random, category: str, context_lemma: str = "") -> str:
        """Sample a lemma of `category`. With collocations, `context_lemma` determines half of the draws."""
        if self._use_collocations and context_lemma and rng.random() < 0.5:
            rng = Random(f"{context_lemma} {category}")
        return rng.choice(WORDS_BY_CATEGORY[category])

    def _generate_clause(self, rng: Random, max_depth: int, negated: bool = False) -> Node:
        plural = rng.random() < 0.5
        noun = self._sample_lemma(rng, "NOUN")
        subject = self._generate_noun_phrase(rng, plural, noun, max_depth)
        predicate = self._generate_verb_phrase(rng, plural, noun, max_depth)
        is_verb_initial = self._rules["order"] == "VSO"
        if negated:
            predicate.content.insert(1 if is_verb_initial else 0, self._build_leaf("ADV", "never"))
        if is_verb_initial:
            return Node("S", [predicate.content[0], subject, *predicate.content[1:]])
        return Node("S", [subject, predicate])

    def _generate_verb_phrase(self, rng: Random, plural: bool, subject: str, max_depth: int) -> Node:
        [category] = rng.choices(VERB_CATEGORIES, [3, 6, 1 if max_depth else 0])
        verb = self._sample_lemma(rng, category, subject)
        children = [self._build_leaf("VERB", verb, inflected=not plural)]
        if category == "saying":
            complement = self._generate_clause(rng, max_depth - 1)
            children.append(Node("SBAR", [self._build_leaf("SCONJ", "that"), complement]))
        elif category == "transitive" and rng.random() < 0.2:
            children.append(Node("NP", [self._build_leaf("PRON", "themselves" if plural else "itself")]))
        elif category == "transitive":
            children.append(self._generate_object(rng, verb, max(max_depth - 1, 0)))
        return Node("VP", children[::-1] if self._rules["order"] == "SOV" else children)

    def _generate_object(self, rng: Random, context_lemma: str, max_depth: int) -> Node:
        plural = rng.random() < 0.5
        return self._generate_noun_phrase(
            rng, plural, self._sample_lemma(rng, "NOUN", context_lemma), max_depth
        )

    def _generate_noun_phrase(self, rng: Random, plural: bool, noun: str, max_depth: int) -> Node:
        # Omitted modifiers are still sampled, so that they do not change the later random draws.
        children = [self._build_leaf("NOUN", noun, inflected=plural)]
        if rng.random() < 0.4:
            adjective = self._build_leaf("ADJ", self._sample_lemma(rng, "ADJ", noun))
            if not self._omit_modifiers:
                children.insert(1 if "adjectives_follow" in self._rules else 0, adjective)
        head = Node("NP", [self._build_leaf("DET", self._sample_lemma(rng, "DET")), *children])
        modifier = self._generate_modifier(rng, plural, noun) if max_depth else None
        return Node("NP", [head, modifier]) if modifier and not self._omit_modifiers else head

    def _generate_modifier(self, rng: Random, plural: bool, noun: str) -> Node | None:
        """Return a prepositional phrase or a relative clause that modifies `noun`, or None."""
        [label] = rng.choices([None, "PP", "SBAR"], [2, 1, 1])
        if label == "PP":
            adposition = self._build_leaf("ADP", self._sample_lemma(rng, "ADP"))
            children = [adposition, self._generate_object(rng, noun, 0)]
            return Node(label, children[::-1] if "postpositions" in self._rules else children)
        if label == "SBAR":
            return Node(
                label, [self._build_leaf("PRON", "who"), self._generate_verb_phrase(rng, plural, noun, 0)]
            )
        return None


def _build_lexicon(language: str) -> dict[str, str]:
    """Return the stem in `language` of each English lemma: two random syllables, or an English loanword."""
    rules = GRAMMAR["languages"][language]
    lemmas = [lemma for category_lemmas in WORDS_BY_CATEGORY.values() for lemma in category_lemmas]
    if "consonants" not in rules:
        return {lemma: lemma for lemma in lemmas}
    syllables = list(map("".join, product(rules["consonants"], rules["vowels"])))
    stems = Random(language).sample(list(map("".join, product(syllables, repeat=2))), len(lemmas))
    loanwords = Random(language).sample(lemmas, round(rules.get("loanword_fraction", 0) * len(lemmas)))
    return dict(zip(lemmas, stems, strict=True)) | {lemma: lemma for lemma in loanwords}
