"""Sample model outputs for the report: parses, mined sentence pairs and translations.

Each sampler takes `score`, a row of a score record, and `items`, the per-item results of that record.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from glotflow.report.table import Table

SAMPLE_COUNT = 3
_DISPLAYABLE_WORD_COUNTS = range(6, 13)
# A tagged word, an opening bracket with its label, or a closing bracket.
_TREE_TOKEN = re.compile(r"\([^\s()]+ ([^\s()]+)\)|\(([^\s()]+)|\)")


class ParseSample(NamedTuple):
    """A gold tree and a predicted tree, each as `[label, *children]`, where a child is a word or a tree."""

    title: str
    gold: list[Any]
    predicted: list[Any]


def sample_parses(score: pd.Series, items: pd.DataFrame) -> Iterator[ParseSample]:
    """Yield the first parses in `items` whose sentences are short enough to display."""
    title = f"{score['system']}, {score['task']}"
    for item in items[items["words"].isin(_DISPLAYABLE_WORD_COUNTS)].head(SAMPLE_COUNT).itertuples():
        yield ParseSample(title, _parse_brackets(item.gold), _parse_brackets(item.parse))


def sample_mined_pairs(score: pd.Series, items: pd.DataFrame) -> Iterator[Table]:
    """Yield a table of each subset's highest-scoring pairs in `items`, and its lowest above the threshold."""
    groups = items.groupby(["task", "subset"], sort=False)
    indices = groups.head(SAMPLE_COUNT).index.union(groups.tail(1).index)
    pairs = items.loc[indices, ["score", "source", "target", "right"]]
    pairs = pairs.assign(right=pairs["right"].map({True: "yes", False: "no"}))
    yield Table.from_frame(f"Pairs mined by {score['system']}", pairs, paper="laser")


def sample_translations(score: pd.Series, items: pd.DataFrame) -> Iterator[Table]:
    """Yield a table of the first translations of each direction in `items`."""
    translations = items.groupby("subset", sort=False).head(SAMPLE_COUNT)[["source", "output", "reference"]]
    yield Table.from_frame(f"Translations by {score['system']}", translations, paper="xlm")


def _parse_brackets(bracketed_tree: str) -> list[Any]:
    """Return `bracketed_tree` as nested lists, without the POS tags, which an RNNG does not predict."""
    stack: list[list[Any]] = [[]]
    for word, label in _TREE_TOKEN.findall(bracketed_tree):
        if word:
            stack[-1].append(word)
        elif label:
            stack.append([label])
        else:
            constituent = stack.pop()
            stack[-1].append(constituent)
    return stack[0][0]
