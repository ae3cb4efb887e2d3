"""The input and output of `surprisal`, with a scorer that records what it receives."""

import csv
import io
import os
import re
import sys
import threading
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import glotflow
from glotflow.cli import app
from glotflow.cli.surprisal import surprisal
from glotflow.models.word_scores import TokenScore, WordScore
from tests.helpers import invoke_cli, write_file

STIMULI = """item,condition,sentence
1,ambiguous,"While the baker stirred the soup boiled over."
1,comma,"While the baker stirred, the soup boiled over."
2,ambiguous,The nurse sent the parcel smiled.
"""
QUOTES = 'She said "stop" twice.\nHe paid NA dollars.\n"Stop now," she said.\n'
WORD_OPTIONS = ("--word-column", "word", "--group-column", "item")


class RecordingScorer:
    """A scorer whose surprisal is the word's length, and whose only unknown word is `wug`."""

    supported_measures = ("entropy", "parse")

    def iterate_word_scores(self, words, options):
        self.options, self.texts = options, []
        for word in words:
            self.record_word(word)
            tokens = [TokenScore(character, 1.0) for character in word.text] * options.includes_tokens
            measures = {"entropy": 0.5, "parse": f"(S {word.text}"}
            yield WordScore(float(len(word.text)), word.text == "wug", measures, tokens)

    def record_word(self, word):
        prefix = "" if word.starts_text else self.texts.pop() + " " * word.follows_space
        self.texts.append(prefix + word.text)


@pytest.fixture
def scorer(monkeypatch):
    scorer = RecordingScorer()
    monkeypatch.setattr(
        "glotflow.cli.surprisal.load_language_model", lambda *_, **__: glotflow.LanguageModel(scorer)
    )
    return scorer


@pytest.fixture
def run_surprisal(scorer, tmp_path):
    def run_command(content, *options, name="input"):
        return invoke_cli("surprisal", "model", write_file(tmp_path / name, content), *options)

    return run_command


def test_an_unknown_word_has_no_surprisal_by_default(run_surprisal, caplog):
    header = "line\tindex\tword\tsurprisal\tunknown\n"
    assert run_surprisal('\n"A wug\n') == f'{header}2\t1\t"A\t2.0000\tFALSE\n2\t2\twug\t\tTRUE\n'
    assert "1 of 2 words are unknown" in caplog.text
    assert run_surprisal("wug", "--unknown", "class") == f"{header}1\t1\twug\t3.0000\tTRUE\n"


def test_document_context_is_reset_at_blank_lines(run_surprisal, scorer):
    line_output = run_surprisal("a b\nc\n \n\nd\n")
    assert (scorer.texts, scorer.options.splits_sentences) == (["a b", "c", "d"], False)
    assert run_surprisal("a b\nc\n \n\nd\n", "--context", "document") == line_output
    assert (scorer.texts, scorer.options.splits_sentences) == (["a b c", "d"], True)


def test_options_reach_the_scorer(run_surprisal, scorer):
    options = "--measures parse,entropy --no-boundary-correction --lang de --window-overlap 7 --tokens"
    assert run_surprisal("ab wug", *options.split()).splitlines()[:4] == [
        "line\tindex\tword\tsurprisal\tunknown\tparse\tentropy\ttoken_index\ttoken\ttoken_surprisal",
        "1\t1\tab\t2.0000\tFALSE\t(S ab\t0.5000\t1\ta\t1.0000",
        "1\t1\tab\t2.0000\tFALSE\t(S ab\t0.5000\t2\tb\t1.0000",
        "1\t2\twug\t\tTRUE\t(S wug\t0.5000\t1\tw\t",
    ]
    assert scorer.options == (["parse", "entropy"], False, False, "de", 7, True)


