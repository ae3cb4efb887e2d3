"""`compute_surprisals` on a DataFrame."""

import pandas as pd
import pytest

import glotflow
from tests.helpers import ROOT, invoke_cli

MODEL = ROOT / "tests/fixtures/released/models/lstm"
WORDS = pd.DataFrame(
    {"item": [1, 1, 1, 1, 2], "word": ["Some", "birds", "", "sing.", "Some"], "surprisal": 0.5},
    index=[9, 7, 7, 3, 1],
)
TEXTS = pd.DataFrame({"word": ["007", "NA", ""], "text": ["Some birds sing. Some cats sing.", "", "The cat"]})


@pytest.fixture(scope="module")
def model():
    return glotflow.load_language_model(MODEL)


def test_a_table_of_words_keeps_its_index_and_types(model):
    actual = model.compute_surprisals(WORDS, word_column="word", group_column="item")
    pd.testing.assert_frame_equal(actual.iloc[:, :3], WORDS.rename(columns={"surprisal": "input_surprisal"}))
    expected = model.compute_surprisals(["Some birds sing.", "Some"])["surprisal"]
    assert actual["surprisal"].dropna().tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_a_sentence_level_model_splits_a_cell_but_not_a_line(model):
    actual = model.compute_surprisals(TEXTS, text_column="text")["surprisal"].tolist()
    by_sentence = model.compute_surprisals(["Some birds sing.", "Some cats sing.", "The cat"])["surprisal"]
    assert actual == pytest.approx(by_sentence.tolist(), abs=1e-4)
    assert actual != pytest.approx(model.compute_surprisals(TEXTS["text"])["surprisal"].tolist(), abs=1e-4)


@pytest.mark.parametrize("tokens", [False, True])
@pytest.mark.parametrize(
    ("frame", "columns"),
    [(TEXTS, {"text_column": "text"}), (WORDS, {"word_column": "word", "group_column": "item"})],
)
def test_the_api_equals_the_command(model, tmp_path, frame, columns, tokens):
    frame.to_csv(tmp_path / "in.csv", index=False)
    options = [f"--{name.replace('_', '-')}={value}" for name, value in columns.items()]
    options += ["--measures", "entropy", "--out", tmp_path / "out.parquet", *["--tokens"] * tokens]
    invoke_cli("surprisal", MODEL, tmp_path / "in.csv", *options)
    actual = model.compute_surprisals(frame.astype(str), **columns, measures=["entropy"], tokens=tokens)
    expected = pd.read_parquet(tmp_path / "out.parquet").astype({"token_index": "Int64"} if tokens else {})
    pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected)
    assert list(model.compute_surprisals(frame[:0], **columns, measures=["entropy"], tokens=tokens)) == list(
        actual
    )


def test_iterate_surprisals_yields_the_same_rows(model):
    expected = model.compute_surprisals(TEXTS["text"], context="document").itertuples(index=False, name=None)
    assert list(model.iterate_surprisals(TEXTS["text"], context="document")) == list(expected)


def test_errors_name_the_parameter_or_the_row(model):
    with pytest.raises(glotflow.SentenceError, match=r"not consecutive(.|\n)*iloc\[2\]"):
        model.compute_surprisals(WORDS.assign(item=[1, 2, 1, 1, 1]), word_column="word", group_column="item")
    with pytest.raises(TypeError, match=r"`texts\['text'\]\[1\]` must be a string"):
        model.compute_surprisals(pd.DataFrame({"text": ["dog", None]}), text_column="text")
    with pytest.raises(glotflow.ParameterError, match="`text_column` 'sentence' matches no columns"):
        model.compute_surprisals(TEXTS, text_column="sentence")
    invalid_options = {
        "text_column": "text",
        "context": "story",
        "measures": ["distance"],
        "window_overlap": -1,
    }
    for name, value in invalid_options.items():
        with pytest.raises(glotflow.ParameterError, match=f"`{name}`"):
            model.compute_surprisals(["dog"], **{name: value})
