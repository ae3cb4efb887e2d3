import pytest

from glotflow.data.labeled.items import Item, read_prepared_items
from glotflow.data.labeled.tasks import prepare_task, read_sentence_pairs
from glotflow.demo.grammar import SentenceGenerator
from glotflow.errors import InputError
from tests.helpers import write_file

EXPECTED = [Item("neutral", ('"Café", he said', "NA")), Item("contradiction", ("b", "c"))]


@pytest.mark.parametrize(
    "text",
    [
        '"Café", he said\tNA\tneutral\nb\tc\tcontradiction\n',
        'premise\thypo\tlabel\n"Café", he said\tNA\tneutral\nb\tc\tcontradictory',
        '\ufeffMy pairs\r\n\r\nLabel\tHYPOTHESIS\tPremise\r\nNeutral\tNA\t"Cafe\u0301", he said\r\n\t\t\r\n'
        "contradiction\tc\tb\t\r\n",
        "language\tgold_label\tsentence1\tsentence2\tlabel1\nde\tneutral\tx\ty\t\nen\t-\tx\ty\t\n"
        'en\tneutral\t"Café", he said\tNA\tentailment\nen\tcontradiction\tb\tc\t\n',
        'premise,hypothesis,label\n"""Café"",\nhe said",NA,neutral\n\nb,c,contradiction\n',
        '"premise";"hypothesis";"label"\n"""Café"", he said";NA;neutral\nb;c;contradiction\n',
    ],
)
def test_pair_formats_parse_to_the_same_items(tmp_path, text):
    assert list(read_sentence_pairs(write_file(tmp_path / "pairs", text), "en")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\tneutral\na\tb\tnuetral\n", "pairs:2: unknown label 'nuetral'; did you mean 'neutral'"),
        ("a\tb\tneutral\na\tb\n", "pairs:2: expected 3 columns, got 2"),
        ("a\tb\tneutral\na\tb\tc\tneutral\n", "pairs:2: expected 3 columns, got 4"),
        ("a\tb\n", "pairs:1: missing column 'label'"),
        ("a, b, neutral\n", "pairs:1: expected a header"),
        ('premise,hypothesis,label\n"a,b,neutral\n', "pairs:2: invalid CSV"),
        ("language\tpremise\thypothesis\tlabel\nde\ta\tb\tneutral\n", "no rows in language 'en'"),
        ("", "no sentence pairs"),
    ],
)
def test_invalid_pair_file_is_rejected_with_its_line_number(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        list(read_sentence_pairs(write_file(tmp_path / "pairs", text), "en"))


def test_labels_are_read_from_a_separate_file(tmp_path):
    path = write_file(tmp_path / "pairs", '"Café", he said\tNA\nb\tc\n')
    labels = write_file(tmp_path / "labels", "genre\tlabel\nx\tneutral\nx\tcontradiction\n")
    assert list(read_sentence_pairs(path, "en", labels)) == EXPECTED
    with pytest.raises(InputError, match="1 labels for the 2 pairs"):
        list(read_sentence_pairs(path, "en", write_file(labels, "neutral\n")))


def test_pairs_with_the_same_premise_share_a_split(tmp_path):
    path = write_file(
        tmp_path / "pairs", "".join(f"p{index % 23}\th{index}\tneutral\n" for index in range(69))
    )
    prepare_task(tmp_path / "output", "inference", train={"en": [path]})
    splits = [
        list(read_prepared_items(tmp_path / "output", split, "en")) for split in ("train", "valid", "test")
    ]
    assert list(map(len, splits)) == [57, 6, 6]
    assert sum(len({item.texts[0] for item in split}) for split in splits) == 23


def test_file_sorted_by_label_yields_stratified_splits(tmp_path):
    text = "".join(f"{label}\ttext {label}{index}\n" for label in "abc" for index in range(20))
    prepare_task(tmp_path / "output", "topics", train={"en": [write_file(tmp_path / "a", text)]})
    for split in ("train", "valid", "test"):
        assert {item.label for item in read_prepared_items(tmp_path / "output", split, "en")} == set("abc")
    for test, message in (
        ("topic\tbody\n" + text, "b:1: unrecognized header"),
        ("x\ty", "the label 'x'"),
    ):
        with pytest.raises(InputError, match=message):
            prepare_task(
                tmp_path / "output",
                "topics",
                train={"en": [tmp_path / "a"]},
                test={"en": [write_file(tmp_path / "b", test)]},
            )


def test_translated_training_text_is_rejected_as_test_data(tmp_path):
    def write_topics(language, indices):
        lines = (
            f"{'ab'[index % 2]}\t{SentenceGenerator(language).generate_sentence(index).format_text()}\n"
            for index in indices
        )
        return {language: [write_file(tmp_path / language, "".join(lines))]}

    prepare_task(
        tmp_path / "output",
        "topics",
        train=write_topics("en", range(60)),
        test=write_topics("ru", range(60, 120)),
    )
    with pytest.raises(InputError, match="ru: the test set appears to be a translation of"):
        prepare_task(
            tmp_path / "output",
            "topics",
            train=write_topics("en", range(60)),
            test=write_topics("ru", range(60)),
        )
    with pytest.raises(InputError, match="these 60 items appear to be translations of the 100"):
        prepare_task(
            tmp_path / "output",
            "topics",
            train=write_topics("en", range(100)) | write_topics("ru", range(60)),
        )


def test_prefix_of_a_sorted_test_file_contains_every_label(tmp_path):
    path = write_file(
        tmp_path / "a", "".join(f"{label}\ttext {label}{index}\n" for label in "abc" for index in range(9))
    )
    test = write_file(tmp_path / "b", path.read_text().replace("text", "Wort"))
    prepare_task(tmp_path / "output", "topics", train={"en": [path]}, test={"de": [test]}, cut_test=False)
    assert [item.label for item in read_prepared_items(tmp_path / "output", "test", "de")][:3] == list("abc")
    assert len(list(read_prepared_items(tmp_path / "output", "train", "en"))) == 25


@pytest.mark.parametrize(
    "labels", [("en", "de"), ("EN", "deu_Latn"), ("English", "Deutsch"), ("en-US", "de_AT")]
)
def test_documents_are_filtered_by_language_column(tmp_path, labels):
    rows = "".join(f"{label},a,text {index} {label}\n" for index in range(10) for label in labels)
    path = write_file(tmp_path / "a.csv", f"Language,label,text\n{rows}")
    prepare_task(tmp_path / "output", "topics", train={"en": [path], "de": [path]})
    for language, label in zip(("en", "de"), labels, strict=True):
        actual = [item.texts[0] for item in read_prepared_items(tmp_path / "output", "train", language)]
        assert actual == [f"text {index} {label}" for index in range(8)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label\ttext\tlang\na\tone\ten\n", "a: no rows in language 'de'; the language column has en"),
        ("label\ttext\tlang\na\tone\ten\na\ttwo\t\n", "a:3: the language is missing"),
        ("a\tone\n", "a: the items for en and de are identical"),
    ],
)
def test_documents_without_a_matching_language_are_rejected(tmp_path, text, message):
    path = write_file(tmp_path / "a", text)
    with pytest.raises(InputError, match=message):
        prepare_task(tmp_path / "output", "topics", train={"en": [path], "de": [path]})