@pytest.mark.parametrize(
    "content",
    [
        STIMULI,
        "\ufeff" + STIMULI.replace("\n", "\r\n"),
        "Experiment 1, final\n\n" + STIMULI.replace("\n2", "\n,,\n\n2"),
        STIMULI.replace("sentence", " Sentence").replace("\n", ",\n"),
        re.sub(r",(?! )", ", ", STIMULI),
        "sep=;\n" + pd.read_csv(io.StringIO(STIMULI)).to_csv(index=False, sep=";"),
        pd.read_csv(io.StringIO(STIMULI)).to_csv(index=False, sep="\t"),
        pd.read_csv(io.StringIO(STIMULI)).to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONNUMERIC),
    ],
    ids=range(8),
)
def test_a_table_of_texts_is_read_however_it_was_saved(run_surprisal, scorer, content):
    header, *rows = run_surprisal(content, "--text-column", "sentence").splitlines()
    assert header == "item\tcondition\tindex\tword\tsurprisal\tunknown"
    assert (len(rows), rows[11]) == (22, "1\tcomma\t4\tstirred,\t8.0000\tFALSE")
    assert scorer.texts == pd.read_csv(io.StringIO(STIMULI))["sentence"].tolist()
    assert scorer.options.splits_sentences
    with pytest.raises(glotflow.InputError, match=r"input:\d: .*--text-column"):
        run_surprisal(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('word\titem\n"Stop\t1\nnow,"\t1\n"go"\t2\n"\t2\n', ['"Stop now,"', '"go" "']),
        ('word\titem\n"go"\t1\n', ['"go"']),
        ('word\titem\nsaid,\t1\n"go,"\t1\n', ['said, "go,"']),
        ('word\titem\nsaid,\t1\n"""go"""\t1\n', ['said, "go"']),
        ('word\titem\n"said,"\t1\ngo\t1\n', ["said, go"]),
        ('word\titem\n"the\nman"\t1\n\t1\n\ngo\t1\n', ["the man go"]),
    ],
)
def test_quotation_marks_in_tsv_are_text_unless_they_quote_cells(run_surprisal, scorer, content, expected):
    run_surprisal(content, *WORD_OPTIONS)
    assert scorer.texts == expected


def test_a_table_with_one_column_keeps_its_commas(run_surprisal, scorer):
    for name, content in {"a.txt": "sentence\nYes, sir.\n", "a.csv": 'sentence\n"Yes, sir."\n'}.items():
        run_surprisal(content, "--text-column", "sentence", name=name)
        assert scorer.texts == ["Yes, sir."]


def test_a_table_of_words_keeps_its_rows(run_surprisal, scorer):
    content = "subject,item,word\n1,1,the  man\n1,1,\n1,1,left\n2,1,wug\n"
    assert run_surprisal(
        content, *WORD_OPTIONS, "--group-column", "subject", "--format", "csv"
    ).splitlines() == [
        "subject,item,word,surprisal,unknown",
        "1,1,the  man,7.0000,FALSE",
        "1,1,,,FALSE",
        "1,1,left,4.0000,FALSE",
        "2,1,wug,,TRUE",
    ]
    assert scorer.texts == ["the man left", "wug"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], ["a b", "c", "d"]),
        (["--group-column", "story"], ["a b", "c d"]),
        (["--context", "document"], ["a b c", "d"]),
    ],
)
def test_rows_of_texts_can_share_a_context(run_surprisal, scorer, options, expected):
    run_surprisal("story,text\n1,a b\n2,c\n\n2,d\n", "--text-column", "text", *options)
    assert scorer.texts == expected


def test_other_columns_are_carried_through_unchanged(run_surprisal, tmp_path):
    @settings(max_examples=30)
    @given(
        st.lists(st.text('a07 ,;"\t\n\\é', max_size=6) | st.sampled_from(["007", "NA", "1e3"]), min_size=1)
    )
    def check_round_trip(notes):
        content = pd.DataFrame({"note": notes, "text": "dog"}).to_csv(index=False)
        run_surprisal(content, "--text-column", "text", "--out", tmp_path / "out.csv")
        assert pd.read_csv(tmp_path / "out.csv", dtype=str, na_filter=False)["note"].tolist() == notes

    check_round_trip()


