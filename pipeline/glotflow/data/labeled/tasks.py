"""Preparation of classification, natural language inference and sequence tagging tasks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from glotflow.data.labeled.items import Item, ItemGroup, ItemReader, prepare_items
from glotflow.data.readers.bible import read_bible, read_verse_lines
from glotflow.data.readers.conllu import TaggedSentence, read_conllu
from glotflow.data.readers.entities import read_entities
from glotflow.data.readers.language_labels import LANGUAGE_COLUMN, select_language_rows
from glotflow.data.readers.tables import read_table
from glotflow.data.splits import PathsByLanguage
from glotflow.errors import InputError, format_suggestion
from glotflow.settings.tasks import TaskKind

INFERENCE_LABELS = ("contradiction", "entailment", "neutral")

_LABEL_COLUMN = {"label": ("gold_label", "label", "category")}
_PAIR_COLUMNS = {"premise": ("premise", "sentence1"), "hypothesis": ("hypothesis", "hypo", "sentence2")}
_DOCUMENT_COLUMNS = _LABEL_COLUMN | {"text": ("text", "document", "sentence")}
_NO_CONSENSUS_LABEL = "-"  # MultiNLI's label for a pair on which its annotators disagreed.


def prepare_task(
    output_directory: Path,
    kind: TaskKind,
    test_labels: list[Path] | None = None,
    cut_test: bool = True,
    **splits: PathsByLanguage,
) -> None:
    """Write a task of type `kind` to `output_directory`.

    `splits` are `train`, `valid`, `test` and, for sentence pairs, `translated_test`. `test_labels` holds
    the labels of test pairs whose files have none. With `cut_test`, a missing test split is taken from the
    end of `train`.
    """
    if kind == "topics":
        read_file = _build_document_reader(splits["train"])
        prepare_items(output_directory, read_file, dict(splits), _interleave_labels, cut_test)
        return

    def read_items(split: str, path: Path, language: str) -> Iterable[Item]:
        if kind == "inference":
            labels_path = test_labels[0] if test_labels and "test" in split else None
            return read_sentence_pairs(path, language, labels_path)
        sentences = read_conllu(path) if kind == "pos" else read_entities(path)
        return (Item("\t".join(tags), ("\t".join(words),)) for words, tags in sentences)

    prepare_items(output_directory, read_items, dict(splits), hold_out_test=cut_test)


def prepare_verses(
    output_directory: Path,
    source: str,
    train: PathsByLanguage,
    test: PathsByLanguage,
    valid: PathsByLanguage | None = None,
    bibles: PathsByLanguage | None = None,
) -> None:
    """Write a verse classification task to `output_directory`.

    The test set of each language in `bibles` is its translation of the `test` verses of language `source`.
    """

    def read_items(split: str, path: Path, language: str) -> Iterator[Item]:
        if language not in (bibles or ()):
            return (item for _, item in _read_labeled_verses(path))
        bible = read_bible(path)
        test_verses = chain.from_iterable(map(_read_labeled_verses, test[source]))
        return (Item(item.label, (bible[verse_id],)) for verse_id, item in test_verses if verse_id in bible)

    prepare_items(
        output_directory, read_items, {"train": train, "valid": valid, "test": test | (bibles or {})}
    )


def read_sentence_pairs(path: Path, language: str, labels_path: Path | None = None) -> Iterator[Item]:
    """Yield the (premise, hypothesis) items in `language` from `path`, in XNLI's or MultiNLI's format.

    If `path` has no label column, the labels are read row by row from `labels_path`.
    """
    table = read_table(path, _PAIR_COLUMNS | _LABEL_COLUMN | LANGUAGE_COLUMN, _PAIR_COLUMNS)
    if not (rows := select_language_rows(path, table, language)):
        raise InputError(path, None, f"no sentence pairs in language '{language}'")
    first_line_number, first_row = rows[0]
    if "label" in first_row:
        label_rows, labels_path = rows, path
    elif not labels_path:
        raise InputError(path, first_line_number, "missing column 'label'")
    else:
        label_rows = list(read_table(labels_path, _LABEL_COLUMN, _LABEL_COLUMN, LANGUAGE_COLUMN))
        if len(label_rows) != len(rows):  # With equal counts, one language's labels apply to all languages.
            label_rows = select_language_rows(labels_path, label_rows, language)
        if len(label_rows) != len(rows):
            raise InputError(
                labels_path, None, f"{len(label_rows)} labels for the {len(rows)} pairs of {path}"
            )
    for (_, row), (line_number, label_row) in zip(rows, label_rows, strict=True):
        label = label_row["label"].lower().replace("contradictory", "contradiction")
        if label in INFERENCE_LABELS:
            yield Item(label, (row["premise"], row["hypothesis"]))
        elif label != _NO_CONSENSUS_LABEL:
            problem = f"unknown label '{label}'; {format_suggestion(label, INFERENCE_LABELS)}"
            raise InputError(labels_path, line_number, problem)


def read_documents(path: Path, language: str) -> list[Item]:
    """Return the documents in `language` from `path`: MLDoc's `label TAB text`, or a table like SIB-200's."""
    table = read_table(path, _DOCUMENT_COLUMNS, _DOCUMENT_COLUMNS, LANGUAGE_COLUMN)
    rows = select_language_rows(path, table, language)
    for line_number, row in rows:
        if not (row["label"] and row["text"]):
            raise InputError(path, line_number, "'label' and 'text' must not be empty")
    items = [Item(row["label"].casefold(), (row["text"],)) for _, row in rows]
    if _starts_with_header(items):
        raise InputError(path, rows[0][0], "unrecognized header; name the columns 'label' and 'text'")
    return items


def convert_to_tagged_sentence(item: Item) -> TaggedSentence:
    """Return the words and tags of the tagging `item`, which stores both as tab-separated strings."""
    return TaggedSentence(item.texts[0].split("\t"), item.label.split("\t"))


def _starts_with_header(items: list[Item]) -> bool:
    """Return whether the first of many `items` has a one-word text and a label that never recurs."""
    if len(items) <= 20 or " " in items[0].texts[0]:
        return False
    return all(item.label != items[0].label for item in items[1:])


def _build_document_reader(train_paths: PathsByLanguage) -> ItemReader:
    """Return a reader of documents that rejects labels that do not occur in `train_paths`."""
    read_cached_documents = cache(read_documents)
    train_labels = {
        item.label
        for language, paths in train_paths.items()
        for path in paths
        for item in read_cached_documents(path, language)
    }

    def read_items(split: str, path: Path, language: str) -> list[Item]:
        items = read_cached_documents(path, language)
        if unknown_labels := {item.label for item in items} - train_labels:
            label = min(unknown_labels)
            problem = f"the label '{label}' does not occur in the train split"
            raise InputError(path, None, f"{problem}; {format_suggestion(label, train_labels)}")
        return items

    return read_items


def _interleave_labels(groups: list[ItemGroup]) -> list[ItemGroup]:
    """Order `groups` so that every prefix and suffix is stratified by label, even if the file is sorted."""
    label_counts = Counter(group[0][1].label for group in groups)
    seen_counts: Counter[str] = Counter()

    def compute_quantile(group: ItemGroup) -> float:
        label = group[0][1].label
        seen_counts[label] += 1
        return (seen_counts[label] - 0.5) / label_counts[label]

    return sorted(groups, key=compute_quantile)


def _read_labeled_verses(path: Path) -> Iterator[tuple[int, Item]]:
    for verse_id, cells in read_verse_lines(path):
        if len(cells) != 2:
            raise InputError(path, None, f"expected a label and a text for verse {verse_id}")
        yield verse_id, Item(cells[0].casefold(), (cells[1],))
