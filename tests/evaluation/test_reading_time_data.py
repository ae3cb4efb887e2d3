"""Reading the tables of reading times and of word frequencies."""

import csv
import math

import pandas as pd
import pytest

from glotflow.errors import InputError
from glotflow.evaluation.reading_time_data import prepare_reading_times, read_frequencies, read_reading_times
from glotflow.settings.language_model_tasks import ReadingTimeColumns
from tests.helpers import write_file

COLUMNS = ReadingTimeColumns(time="RT")
HEADER = "item,zone,word,RT\n"
TABLE = pd.DataFrame(
    {"item": "a", "zone": range(8, 12), "word": ['"Да,', "NA", 'said"', "猫"], "RT": [300, None, 1.5, 0]}
)


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(index=False),
        TABLE[::-1].to_csv(sep="\t"),
        TABLE.to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONE, na_rep="NA"),
        TABLE.to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONNUMERIC),
        "\ufeffMy study\r\n\r\n" + TABLE.rename(columns=str.upper).to_csv(sep=";", lineterminator="\r\n\r\n"),
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_words(tmp_path, text):
    words = read_reading_times([write_file(tmp_path / "times", text)], COLUMNS)
    pd.testing.assert_frame_equal(words, TABLE.set_axis(["group", "position", "word", "time"], axis=1))


def test_the_rows_of_participants_are_averaged_across_files(tmp_path):
    first = write_file(tmp_path / "1.csv", f"{HEADER}a,1,x,100\na,2,y,NA\na,1,x,200\n")
    second = write_file(tmp_path / "2.csv", f"{HEADER}a,2,y,50\na,1,x,600\n")
    assert read_reading_times([first, second], COLUMNS)["time"].tolist() == [300, 50]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,zone,word,ms\na,1,x,1", r":1: expected one column 'RT' \(the setting columns.time\)"),
        (HEADER, "no rows"),
        (f"{HEADER}a,1,x,1\na,3,y,1", ":3: item a has no zone 2"),
        (f"{HEADER}a,1,x,1\na,1,y,1", ":3: item a, zone 1 is 'y', but 'x' at .*:2"),
        (f"{HEADER}a,1.5,x,1", ":2: 'zone' must be an integer"),
        (f"{HEADER}a,1,,1", ":2: the column 'word' is empty"),
        (f"{HEADER}a,1,x,inf", ":2: 'RT' must be a finite number"),
        ("item;zone;word;RT\na;1;x;1,5", ":2: 'RT' must be a finite number with a decimal point"),
    ],
)
def test_an_invalid_table_is_reported_with_its_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_reading_times([write_file(tmp_path / "times.csv", text)], COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        "Word,FREQcount\nThe,2\nthe,5\nthe,5\ndidn\u2019t,3\n",
        "the\t7\ndidn't\t3\n",
        "1.1.whole\t1\tthe ,\t1\tNA\n1.1.word\t1\tthe\t7\tNA\n1.2.word\t1\tdid n't\t3\tNA\n"
        "1.2.1\t1\tdid\t9\tNA\n",
    ],
)
def test_frequencies_are_summed_over_spellings(tmp_path, text):
    assert read_frequencies([write_file(tmp_path / "counts", text)]) == {"the": 7, "didn't": 3}


def prepare_words(directory, counts):
    rows = [
        f"{item},{zone},{word},{zone}" for item in "ab" for zone, word in enumerate(["(The", "की.", "z"] * 9)
    ]
    files = [write_file(directory / "times.csv", HEADER + "\n".join(rows))]
    prepare_reading_times(files, [write_file(directory / "counts", counts)], directory / "words", COLUMNS)
    return pd.read_parquet(directory / "words")


def test_an_unlisted_word_has_the_smallest_frequency(tmp_path):
    words = prepare_words(tmp_path, "the\t6\nकी\t2\n").head(3)
    assert words["log_frequency"].tolist() == pytest.approx([math.log(count) for count in (8, 4, 2)])
    assert words["length"].tolist() == [4, 2, 1]


def test_frequencies_of_another_language_are_an_error(tmp_path):
    with pytest.raises(InputError, match="only 0% of the words"):
        prepare_words(tmp_path, "der\t6\n")


@pytest.mark.full
def test_natural_stories_is_read_in_the_order_of_its_texts(find_mirror_files, tmp_path):
    times, counts, [tokens] = (
        find_mirror_files(f"languageMIT/naturalstories/*/*/{name}")
        for name in ("processed_wordinfo.tsv", "freqs-1.tsv", "all_stories.tok")
    )
    prepare_reading_times(times, counts, tmp_path / "words", ReadingTimeColumns())
    words = pd.read_parquet(tmp_path / "words")
    expected = pd.read_csv(
        tokens, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False, dtype={"item": str}
    )
    assert words["word"].tolist() == expected.sort_values(["item", "zone"])["word"].tolist()
    assert (words["log_frequency"] > words["log_frequency"].min()).mean() > 0.99