def test_tsv_quotes_only_a_cell_that_would_break_its_row(run_surprisal):
    output = run_surprisal('a,b,text\n"x\ny", 0  7,dog\n', "--text-column", "text")
    assert output.endswith('\n"x\ny"\t 0  7\t1\tdog\t3.0000\tFALSE\n')


def test_clashing_input_columns_are_renamed(run_surprisal):
    output = run_surprisal("index,input_index,word,a,a,text\n1,2,3,4,5,dog\n", "--text-column", "text")
    expected = "input_input_index input_index input_word a input_a index word surprisal unknown"
    assert output.splitlines()[0].split("\t") == expected.split()


def test_pandas_reads_csv_and_parquet_with_its_defaults(run_surprisal, tmp_path):
    run_surprisal(QUOTES + "wug", "--out", tmp_path / "out.parquet")
    actual = pd.read_parquet(tmp_path / "out.parquet")
    assert actual["word"].tolist() == [*QUOTES.split(), "wug"]
    assert [dtype.kind for dtype in actual.dtypes] == list("iiOfb")
    from_csv = pd.read_csv(io.StringIO(run_surprisal(QUOTES + "wug", "--format", "csv")))
    pd.testing.assert_frame_equal(from_csv.fillna({"word": "NA"}), actual)


def test_a_pipe_is_read_and_parquet_is_written_to_a_pipe(scorer, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    read_descriptor, write_descriptor = os.pipe()
    threading.Thread(target=write_file, args=(tmp_path / "pipe", STIMULI), daemon=True).start()
    options = "--text-column", "sentence", "--format", "parquet", "--out", f"/dev/fd/{write_descriptor}"
    invoke_cli("surprisal", "model", tmp_path / "pipe", *options)
    os.close(write_descriptor)
    with os.fdopen(read_descriptor, "rb") as pipe:
        assert len(pd.read_parquet(io.BytesIO(pipe.read()))) == 22


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("小猫 在 家里 睡觉", [], "小猫在家里睡觉"),
        ("他 说 ： “ 我 在 New York 住 了 3 年 。 ”", [], "他说：“我在New York住了3年。”"),
        ("コーヒー を 2 杯 飲む 。", [], "コーヒーを2杯飲む。"),
        ("大韓民國 憲法 제1조", [], "大韓民國 憲法 제1조"),
        ("The word 猫 means cat", [], "The word 猫 means cat"),
        ("小猫 在 家里", ["--spaces", "keep"], "小猫 在 家里"),
        ("แมว นอน", ["--spaces", "remove"], "แมวนอน"),
    ],
)
def test_spaces_are_removed_from_chinese_and_japanese(run_surprisal, scorer, text, options, expected):
    rows = run_surprisal(f"An English line.\n{text}", *options).splitlines()[4:]
    assert ([row.split("\t")[2] for row in rows], scorer.texts[1]) == (text.split(), expected)
    for cells in (text.split(), [text]):
        run_surprisal("item,word\n" + "".join(f"1,{cell}\n" for cell in cells), *WORD_OPTIONS, *options)
        assert scorer.texts == [expected]


