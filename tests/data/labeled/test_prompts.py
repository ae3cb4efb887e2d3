import json

import pytest

from glotflow.data.labeled.items import Item
from glotflow.data.labeled.prompts import read_choices, read_instructions
from glotflow.errors import InputError
from tests.helpers import write_file

XCOPA_RECORD = {
    "premise": "Ha piovuto.",
    "choice1": "È bagnato.",
    "choice2": "Luca ride.",
    "question": "effect",
    "label": 0,
}
XWINOGRAD_RECORD = {"sentence": "Al saw Bo as _ left.", "option1": "Al", "option2": "Bo", "answer": "2"}
TOKENS = ["He", "did", "n't", "see", "Bo", ",", "as", "he", "left", "."]
XWINO_CELLS = [TOKENS, ["he", [7, 8], ["he"]], [["Al", [0, 1], ["Al"], False], ["Bo", [4, 5], ["Bo"], True]]]
XSTORYCLOZE_TABLE = "InputStoryid\tInputSentence1\tInputSentence2\tInputSentence3\tInputSentence4\t"
XSTORYCLOZE_TABLE += (
    'RandomFifthSentenceQuiz1\tRandomFifthSentenceQuiz2\tAnswerRightEnding\nx\tA.\t"B.\tC.\tD.\tE.\tF.\t2\n'
)


@pytest.mark.parametrize(
    ("text", "language", "label", "texts"),
    [
        (
            json.dumps(XCOPA_RECORD),
            "it",
            "0",
            ("Ha piovuto quindi", " è bagnato.", "Ha piovuto quindi", " luca ride."),
        ),
        (json.dumps(XWINOGRAD_RECORD), "en", "1", ("Al saw Bo as Al", " left.", "Al saw Bo as Bo", " left.")),
        (
            "\t".join(["jp", "x", "?", "He didn't see Bo, as he left.", *map(json.dumps, XWINO_CELLS)]),
            "ja",
            "1",
            ("He didn't see Bo, as Al", " left.", "He didn't see Bo, as Bo", " left."),
        ),
        (XSTORYCLOZE_TABLE, "en", "1", ('A. "B. C. D.', " E.", 'A. "B. C. D.', " F.")),
    ],
)
def test_prompts_are_independent_of_bom_and_line_endings(tmp_path, text, language, label, texts):
    for content in (text, "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n"):
        assert list(read_choices(write_file(tmp_path / "a", content), language)) == [Item(label, texts)]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (json.dumps(XCOPA_RECORD | {"label": 2}), "a:3: 'label' must be 0 or 1"),
        (json.dumps(XCOPA_RECORD | {"question": "why"}), "a:3: 'question' must be cause"),
        (
            json.dumps(XWINOGRAD_RECORD | {"sentence": "No blank."}),
            "a:3: 'sentence' must contain the placeholder _",
        ),
        (json.dumps(XCOPA_RECORD | {"premise": None}), "a:3: 'premise' is empty"),
        ('{"premise": "x"}', "a:3: .*'question' is missing"),
        ('{"premise": ', "a:3: invalid JSON"),
        ('{"a": ' + "[" * 100_000, "a:3: the JSON value is nested too deeply"),
    ],
    ids=range(7),
)
def test_invalid_question_is_rejected_with_its_line_number(tmp_path, record, message):
    with pytest.raises(InputError, match=message):
        list(read_choices(write_file(tmp_path / "a", f"{json.dumps(XCOPA_RECORD)}\n\n{record}"), "it"))


def test_instructions_are_read_from_a_json_array_or_json_lines(tmp_path):
    records = [
        {"instruction": "Add.", "input": "1\n2", "id": "a", "output": "3"},
        {"Instruction": "Hi.", "input": None, "output": "null"},
    ]
    expected = [
        Item("3", ("### Instruction:\nAdd.\n\n### Input:\n1\n2\n\n### Response:\n",)),
        Item("null", ("### Instruction:\nHi.\n\n### Response:\n",)),
    ]
    for text in (json.dumps(records, indent=2), "\n".join(map(json.dumps, records))):
        assert list(read_instructions(write_file(tmp_path / "a", text))) == expected
    with pytest.raises(InputError, match="truncated"):
        list(read_instructions(write_file(tmp_path / "a", json.dumps(records)[:-1])))


@pytest.mark.full
def test_published_files_are_read_completely(find_mirror_files):
    [xwino_path] = find_mirror_files("yandex-research/*/*/dataset.tsv")
    expected_counts = {"en": 2325, "fr": 83, "ja": 959, "pt": 263, "ru": 315, "zh": 16}
    assert {
        language: len(list(read_choices(xwino_path, language))) for language in expected_counts
    } == expected_counts
    for path in find_mirror_files("cambridgeltl/xcopa/*/data/*/test.*"):
        assert len(list(read_choices(path, path.parent.name))) == 500


def test_instructions_are_filtered_by_language_field(tmp_path):
    lines = (
        json.dumps({"instruction": "?", "output": language, "language": language})
        for language in ("en", "de")
    )
    assert [item.label for item in read_instructions(write_file(tmp_path / "a", "\n".join(lines)), "de")] == [
        "de"
    ]
