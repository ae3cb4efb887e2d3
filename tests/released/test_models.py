"""Models and scores that version 0.1.0 stored give the output that it gave."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

from glotflow.results.records import SCHEMA, read_scores
from tests.helpers import ROOT, invoke_cli

RELEASED = ROOT / "tests/fixtures/released"
MODELS, EXPECTED, ENGLISH = RELEASED / "models", RELEASED / "expected", RELEASED / "en.txt"


@pytest.mark.parametrize("name", ["rnng", "rnng-in-order", "rnng-words", "lstm"])
def test_language_models_give_the_same_surprisals(name):
    actual = pd.read_table(StringIO(invoke_cli("surprisal", MODELS / name, ENGLISH, "--unknown", "class")))
    expected = pd.read_table(EXPECTED / f"{name}.tsv")
    pd.testing.assert_frame_equal(actual[expected.columns], expected, atol=2e-3)


@pytest.mark.parametrize("name", ["laser", "xlm-mlm-tlm", "ofa-xlm-32"])
def test_encoders_give_the_same_embeddings(name, tmp_path):
    invoke_cli("embed", MODELS / name, ENGLISH, "--lang", "en", "--out", tmp_path / "actual.npy")
    np.testing.assert_allclose(np.load(tmp_path / "actual.npy"), np.load(EXPECTED / f"{name}.npy"), atol=1e-4)


def test_the_parser_gives_the_same_trees():
    assert invoke_cli("parse", MODELS / "parser", ENGLISH) == (EXPECTED / "parser.mrg").read_text()


def test_the_translator_gives_the_same_translations():
    model = MODELS / "mt-nl-en-back-translation-mlm"
    actual = invoke_cli("translate", model, RELEASED / "nl.txt", "--from", "nl", "--to", "en")
    assert actual == (EXPECTED / "translation.txt").read_text()


def test_scores_are_read_with_every_row_and_column():
    path = RELEASED / "scores.parquet"
    pd.testing.assert_frame_equal(read_scores([path]), pd.read_parquet(path)[SCHEMA.names], check_dtype=False)
