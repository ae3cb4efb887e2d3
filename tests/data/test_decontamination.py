"""Decontamination: no validation or test item leaks into the training data."""

from random import Random

import numpy as np
import pytest

from glotflow.data.comparable import read_comparable_corpus
from glotflow.data.labeled.items import read_item_ids, read_prepared_items
from glotflow.data.labeled.tasks import prepare_task
from glotflow.data.length_alignment import contains_translation
from glotflow.demo.generate import generate_files
from glotflow.errors import GlotflowError
from glotflow.evaluation.syntaxgym import read_suite
from glotflow.io.atomic import read_json
from glotflow.io.parquet import read_column
from glotflow.report.formats import render_csv
from glotflow.report.run_statistics import build_corpus_tables
from glotflow.settings.base import Section
from glotflow.settings.config import Config
from glotflow.settings.load import get_preset_path, load_config
from glotflow.settings.syntax import UnitsConfig
from glotflow.syntax.derivations import open_derivations, prepare_derivations
from glotflow.syntax.treebank.storage import prepare_treebank
from tests.helpers import run_cli_subprocess, write_file


def generate_text(language, index):
    """Return a unique text, whose length correlates with that of `index` in other languages."""
    word_count = Random(index).lognormvariate(3, 0.5) * Random(f"{language}{index}").lognormvariate(0, 0.15)
    return f"{language}{index}" + " word" * round(word_count)


def write_documents(path, language, indices):
    return [
        write_file(
            path, "".join(f"{'ab'[index % 2]}\t{generate_text(language, index)}\n" for index in indices)
        )
    ]


def read_texts(task_directory, split, language):
    return [item.texts[0] for item in read_prepared_items(task_directory, split, language)]


def test_test_items_are_dropped_before_the_validation_split_is_created(tmp_path):
    train = write_documents(tmp_path / "train", "en", range(150))
    test = write_documents(tmp_path / "test", "en", range(100, 150))
    write_file(test[0], test[0].read_text().upper().replace("\n", " .\n"))
    prepare_task(
        task_directory := tmp_path / "labelled/topics", "topics", train={"en": train}, test={"en": test}
    )
    actual = read_texts(task_directory, "train", "en") + read_texts(task_directory, "valid", "en")
    assert sorted(actual) == sorted(generate_text("en", index) for index in range(100))
    assert read_json(task_directory / "counts.json")["kept"] == {"train": 90, "valid": 10, "test": 50}
    [table] = build_corpus_tables([task_directory, tmp_path / "task-without-counts"], [])
    assert "topics (task),train,dropped: matches a held-out item,50" in render_csv(table)


def test_task_without_overlap_writes_no_counts_file(tmp_path):
    prepare_task(
        tmp_path / "output", "topics", train={"en": write_documents(tmp_path / "a", "en", range(50))}
    )
    assert sorted(path.name for path in (tmp_path / "output").iterdir()) == ["test", "train", "valid"]


def test_translation_of_a_dropped_item_is_dropped(tmp_path):
    train = {
        language: write_documents(tmp_path / language, language, range(100)) for language in ("en", "de")
    }
    test = {"en": write_documents(tmp_path / "test", "en", [7])}
    prepare_task(task_directory := tmp_path / "output", "topics", train=train, test=test, cut_test=False)
    assert generate_text("de", 7) not in read_texts(task_directory, "train", "de")
    assert read_item_ids(task_directory, "train", "de") == read_item_ids(task_directory, "train", "en")
    expected = {"matches a held-out item": 1, "translates a held-out item": 1}
    assert read_json(task_directory / "counts.json")["dropped"]["train"] == expected


def test_sentence_in_the_test_split_of_another_language_is_dropped(tmp_path):
    train = write_file(tmp_path / "en", "".join(f"Town{index}\tB-LOC\n\n" for index in range(21)))
    test = write_file(tmp_path / "de", "Town3\tB-ORG\n")
    prepare_task(tmp_path / "output", "ner", train={"en": [train]}, test={"de": [test]})
    assert read_texts(tmp_path / "output", "train", "en") == [
        f"Town{index}" for index in range(17) if index != 3
    ]


def test_pair_is_dropped_only_if_both_sentences_match(tmp_path):
    train = write_file(tmp_path / "train", "p\th1\tneutral\np\th2\tneutral\nq\th3\tneutral\n")
    valid, test = (
        write_file(tmp_path / "valid", "q\th3\tneutral\n"),
        write_file(tmp_path / "test", "P.\th1\tentailment\n"),
    )
    prepare_task(
        tmp_path / "output", "inference", train={"en": [train]}, valid={"en": [valid]}, test={"en": [test]}
    )
    assert [item.texts for item in read_prepared_items(tmp_path / "output", "train", "en")] == [("p", "h2")]


def test_identical_train_and_test_files_are_rejected(tmp_path):
    files = {"en": write_documents(tmp_path / "a", "en", range(20))}
    with pytest.raises(
        GlotflowError, match="a: every training item in 'en' is also a validation or test item"
    ):
        prepare_task(tmp_path / "output", "topics", train=files, test=files)


@pytest.mark.parametrize(
    "indices",
    [
        range(1, 200),
        [*range(30), *range(31, 60)],
        [index for index in range(200) if index % 10],
        range(400, 500),
        [*range(1_000, 1_300), *range(100)],
        [index for start in range(0, 200, 10) for index in (*range(start, start + 10), 1_000 + start)],
    ],
    ids=["first removed", "middle removed", "tenth removed", "offset", "appended", "inserted"],
)
def test_translated_test_set_is_rejected_despite_missing_or_added_rows(tmp_path, indices):
    train = {"en": write_documents(tmp_path / "en", "en", range(600))}
    test = {"de": write_documents(tmp_path / "de", "de", indices)}
    with pytest.raises(GlotflowError, match="de: the test set appears to be a translation of"):
        prepare_task(tmp_path / "output", "topics", train=train, test=test)


