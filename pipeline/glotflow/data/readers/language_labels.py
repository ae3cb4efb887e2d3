"""Matching of languages against the labels in a table's header or `language` column."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import langcodes

from glotflow.errors import InputError

LANGUAGE_COLUMN = {"language": ("language", "lang")}


def match_language_labels(labels: Iterable[str], language: str) -> set[str]:
    """Return the `labels` that name `language`, such as `DE`, `deu_Latn`, `German` and `Deutsch` for `de`.

    If there are none, return those that name a compatible variety, such as `de-AT`.
    """
    labels = set(labels)
    if not (expected := parse_language_tag(language)):
        return {label for label in labels if label.casefold() == language.casefold()}
    names = {name.casefold() for name in (language, expected.display_name(), expected.autonym())}
    tags = {label: parse_language_tag(label) for label in labels}
    exact_matches = {label for label, tag in tags.items() if tag == expected or label.casefold() in names}
    return exact_matches or {label for label, tag in tags.items() if tag and _are_compatible(tag, expected)}


def parse_language_tag(text: str) -> langcodes.Language | None:
    """Return the normalized BCP 47 tag in `text`, or None if it is not one."""
    if not (text.isascii() and langcodes.tag_is_valid(text)):
        return None
    return langcodes.Language.get(text).simplify_script()


def select_language_rows[Row: Mapping[str, Any]](
    path: Path, rows: Iterable[tuple[int, Row]], language: str
) -> list[tuple[int, Row]]:
    """Return the numbered `rows` of `path` that are in `language`: all, if none has a language field."""
    rows = list(rows)
    labels = [str(row.get("language") or row.get("lang") or "").strip() for _, row in rows]
    if not any(labels):
        return rows
    if not all(labels):
        raise InputError(path, rows[labels.index("")][0], "the language is missing, but other rows have one")
    if not (matches := match_language_labels(labels, language)):
        available = ", ".join(sorted(set(labels))[:20])
        raise InputError(path, None, f"no rows in language '{language}'; the language column has {available}")
    return [row for row, label in zip(rows, labels, strict=True) if label in matches]


def _are_compatible(first: langcodes.Language, second: langcodes.Language) -> bool:
    """Return whether two tags have the same language and no conflicting script or territory."""
    subtags = (first.script, second.script), (first.territory, second.territory)
    is_same_language = first.prefer_macrolanguage().language == second.prefer_macrolanguage().language
    return is_same_language and all(None in pair or pair[0] == pair[1] for pair in subtags)
