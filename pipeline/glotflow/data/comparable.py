"""Comparable corpora for bitext mining: two lists of sentences, a few of which are translations."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from glotflow.data.deduplication import hash_text
from glotflow.errors import GlotflowError, InputError
from glotflow.io.atomic import create_atomic_directory
from glotflow.io.parquet import list_text_columns, read_column, read_rows, write_shards
from glotflow.io.text import normalize_text, read_lines

_BUCC_LINE = re.compile(r"(?=\S*\d)(\S+) *\t(.*)", re.DOTALL)  # An id has a digit and no whitespace.
_BUCC_HEADER = re.compile(r"id\t\w+", re.IGNORECASE)


class ComparableCorpus(NamedTuple):
    """The source and target sentences of one split, and its gold (source, target) translation pairs."""

    languages: Sequence[str]
    texts: Sequence[Sequence[str]]
    gold: set[tuple[str, ...]]


class MiningLines(NamedTuple):
    """The sentences of a file, and their ids if it has any. Entry i is line i + 1, and may be empty."""

    sentences: list[str]
    ids: list[str] | None


def read_mining_lines(path: Path) -> MiningLines:
    """Read `path` as BUCC's `id TAB sentence` if most lines have that format, and otherwise as plain text."""
    lines = [line for _, line in read_lines(path)]
    matches = [_BUCC_LINE.fullmatch(line.lstrip(" ")) for line in lines]
    nonblank_indices = [index for index, line in enumerate(lines) if line.strip()]
    if nonblank_indices and _BUCC_HEADER.fullmatch(lines[nonblank_indices[0]].strip()):
        lines[nonblank_indices.pop(0)] = ""
    indices_without_id = [index for index in nonblank_indices if not matches[index]]
    if 2 * len(indices_without_id) >= len(nonblank_indices):
        sentences, ids = list(map(normalize_text, lines)), None
    elif indices_without_id:
        problem = "expected an id, a tab and a sentence, as on most other lines"
        raise InputError(path, indices_without_id[0] + 1, problem)
    else:
        sentences = [normalize_text(match[2]) if match else "" for match in matches]
        ids = [match[1] if match else "" for match in matches]
    if not any(sentences):
        raise InputError(path, None, "no sentences found")
    return MiningLines(sentences, ids)


def prepare_comparable_corpus(
    output_directory: Path,
    languages: list[str],
    unpaired: int | None,
    corpus: Path | None = None,
    train: list[Path] | None = None,
    test: list[Path] | None = None,
) -> None:
    """Write the train and test splits of a mining task, with at most `unpaired` distractors per language.

    The input is either the held-out rows of the parallel `corpus`, or BUCC's source, target and gold files
    in `train` and `test`. Without `test`, half of `train` becomes the test split.
    """
    if corpus:
        splits = [_build_from_parallel_split(languages, corpus / split) for split in ("valid", "test")]
    else:
        splits = [_read_bucc_split(languages, *paths) for paths in (train, test) if paths]
    if len(splits) == 1:
        splits = [_select_half(splits[0], parity) for parity in (0, 1)]
    _write_splits(output_directory, [_limit_distractors(split, unpaired) for split in splits])


def read_comparable_corpus(split_directory: Path) -> ComparableCorpus:
    """Read the split of a prepared mining task that is stored in `split_directory`."""
    languages = list_text_columns(split_directory / "gold")
    texts = [list(read_column(split_directory / language, language)) for language in languages]
    return ComparableCorpus(languages, texts, set(read_rows(split_directory / "gold", languages)))


def read_mining_texts(task_directory: Path) -> Iterator[str]:
    """Yield every sentence in `task_directory`, including the train split, which tunes the threshold."""
    for split in ("train", "test"):
        for language in list_text_columns(task_directory / split / "gold"):
            yield from read_column(task_directory / split / language, language)


def _read_bucc_split(
    languages: list[str], source_path: Path, target_path: Path, gold_path: Path
) -> ComparableCorpus:
    sources, targets = _read_sentences_by_id(source_path), _read_sentences_by_id(target_path)
    gold: set[tuple[str, ...]] = set()
    for line_number, line in read_lines(gold_path):
        if not (ids := re.findall(r"[^\s,;]+", line)):
            continue
        if len(ids) != 2 or ids[0] not in sources or ids[1] not in targets:
            problem = f"expected an id of {source_path.name} followed by an id of {target_path.name}"
            raise InputError(gold_path, line_number, problem)
        gold.add((sources[ids[0]], targets[ids[1]]))
    return ComparableCorpus(languages, [list(sources.values()), list(targets.values())], gold)


def _read_sentences_by_id(path: Path) -> dict[str, str]:
    sentences, ids = read_mining_lines(path)
    if ids is None:
        raise InputError(path, None, "expected an id, a tab and a sentence on each line")
    sentences_by_id: dict[str, str] = {}
    for line_number, (sentence_id, sentence) in enumerate(zip(ids, sentences, strict=True), 1):
        if sentence and sentences_by_id.setdefault(sentence_id, sentence) != sentence:
            raise InputError(path, line_number, f"duplicate id '{sentence_id}'")
    return sentences_by_id


def _build_from_parallel_split(languages: list[str], split_directory: Path) -> ComparableCorpus:
    """Keep both sentences of 20% of the rows, and only the source or only the target of the others."""
    rows = set(read_rows(split_directory, languages))
    sources = {source for source, _ in rows if hash_text(source) % 5 <= 2}
    targets = {target for source, target in rows if hash_text(source) % 5 >= 2}
    gold = {row for row in rows if row[0] in sources and row[1] in targets}
    return ComparableCorpus(languages, (sorted(sources), sorted(targets)), gold)


def _select_half(corpus: ComparableCorpus, parity: int) -> ComparableCorpus:
    """Keep the sentences whose hash has `parity`. A gold pair's target uses the hash of its source."""
    source_by_target = {target: source for source, target in sorted(corpus.gold)}
    sources = [text for text in corpus.texts[0] if hash_text(text) % 2 == parity]
    targets = [text for text in corpus.texts[1] if hash_text(source_by_target.get(text, text)) % 2 == parity]
    source_set, target_set = set(sources), set(targets)
    gold = {pair for pair in corpus.gold if pair[0] in source_set and pair[1] in target_set}
    return ComparableCorpus(corpus.languages, (sources, targets), gold)


def _limit_distractors(corpus: ComparableCorpus, max_distractors: int | None) -> ComparableCorpus:
    """Keep the sentences of all gold pairs, and at most `max_distractors` others per language."""
    texts = []
    for language_index, sentences in enumerate(corpus.texts):
        paired = {pair[language_index] for pair in corpus.gold}
        distractors = sorted(set(sentences) - paired, key=hash_text)[:max_distractors]
        retained = paired.union(distractors)
        texts.append([text for text in sentences if text in retained])
    return corpus._replace(texts=texts)


def _write_splits(output_directory: Path, corpora: Sequence[ComparableCorpus]) -> None:
    with create_atomic_directory(output_directory) as directory:
        for split, corpus in zip(("train", "test"), corpora, strict=True):
            if not corpus.gold:
                raise GlotflowError(
                    f"mining task '{output_directory.name}': the {split} split has no gold pairs"
                )
            gold_rows = ((0, *pair) for pair in sorted(corpus.gold))
            write_shards(directory / split / "gold", corpus.languages, gold_rows)
            for language, sentences in zip(corpus.languages, corpus.texts, strict=True):
                write_shards(directory / split / language, [language], enumerate(sentences, 1))