def test_offset_parallel_training_files_are_rejected(tmp_path):
    rows = {"en": range(1_000), "de": range(200, 1_200)}
    train = {
        language: write_documents(tmp_path / language, language, indices)
        for language, indices in rows.items()
    }
    with pytest.raises(GlotflowError, match="en: the test set appears to be a translation of"):
        prepare_task(tmp_path / "output", "topics", train=train)


@pytest.mark.parametrize(
    "transform",
    [
        lambda lengths: lengths,
        np.sort,
        np.ones_like,
        lambda lengths: np.repeat(lengths, 3),
        lambda lengths: np.concatenate([np.full(500, 20), lengths]),
        lambda lengths: np.concatenate([np.sort(chunk) for chunk in np.split(lengths, 5)]),
    ],
    ids=["shuffled", "sorted", "constant", "repeated", "constant run", "sorted by label"],
)
def test_unrelated_texts_are_not_detected_as_translations(transform):
    rng = np.random.default_rng(0)
    for _ in range(10):
        reference, query = (transform(rng.lognormal(4, 0.5, size).astype(int)) for size in (3_000, 500))
        assert not contains_translation(reference, query)


TASK_CONFIG = """
threads: 1
corpora: {text: {train: {en: en.txt, de: de.txt}, held_out: 0}}
bpe: {joint: {corpora: [text]}}
laser: {vocabulary: joint, corpora: [text], targets: [en]}
mining: {pairs: [{languages: [de, en], train: [de.bucc, en.bucc, gold]}]}
documents: {topics: {train: {en: train.tsv}, test: {en: test.tsv}}}
"""


@pytest.mark.integration
def test_encoder_corpus_excludes_held_out_task_sentences(tmp_path):
    for language in ("en", "de"):
        write_file(
            tmp_path / f"{language}.txt",
            "".join(f"Text {language} number {index}.\n" for index in range(40)),
        )
        write_file(
            tmp_path / f"{language}.bucc",
            "".join(f"{language}-{index}\tText {language} number {index}.\n" for index in range(20)),
        )
    write_file(tmp_path / "gold", "".join(f"de-{index}\ten-{index}\n" for index in range(15)))
    write_file(tmp_path / "train.tsv", "".join(f"a\tText en number {index}.\n" for index in range(30, 40)))
    write_file(tmp_path / "test.tsv", "a\tText en number 20. Text en number 21.\n")
    process = run_cli_subprocess(
        "run", "corpus", "--configfile", write_file(tmp_path / "custom.yaml", TASK_CONFIG), cwd=tmp_path
    )
    assert process.returncode == 0, process.stderr
    assert read_comparable_corpus(tmp_path / "results/custom/comparable/pairs.0/test").gold
    actual = list(read_column(tmp_path / "results/custom/corpora/text/train", "en"))
    assert actual == [f"Text en number {index}." for index in range(22, 39)]  # 39 is a validation document.


def test_corpus_is_decontaminated_against_the_tasks_of_all_downstream_models():
    sources = load_config([get_preset_path("demo")]).get_held_out_sources()
    ofa_tasks = {("ofa", "tagging", "NER"), ("ofa", "verses", "verses")}
    encoder_tasks = {("xnli",), ("documents", "topics"), ("mining", "mining", "0"), ("mslt", "tasks", "POS")}
    assert set(sources["parallel"].tasks) == ofa_tasks | encoder_tasks
    assert set(sources["new-language"].tasks) == ofa_tasks
    assert sources["related"] == (("related",), ())


def test_config_section_must_declare_its_data_usage():
    class ExtendedConfig(Config):
        new_section: Section = Section()

    with pytest.raises(AttributeError, match="get_data_usage"):
        ExtendedConfig.model_validate({}).get_held_out_sources()


def test_language_model_training_data_excludes_syntaxgym_sentences(tmp_path):
    generate_files([suite := tmp_path / "number_prep.json"])
    words = read_suite(suite).items[1]["match_0"].words
    trees = [
        "(S " + " ".join(f"(X {word})" for word in words) + ")",
        *(f"(S (X w{index}))" for index in range(19)),
    ]
    prepare_treebank([write_file(tmp_path / "trees.mrg", "\n".join(trees))], tmp_path / "treebank")
    for suites, expected_count in ((None, 16), ([suite], 15)):
        prepare_derivations(
            [tmp_path / "treebank"], tmp_path / "output", UnitsConfig(unit="word"), "top-down", None, suites
        )
        assert len(open_derivations(tmp_path / "output", "train")) == expected_count


@pytest.mark.full
def test_sib_200_overlap_is_rejected_or_dropped(tmp_path, find_mirror_files):
    def find_files(language, *splits):
        return [
            find_mirror_files(f"dadelani/sib-200/*/data/annotated/{language}/{split}.tsv")[0]
            for split in splits
        ]

    train, test = (
        {"en": find_files("eng_Latn", "train", "dev", "test")},
        {"zh": find_files("zho_Hans", "test")},
    )
    with pytest.raises(GlotflowError, match="appears to be a translation"):
        prepare_task(tmp_path / "output", "topics", train=train, test=test)
    prepare_task(
        tmp_path / "output", "topics", train=train, test=test | {"en": find_files("eng_Latn", "test")}
    )
    assert read_json(tmp_path / "output/counts.json")["dropped"]["train"] == {"matches a held-out item": 204}
