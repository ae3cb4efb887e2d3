"""Assignment of labeled items to splits, such that no held-out item leaks into training."""

from collections import Counter
from itertools import chain, permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from glotflow.data.length_alignment import contains_translation, has_correlated_lengths
from glotflow.data.splits import fill_splits
from glotflow.errors import InputError

_MIN_SIZE_RATIO = 0.98  # A smaller difference between parallel files only shifts validation items.
_COMMON_ROWS_HINT = "keep only the rows that both files have"


class ItemSelection(NamedTuple):
    """A subset of the items in the input files of one split and language, without their texts."""

    input_split: str
    path: Path  # The first input file.
    keys: np.ndarray  # (items,), the sentence key of every item in the files.
    lengths: np.ndarray  # (items,), the length of every item's first text.
    groups: list[list[int]]  # The indices of the selected items. A group stays in one split.

    def get_indices(self) -> list[int]:
        """Return the indices of the selected items, in group order."""
        return list(chain.from_iterable(self.groups))

    def get_group_lengths(self) -> np.ndarray:
        """Return the length of each group's first text, in file order."""
        return self.lengths[sorted(group[0] for group in self.groups)]


Selections = dict[str, dict[str, ItemSelection]]  # By split, then by language.


def assign_splits(input_splits: Selections, hold_out_test: bool) -> tuple[Selections, Counter[str]]:
    """Return the decontaminated `input_splits`, and the count of dropped training items by reason.

    A missing valid split, and with `hold_out_test` a missing test split, is taken from the end of train.
    """
    splits: Selections = {"train": {}, "valid": {}, "test": {}}
    splits |= {split: dict(selections) for split, selections in input_splits.items()}
    dropped = _drop_held_out_items(splits)
    _reject_translated_tests(splits["train"], splits["test"])
    if hold_out_test:
        _reject_unequal_translations(splits["train"], splits["test"])
    derived_tests = {}
    for language, train in splits["train"].items():
        valid, test = (splits[split].get(language) for split in ("valid", "test"))
        # A non-empty placeholder stops `fill_splits` from creating a test split.
        default_test_groups: list[list[int]] = [] if hold_out_test else [[]]
        test_groups = test.groups if test else default_test_groups
        groups = fill_splits(train.groups, valid.groups if valid else [], test_groups, train.path)
        splits["train"][language] = train._replace(groups=groups["train"])
        splits["valid"][language] = valid or train._replace(groups=groups["valid"])
        if hold_out_test and not test:
            derived_tests[language] = train._replace(groups=groups["test"])
    splits["test"] |= derived_tests
    dropped += _drop_held_out_items(splits)
    _reject_translated_tests(splits["train"], derived_tests, _COMMON_ROWS_HINT)
    return splits, dropped


def _drop_held_out_items(splits: Selections) -> Counter[str]:
    """Remove from `splits["train"]` each item that any language holds out, and its parallel items."""
    key_arrays = [
        selection.keys[selection.get_indices()]
        for split in splits.keys() - {"train"}
        for selection in splits[split].values()
    ]
    held_out_keys = np.concatenate([np.zeros(0, np.int64), *key_arrays])
    matches = {language: np.isin(train.keys, held_out_keys) for language, train in splits["train"].items()}
    dropped: Counter[str] = Counter()
    for language, train in splits["train"].items():
        excluded = matches[language].copy()
        for other_language, other in splits["train"].items():
            if len(other.keys) == len(train.keys) and has_correlated_lengths(train.lengths, other.lengths):
                excluded |= matches[other_language]
        indices = train.get_indices()
        dropped["matches a held-out item"] += int(matches[language][indices].sum())
        dropped["translates a held-out item"] += int((excluded & ~matches[language])[indices].sum())
        filtered_groups = ([index for index in group if not excluded[index]] for group in train.groups)
        if not (groups := [group for group in filtered_groups if group]):
            problem = f"every training item in '{language}' is also a validation or test item"
            raise InputError(train.path, None, problem)
        splits["train"][language] = train._replace(groups=groups)
    return +dropped  # Without the zero counts.


def _reject_translated_tests(
    train: dict[str, ItemSelection],
    test: dict[str, ItemSelection],
    hint: str = "remove those rows, or list both files under 'train', which splits them at the same rows",
) -> None:
    train_lengths = {language: selection.get_group_lengths() for language, selection in train.items()}
    for source, target in product(train, test):
        if source != target and contains_translation(train_lengths[source], test[target].get_group_lengths()):
            problem = f"the test set appears to be a translation of training rows of {train[source].path}"
            raise InputError(test[target].path, None, f"{problem}; {hint}")


def _reject_unequal_translations(train: dict[str, ItemSelection], test: dict[str, ItemSelection]) -> None:
    """Reject parallel training files of unequal size, whose test splits would start at different rows."""
    for (_, longer), (language, shorter) in permutations(train.items(), 2):
        is_shorter = language not in test and len(shorter.keys) < _MIN_SIZE_RATIO * len(longer.keys)
        if is_shorter and contains_translation(longer.get_group_lengths(), shorter.get_group_lengths()):
            problem = (
                f"these {len(shorter.keys):,} items appear to be translations of the "
                f"{len(longer.keys):,} items in {longer.path}"
            )
            raise InputError(shorter.path, None, f"{problem}; {_COMMON_ROWS_HINT}")
