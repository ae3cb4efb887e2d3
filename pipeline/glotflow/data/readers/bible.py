"""Readers for Bibles. A verse ID has the digits BBCCCVVV: book, chapter and verse."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from glotflow.data.readers.xml import iterate_elements
from glotflow.errors import InputError
from glotflow.io.text import normalize_text, read_lines

_BOOK_NAMES = """
    GEN EXO LEV NUM DEU JOS JDG RUT 1SA 2SA 1KI 2KI 1CH 2CH EZR NEH EST JOB PSA PRO ECC SON ISA JER LAM EZE
    DAN HOS JOE AMO OBA JON MIC NAH HAB ZEP HAG ZEC MAL MAT MAR LUK JOH ACT ROM 1CO 2CO GAL EPH PHI COL 1TH
    2TH 1TI 2TI TIT PHM HEB JAM 1PE 2PE 1JO 2JO 3JO JUD REV
"""
_BOOK_NUMBERS = {name: book_number for book_number, name in enumerate(_BOOK_NAMES.split(), 1)}


def read_bible(path: Path) -> dict[int, str]:
    """Return the verse texts of `path` by verse ID.

    The file is CES XML, or has lines that start with the ID and end with the text, as in the Parallel Bible
    Corpus and Taxi1500.
    """
    entries = _read_xml_verses(path) if ".xml" in map(str.lower, path.suffixes) else read_verse_lines(path)
    if not (verses := {verse_id: cells[-1] for verse_id, cells in entries if cells[-1]}):
        raise InputError(path, None, "no verses found")
    return verses


def read_aligned_verses(paths_by_language: Mapping[str, Sequence[Path]]) -> Iterator[tuple[Any, ...]]:
    """Yield the ID and the texts of each verse that occurs in every language of `paths_by_language`."""
    bibles = [
        {verse_id: text for path in paths for verse_id, text in read_bible(path).items()}
        for paths in paths_by_language.values()
    ]
    common_ids = sorted(set(bibles[0]).intersection(*bibles))
    return ((verse_id, *(bible[verse_id] for bible in bibles)) for verse_id in common_ids)


def read_verse_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield (verse ID, other non-empty cells) per line of `path`, skipping comments and a leading header."""
    is_past_header = False
    for line_number, line in read_lines(path):
        first_cell, *cells = map(normalize_text, line.split("\t"))
        if re.fullmatch(r"\d{7,8}", first_cell):
            is_past_header = True
            yield int(first_cell), [cell for cell in cells if cell] or [""]
        elif is_past_header and line.strip() and not first_cell.startswith("#"):
            raise InputError(path, line_number, "expected a verse ID, such as 40001001, and a tab")


def _read_xml_verses(path: Path) -> Iterator[tuple[int, list[str]]]:
    for segment in iterate_elements(path, "seg"):
        match = re.fullmatch(r"b\.(\w+)\.(\d+)\.(\d+)", segment.get("id", ""))
        if match and match[1] in _BOOK_NUMBERS:
            verse_id = _BOOK_NUMBERS[match[1]] * 10**6 + int(match[2]) * 10**3 + int(match[3])
            yield verse_id, [normalize_text("".join(segment.itertext()))]
