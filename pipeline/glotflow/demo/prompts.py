"""Instruction and multiple-choice data in the formats of Bactrian-X, XCOPA, XWinograd and XStoryCloze."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from glotflow.demo.grammar import Node, SentenceGenerator

INSTRUCTION_IDS = range(70_000, 70_300)
TEST_IDS = range(80_000, 80_060)


def generate_instructions(language: str) -> str:
    """Return Bactrian-X JSON in `language`, in which each output is its input without modifiers."""
    generate_input = SentenceGenerator(language).generate_sentence
    generate_output = SentenceGenerator(language, omit_modifiers=True).generate_sentence
    records = [
        {
            "instruction": "Shorten.",
            "input": generate_input(sentence_id).format_text(),
            "output": generate_output(sentence_id).format_text(),
        }
        for sentence_id in INSTRUCTION_IDS
    ]
    return json.dumps(records, ensure_ascii=False)


def generate_xcopa(language: str) -> str:
    """Return XCOPA JSON Lines in `language`."""
    return _format_json_lines(
        {
            "premise": context,
            "question": "cause",
            "choice1": choices[0],
            "choice2": choices[1],
            "label": label,
        }
        for context, choices, label in _generate_continuations(language)
    )


def generate_xstorycloze(language: str) -> str:
    """Return an XStoryCloze TSV in `language`, in which each story is one sentence repeated four times."""
    header = [
        *(f"InputSentence{position}" for position in range(1, 5)),
        *(f"RandomFifthSentenceQuiz{position}" for position in (1, 2)),
        "AnswerRightEnding",
    ]
    rows = [
        [*[context] * 4, *choices, str(label + 1)]
        for context, choices, label in _generate_continuations(language)
    ]
    return "".join("\t".join(row) + "\n" for row in [header, *rows])


def generate_xwinograd(language: str) -> str:
    """Return XWinograd JSON Lines in `language`.

    The blank replaces the subject's noun, and the incorrect option repeats the subject's determiner.
    """
    generator = SentenceGenerator(language, omit_modifiers=True)
    records = []
    for sentence_id in TEST_IDS:
        determiner, noun, *remaining_words = generator.generate_sentence(sentence_id).format_text().split()
        sentence = " ".join([determiner, "_", *remaining_words])
        label = sentence_id % 2
        options = _order_choices(noun, determiner.lower(), label)
        records.append(
            {"sentence": sentence, "option1": options[0], "option2": options[1], "answer": label + 1}
        )
    return _format_json_lines(records)


def _generate_continuations(language: str) -> Iterator[tuple[str, tuple[str, str], int]]:
    """Yield (context, choices, label). The incorrect choice is the correct one with its words reversed."""
    generator = SentenceGenerator(language, omit_modifiers=True)
    for sentence_id in TEST_IDS:
        continuation = generator.generate_sentence(sentence_id + len(TEST_IDS))
        *leaves, period = continuation.iterate_leaves()
        reversed_continuation = Node("S", [*leaves[::-1], period])
        label = sentence_id % 2
        choices = _order_choices(continuation.format_text(), reversed_continuation.format_text(), label)
        yield generator.generate_sentence(sentence_id).format_text(), choices, label


def _order_choices(correct: str, incorrect: str, label: int) -> tuple[str, str]:
    """Return both choices, with `correct` at index `label`."""
    return (incorrect, correct) if label else (correct, incorrect)


def _format_json_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