@pytest.mark.parametrize(
    "content",
    [
        QUOTES,
        "Yes, sir\nNo, sir\n",
        "While the baker stirred, the soup boiled over.\nWhen the nurse left, the man smiled.\n",
        "1,000 people came.\n2,500 people left.\n",
        "About 1,000\nAbout 2,000\n",
        "He came; she left\nIt rained; we ran\n",
        "小猫在家里,小狗在外面\n小猫在睡觉,小狗在跑步\n",
        "\tThe dog barks.\n\tThe cat sleeps.\t\n",
        "Text\nThe dog barks.\n",
    ],
)
def test_prose_is_not_mistaken_for_a_table(run_surprisal, content):
    assert len(run_surprisal(content).splitlines()) == 1 + len(content.split())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a", "word\tzone\titem\nIf\t1\t1\n"),
        ("a", "item, sentence\n1, The dog barks.\n"),
        ("a", "Nummer;Satz\n1;Der Hund bellt.\n"),
        ("a", "编号,句子\n1,小猫在家里睡觉\n"),
        ("a", "1\tThe dog barks.\n2\tThe cat sleeps.\n"),
        ("a", "Bedingung\tSatz\nA\tDer Hund bellt.\n"),
        ("a.csv", 'sentence\n"Yes, sir."\n'),
    ],
)
def test_a_table_is_refused_as_plain_text(run_surprisal, name, content):
    with pytest.raises(glotflow.InputError, match=f"{name}:1: .*--text-column"):
        run_surprisal(content, name=name)
    assert run_surprisal(content, "--no-table-check", name=name)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"fine\ncaf\xe9", [], "input:2: .*UTF-8"),
        ("dog", ["--measures", "distance"], "--measures 'distance'; this model supports entropy, parse"),
        ("dog", ["--group-column", "item"], "--group-column requires"),
        ("word\ndog", ["--word-column", "word"], "--group-column.*--context document"),
        ("word\ndog", [*WORD_OPTIONS, "--text-column", "word"], "not both"),
        (STIMULI, ["--text-column", "text"], "input:1: --text-column 'text' .* 'condition', 'sentence'"),
        ("text,text\na,b", ["--text-column", "text"], "matches 2 columns"),
        (STIMULI + "3,comma,Yes, sir.", ["--text-column", "sentence"], "input:5: expected 3 columns"),
        (STIMULI + '3,comma,"Yes', ["--text-column", "sentence"], "input:5: invalid CSV"),
        ("item,word\n", WORD_OPTIONS, "no sentences"),
        ("", WORD_OPTIONS, "empty"),
        ("item,word\n1,a\n2,b\n1,c\n", WORD_OPTIONS, "input:4: the rows of item '1' are not consecutive"),
        ("item,word\n1,a\n,b\n", WORD_OPTIONS, "input:3: every row needs a value in --group-column"),
    ],
)
def test_refused_input_writes_nothing(scorer, tmp_path, content, options, message):
    arguments = ["surprisal", "model", str(write_file(tmp_path / "input", content)), *options]
    result = CliRunner().invoke(app, arguments)
    assert (result.stdout, result.exit_code) == ("", 1)
    with pytest.raises(glotflow.GlotflowError, match=message):
        invoke_cli(*arguments, "--out", write_file(tmp_path / "out.csv", "word,surprisal,unknown\n"))
    assert (tmp_path / "out.csv").read_text() == "word,surprisal,unknown\n"


def test_the_input_is_not_overwritten(run_surprisal, tmp_path):
    with pytest.raises(glotflow.ParameterError, match="--out must differ"):
        run_surprisal("dog", "--out", tmp_path / "input")


def test_rows_are_written_as_they_are_scored(scorer, tmp_path, monkeypatch):
    output_sizes = []
    scorer.record_word = lambda _: output_sizes.append((tmp_path / "stdout").stat().st_size)
    with (tmp_path / "stdout").open("w") as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        surprisal("model", write_file(tmp_path / "input", "a\nb\nc"))
    assert output_sizes[0] < output_sizes[1] < output_sizes[2]


@pytest.mark.parametrize("group_size", [1, 10**6])
def test_memory_does_not_grow_with_the_input(scorer, tmp_path, group_size):
    def measure_peak_bytes(row_count):
        rows = "".join(f"{index // group_size},word{index}\n" for index in range(row_count))
        path = write_file(tmp_path / "input", f"item,word\n{rows}")
        tracemalloc.start()
        invoke_cli("surprisal", "model", path, *WORD_OPTIONS, "--out", tmp_path / "out")
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    scorer.record_word = lambda _: None
    measure_peak_bytes(1)  # Imports modules.
    assert measure_peak_bytes(12_000) < measure_peak_bytes(4_000) + 300_000
