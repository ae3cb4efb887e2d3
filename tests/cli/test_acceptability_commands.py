"""`minimal-pairs` and `syntaxgym`, with the models that version 0.1.0 stored."""

import io
import json
import logging

import pandas as pd
import pytest

from glotflow import load_language_model
from glotflow.errors import GlotflowError
from tests.helpers import ROOT, invoke_cli, write_file

RELEASED = ROOT / "tests/fixtures/released"
SENTENCE = (RELEASED / "en.txt").read_text().splitlines()[0]
REVERSED_SENTENCE = " ".join(reversed(SENTENCE.split()))


def invoke_table_command(command, model, *arguments):
    output = invoke_cli(command, RELEASED / "models" / model, *arguments, "--beam", 10)
    return pd.read_csv(io.StringIO(output), sep="\t", keep_default_na=False)


@pytest.fixture
def pair_files(tmp_path):
    rows = [(SENTENCE, REVERSED_SENTENCE)] * 2 + [(REVERSED_SENTENCE, SENTENCE), (SENTENCE, SENTENCE)]
    record = {"sentence_good": SENTENCE, "sentence_bad": REVERSED_SENTENCE, "UID": "blimp"}
    return [
        write_file(tmp_path / "order.tsv", "\n".join(map("\t".join, rows))),
        write_file(tmp_path / "pairs.jsonl", json.dumps(record)),
    ]


@pytest.mark.parametrize("model", ["lstm", "rnng"])
def test_minimal_pairs_prints_percentages_and_logs_the_mean_over_paradigms(pair_files, model, caplog):
    with caplog.at_level(logging.INFO, "glotflow"):
        table = invoke_table_command("minimal-pairs", model, *pair_files)
    assert table.to_dict("list") == {
        "paradigm": ["order", "blimp"],
        "accuracy": [50, 100],
        "ties": [25, 0],
        "n": [4, 1],
    }
    assert "mean over paradigms: 75.00" in caplog.messages


def test_per_pair_rows_have_surprisals_and_outcomes(pair_files):
    table = invoke_table_command("minimal-pairs", "lstm", *pair_files, "--per-pair")
    assert table.outcome.tolist() == ["correct", "correct", "incorrect", "tie", "correct"]
    assert table.good_surprisal[0] == table.bad_surprisal[2] < table.bad_surprisal[0]


def test_csv_output_preserves_quotation_marks(tmp_path):
    path = write_file(tmp_path / "quotes.tsv", '"Yes, he says.\t"Yes, he say.')
    output = invoke_cli("minimal-pairs", RELEASED / "models/lstm", path, "--per-pair", "--format", "csv")
    assert pd.read_csv(io.StringIO(output)).good.tolist() == ['"Yes, he says.']


def test_a_sentence_over_the_length_limit_is_rejected(tmp_path):
    path = write_file(tmp_path / "long.tsv", "a b\tb a\na b\t" + "a " * 1_001)
    with pytest.raises(GlotflowError, match=r"long\.tsv:2: 1,001 words exceed"):
        invoke_table_command("minimal-pairs", "rnng", path)


@pytest.mark.parametrize("search_options", [[], ["--particles", 20]])
def test_unknown_words_of_one_class_tie(tmp_path, search_options):
    path = write_file(tmp_path / "unknown.tsv", f"{SENTENCE} qqxqq\t{SENTENCE} qqzqq")
    table = invoke_table_command("minimal-pairs", "rnng-words", path, *search_options)
    assert table.to_numpy().tolist() == [["unknown", 0, 100, 1]]


@pytest.fixture
def older_suite(tmp_path):
    conditions = [
        {
            "condition_name": name,
            "regions": [{"region_number": 1, "content": "The dog"}, {"region_number": 2, "content": verb}],
        }
        for name, verb in [("good", "sleeps"), ("bad", "sleep")]
    ]
    suite = {
        "meta": {"name": "old", "metric": "all"},
        "predictions": [
            {"relation": "greaterthan", "region_number": 2, "l_operand": "bad", "r_operand": "good"}
        ],
        "items": [{"item_number": 1, "conditions": conditions}],
    }
    return write_file(tmp_path / "suite.json", json.dumps(suite))


@pytest.mark.parametrize("model", ["lstm", "rnng"])
def test_regions_sum_word_surprisals_and_imply_the_accuracy(older_suite, model):
    regions = invoke_table_command("syntaxgym", model, older_suite, "--regions")
    language_model = load_language_model(RELEASED / "models" / model, beam=10)
    words = language_model.compute_surprisals(["The dog sleeps", "The dog sleep"])
    expected = words.surprisal.groupby([0, 0, 1, 2, 2, 3]).sum().tolist()
    assert regions.content.tolist() == ["The dog", "sleeps", "The dog", "sleep"]
    assert regions.surprisal.tolist() == pytest.approx(expected, abs=1e-3)
    accuracies = invoke_table_command("syntaxgym", model, older_suite)
    assert accuracies.to_numpy().tolist() == [["old", 100 * (expected[3] > expected[1]), 1]]
