"""Reading bitext from line-aligned files and from tables."""

import gzip
from collections import Counter

import pytest

from glotflow.data.corpora import extract_corpus
from glotflow.data.readers.bitext import read_aligned_rows
from glotflow.errors import GlotflowError
from glotflow.io.parquet import read_rows
from glotflow.settings.load import load_config
from tests.helpers import write_file

EXPECTED = [(1, '"Hi", he said', "Hallo; café"), (2, "NA", "Zwei")]
TSV = '"Hi", he said\tHallo; café\nNA\tZwei\n'
CSV = '"""Hi"", he said",Hallo; café\nNA,Zwei\n'


def read_bitext(path, languages=("en", "de")):
    return list(read_aligned_rows({language: [path] for language in languages}, Counter()))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pairs.tsv", TSV),
        ("en-de.txt", TSV),
        ("pairs.tsv.gz", gzip.compress(TSV.encode(), mtime=0)),
        ("pairs.tsv", "\ufeff\r\n" + TSV.replace("\n", "\t\r\n\t\r\n")),
        ("pairs.tsv", "Source\tTarget\n" + TSV),
        ("de-en.tsv", "eng_Latn\tdeu_Latn\n" + TSV),
        ("pairs.tsv", "text_en\ttext_de\n" + TSV),
        ("pairs.tsv", 'My pairs\n\nid\tDE\tfr\ten-US\n1\tHallo; café\tx\t"Hi", he said\n2\tZwei\ty\tNA'),
        ("pairs.tsv", '"""Hi"", he said"\tHallo; café\nNA\tZwei\n'),
        ("pairs.tsv", '"en"\t"de"\n"""Hi"", he said"\t"Hallo; café"\n"NA"\t"Zwei"\n'),
        ("pairs.csv", CSV),
        ("pairs.csv", "English,Deutsch\n" + CSV),
        ("pairs.CSV", '"""Hi"", he said";"Hallo; café"\nNA;Zwei\n'),
        ("pairs.csv", '"German";"English"\n"Hallo;\ncafé";"""Hi"", he said"\n;\nZwei;NA\n'),
    ],
)
def test_each_language_is_read_from_its_column(tmp_path, name, content):
    assert read_bitext(write_file(tmp_path / name, content)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("pairs.txt", "One, two\nThree, four\n", "the same text is given for en and de"),
        ("pairs.tsv", "1\ta\tb\n2\tc\td\n", "a header must name them"),
        ("pairs.tsv", TSV + "One\tEins\tUn\n", "pairs.tsv:3: expected 2 columns, got 3"),
        ("pairs.tsv", TSV + "One\n", "pairs.tsv:3: expected 2 columns, got 1"),
        ("pairs.tsv", "en\tfr\n" + TSV, "pairs.tsv:1: expected the header en, de, got en, fr"),
        ("pairs.tsv", "en\tde\tGerman\na\tb\tc\n", "exactly one column for each"),
        ("pairs.tsv", "1\tOne\n2\tTwo\n", "column 1 contains numbers"),
        ("news.de-en.tsv", TSV, "the file name has de before en"),
        ("pairs.csv", "One, two;Eins\n", "the column separator is ambiguous"),
    ],
)
def test_ambiguous_file_is_rejected(tmp_path, name, content, message):
    with pytest.raises(GlotflowError, match=message):
        read_bitext(write_file(tmp_path / name, content))


def test_identical_files_are_rejected_as_bitext(tmp_path):
    paths_by_language = {
        language: [write_file(tmp_path / language, "One\nTwo\n")] for language in ("en", "de")
    }
    with pytest.raises(GlotflowError, match="the same text is given for en and de"):
        list(read_aligned_rows(paths_by_language, Counter()))


def test_monolingual_table_is_split_only_if_its_header_names_languages(tmp_path):
    assert read_bitext(write_file(tmp_path / "a.tsv", "en\tde\n" + TSV), ["de"]) == [
        (1, "Hallo; café"),
        (2, "Zwei"),
    ]
    assert read_bitext(write_file(tmp_path / "b.tsv", "id\ttext\n1\tSatu"), ["id"]) == [
        (1, "id text"),
        (2, "1 Satu"),
    ]


def test_column_order_is_determined_per_split(tmp_path):
    train, test = write_file(tmp_path / "train.tsv", TSV), write_file(tmp_path / "test.tsv", "Drei\tThree\n")
    splits = {"train": {"en": [train], "de": [train]}, "test": {"de": [test], "en": [test]}}
    extract_corpus(tmp_path / "output", ["en", "de"], 0, **splits)
    assert list(read_rows(tmp_path / "output/pool")) == EXPECTED
    assert list(read_rows(tmp_path / "output/test", ["en", "de"])) == [("Three", "Drei")]


@pytest.mark.parametrize(
    "config",
    [
        "corpora: {news-*: {train: {en de: a.txt}}}",
        "corpora: {verses: {format: bible, test: {en de: a.txt}}}",
        "mining: {pairs: [{languages: [en, de], train: [a.txt, a.txt, a.txt]}]}",
        "mslt: {pool: [en, de], set_size: 2, texts: {en de: a.txt},"
        " decoders: {a: b}, choices: {c: {it: a.txt}}}",
    ],
)
def test_monolingual_input_is_rejected_for_two_languages(tmp_path, config):
    write_file(tmp_path / "a.txt", TSV)
    with pytest.raises(GlotflowError, match=r"custom.yaml:1: .*a\.txt is given for both en and de"):
        load_config([write_file(tmp_path / "custom.yaml", config)])


def test_aligned_rows_keep_their_line_numbers(tmp_path):
    english = write_file(tmp_path / "en", "\ufeffa\rb\r\n\r\nc\u2028d\r\nNA\r\n\r\n")
    german = write_file(tmp_path / "de", "eins\nzwei\ndre\u0301i\nnull")
    dropped = Counter()
    rows = list(read_aligned_rows({"en": [english], "de": [german]}, dropped))
    assert rows == [(1, "a b", "eins"), (3, "c d", "dréi"), (4, "NA", "null")]
    assert dropped == {"empty side": 1, "blank line": 1}
