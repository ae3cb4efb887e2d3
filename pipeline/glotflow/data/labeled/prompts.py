"""Prompts for decoder models: instruction tuning, and multiple choice as in lm-evaluation-harness."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from glotflow.data.labeled.items import Item, prepare_items
from glotflow.data.readers.language_labels import LANGUAGE_COLUMN, select_language_rows
from glotflow.data.readers.tables import read_json_records, read_table
from glotflow.data.splits import PathsByLanguage
from glotflow.errors import InputError
from glotflow.io.text import normalize_text, read_lines
from glotflow.languages import get_macrolanguage

# By language, the XCOPA connectives that join a premise to its cause and to its effect.
CONNECTIVES = {
    "en": ("because", "therefore"),
    "et": ("sest", "seetõttu"),
    "ht": ("poukisa", "donk sa"),
    "id": ("karena", "maka"),
    "it": ("perché", "quindi"),
    "qu": ("imataq", "chaymi"),
    "sw": ("kwa sababu", "kwa hiyo"),
    "ta": ("காரணமாக", "எனவே"),
    "th": ("เพราะ", "ดังนั้น"),
    "tr": ("çünkü", "bu yüzden"),
    "vi": ("bởi vì", "vì vậy"),
    "zh": ("因为", "所以"),
}
_CONNECTIVE_INDICES = {"cause": 0, "effect": 1}
_SENTENCE_COLUMNS = {
    f"input_sentence_{index}": (f"input_sentence_{index}", f"inputsentence{index}") for index in range(1, 5)
}
_ENDING_COLUMNS = {
    f"sentence_quiz{index}": (f"sentence_quiz{index}", f"randomfifthsentencequiz{index}") for index in (1, 2)
}
_ANSWER_COLUMN = {"answer_right_ending": ("answer_right_ending", "answerrightending")}
_STORY_COLUMNS = _SENTENCE_COLUMNS | _ENDING_COLUMNS | _ANSWER_COLUMN

Record = dict[str, Any]
Question = tuple[list[tuple[str, str]], int]  # Each option's (context, continuation), and the answer index.


def prepare_instructions(output_directory: Path, train: PathsByLanguage) -> None:
    """Write the instruction data in `train` to `output_directory` as train and valid splits."""
    prepare_items(
        output_directory,
        lambda split, path, language: read_instructions(path, language),
        {"train": train},
        hold_out_test=False,
    )


def prepare_choices(output_directory: Path, test: PathsByLanguage) -> None:
    """Write the multiple-choice questions in `test` to `output_directory` as a test split."""
    prepare_items(
        output_directory, lambda split, path, language: read_choices(path, language), {"test": test}
    )


def read_instructions(path: Path, language: str | None = None) -> Iterator[Item]:
    """Yield the records of `path`, in Bactrian-X's or Alpaca's format, optionally only those in `language`.

    An item's text is the prompt, and its label is the response.
    """
    records = read_json_records(path)
    for line_number, record in select_language_rows(path, records, language) if language else records:
        values = [record.get(key) or "" for key in ("instruction", "input", "output")]
        if not (
            {"instruction", "output"} <= record.keys() and all(isinstance(value, str) for value in values)
        ):
            problem = "expected the string fields 'instruction' and 'output', and optionally 'input'"
            raise InputError(path, line_number, problem)
        instruction, input_text, response = (value.strip() for value in values)
        input_section = f"### Input:\n{input_text}\n\n" if input_text else ""
        yield Item(response, (f"### Instruction:\n{instruction}\n\n{input_section}### Response:\n",))


def read_choices(path: Path, language: str) -> Iterator[Item]:
    """Yield the XCOPA, XWinograd or XStoryCloze questions in `language` from `path`.

    An item's texts are a context and a continuation per option. Its label is the correct option's index.
    """
    for line_number, record in select_language_rows(path, _read_records(path, language), language):
        try:
            options, answer_index = _parse_question(record, language)
        except KeyError as key:
            problem = f"expected the fields of XCOPA, XWinograd or XStoryCloze; {key} is missing"
            raise InputError(path, line_number, problem) from None
        except ValueError as error:
            raise InputError(path, line_number, str(error)) from None
        texts = tuple(text for context, continuation in options for text in (context, f" {continuation}"))
        yield Item(str(answer_index), texts)


def _parse_question(record: Record, language: str) -> Question:
    if record.keys() & {"premise", "choice1"}:
        return _parse_xcopa_question(record, language)
    if record.keys() & {"sentence", "option1"}:
        return _parse_xwinograd_question(record)
    return _parse_xstorycloze_question(record)


def _parse_xcopa_question(record: Record, language: str) -> Question:
    if not (connectives := CONNECTIVES.get(get_macrolanguage(language))):
        raise ValueError(
            f"no XCOPA connectives for language '{language}'; supported: {', '.join(CONNECTIVES)}"
        )
    if (question := _get_text(record, "question").lower()) not in _CONNECTIVE_INDICES:
        raise ValueError(f"'question' must be cause or effect, got '{question}'")
    context = f"{_get_text(record, 'premise')[:-1]} {connectives[_CONNECTIVE_INDICES[question]]}"
    choices = _get_text(record, "choice1"), _get_text(record, "choice2")
    options = [(context, choice[0].lower() + choice[1:]) for choice in choices]
    return options, _get_answer_index(record, "label", base=0)


def _parse_xwinograd_question(record: Record) -> Question:
    prefix, placeholder, suffix = _get_text(record, "sentence").partition("_")
    if not placeholder:
        raise ValueError("'sentence' must contain the placeholder _")
    options = [(prefix + _get_text(record, key), suffix.strip()) for key in ("option1", "option2")]
    return options, _get_answer_index(record, "answer", base=1)


def _parse_xstorycloze_question(record: Record) -> Question:
    story = " ".join(_get_text(record, key) for key in _SENTENCE_COLUMNS)
    options = [(story, _get_text(record, key)) for key in _ENDING_COLUMNS]
    return options, _get_answer_index(record, "answer_right_ending", base=1)


def _get_text(record: Record, key: str) -> str:
    if record[key] is None or not (text := normalize_text(str(record[key]))):
        raise ValueError(f"'{key}' is empty")
    return text


def _get_answer_index(record: Record, key: str, base: int) -> int:
    """Return 0 or 1 for the field `key`, which numbers the two options from `base`."""
    if (answer := _get_text(record, key).removesuffix(".0")) not in (str(base), str(base + 1)):
        raise ValueError(f"'{key}' must be {base} or {base + 1}, got {answer}")
    return int(answer) - base


def _read_records(path: Path, language: str) -> Iterator[tuple[int, Record]]:
    first_line = next((line.strip() for _, line in read_lines(path, free_form=True) if line.strip()), "")
    if first_line.startswith(("{", "[")):
        return read_json_records(path)
    if first_line.endswith("]]"):
        return _read_xwino_records(path, language)
    return read_table(path, _STORY_COLUMNS, _STORY_COLUMNS, LANGUAGE_COLUMN)


def _read_xwino_records(path: Path, language: str) -> Iterator[tuple[int, Record]]:
    """Read XWINO's table, which holds all languages and identifies the pronoun by its token index."""
    for line_number, line in read_lines(path):
        code, *cells = line.strip().split("\t")
        if not cells or get_macrolanguage(code.replace("jp", "ja")) != get_macrolanguage(language):
            continue
        try:
            sentence = cells[2]
            tokens, (pronoun, (token_index, _), _), candidates = map(json.loads, cells[3:])
            start = _find_pronoun_offset(sentence, tokens, token_index, pronoun)
            record: Record = {"sentence": f"{sentence[:start]}_{sentence[start + len(pronoun) :]}"}
            record |= {f"option{index}": candidate[0] for index, candidate in enumerate(candidates, 1)}
            record["answer"] = [candidate[-1] for candidate in candidates].index(True) + 1
        except (ValueError, TypeError, IndexError):
            problem = "expected XWINO's 7 columns, with a pronoun that occurs in the sentence"
            raise InputError(path, line_number, problem) from None
        yield line_number, record


def _find_pronoun_offset(sentence: str, tokens: list[str], token_index: int, pronoun: str) -> int:
    """Return the offset of the `pronoun` in `sentence` that is nearest to `tokens[token_index]`.

    Positions are compared in alphanumeric characters, which tokenization preserves.
    """
    token_position = _count_alphanumerics("".join(tokens[:token_index]))
    offsets = [match.start() for match in re.finditer(re.escape(pronoun), sentence, re.IGNORECASE)]
    return min(offsets, key=lambda offset: abs(_count_alphanumerics(sentence[:offset]) - token_position))


def _count_alphanumerics(text: str) -> int:
    return sum(map(str.isalnum, text))
