"""Constituency trees, represented as flat lists of spans so that no depth can overflow the call stack."""

from collections.abc import Sequence
from typing import NamedTuple

ROOT = "TOP"
NO_TAG = "XX"


class Span(NamedTuple):
    """A constituent that covers `words[start:end]`."""

    label: str
    start: int
    end: int


class Tree(NamedTuple):
    """A tree whose `spans` are the constituents above the POS `tags`, in preorder.

    The first span covers all `words`. `str(tree)` is the bracketed form, on one line.
    """

    words: Sequence[str]
    tags: Sequence[str]
    spans: Sequence[Span]

    def __str__(self) -> str:
        prefixes, suffixes = [""] * len(self.words), [""] * len(self.words)
        for label, start, end in self.spans:
            prefixes[start] += f"({label} "
            suffixes[end - 1] += ")"
        return " ".join(
            f"{prefix}({tag} {escape_brackets(word)}){suffix}"
            for prefix, tag, word, suffix in zip(prefixes, self.tags, self.words, suffixes, strict=True)
        )


def build_rooted_tree(words: Sequence[str], tags: Sequence[str], spans: Sequence[Span]) -> Tree:
    """Return the tree of `words`, `tags` and `spans`, adding a root if no span covers the whole sentence."""
    has_root = bool(spans) and (spans[0].start, spans[0].end) == (0, len(words))
    return Tree(words, tags, list(spans) if has_root else [Span(ROOT, 0, len(words)), *spans])


def escape_brackets(word: str) -> str:
    """Return `word` with its parentheses replaced by the Penn Treebank escapes."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")
