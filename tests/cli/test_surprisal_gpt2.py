"""Known answers of `surprisal` with GPT-2."""

import csv
from io import StringIO

import pandas as pd
import pytest

import glotflow
from tests.helpers import invoke_cli, write_file

pytestmark = pytest.mark.full

GPT2 = "openai-community/gpt2"


def run_surprisal(path, *options):
    return pd.read_csv(StringIO(invoke_cli("surprisal", GPT2, path, "--format", "csv", *options)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [4.689, 11.188, 5.012, 10.193, 26.362]),
        (["--no-boundary-correction"], [4.729, 11.103, 4.896, 10.397, 25.968]),
    ],
)
def test_a_garden_path_sentence(tmp_path, options, expected):
    table = run_surprisal(write_file(tmp_path / "text", "The old man the boats."), *options)
    assert table["surprisal"].tolist() == pytest.approx(expected, abs=2e-3)


def test_segmentation_does_not_change_the_surprisal_of_chinese_text(tmp_path):
    table = run_surprisal(write_file(tmp_path / "text", "小猫 在 家里 睡觉\n小猫在家里睡觉"))
    assert table["word"].tolist() == ["小猫", "在", "家里", "睡觉", "小猫在家里睡觉"]
    segmented, unsegmented = table.groupby("line")["surprisal"].sum()
    assert segmented == pytest.approx(unsegmented, abs=2e-3)


@pytest.mark.parametrize(("group_column", "expected"), [(["item", "sentence"], 0.242), ("item", 0.301)])
def test_the_correlation_with_natural_stories_reading_times(find_mirror_files, group_column, expected):
    [path] = find_mirror_files("languageMIT/naturalstories/*/naturalstories_RTS/processed_wordinfo.tsv")
    words = pd.read_table(path, quoting=csv.QUOTE_NONE).query("item <= 3").sort_values(["item", "zone"])
    words["sentence"] = words["word"].str.contains(r"[.!?]'?$").shift(fill_value=False).cumsum()
    table = glotflow.load_language_model(GPT2).compute_surprisals(
        words, word_column="word", group_column=group_column, boundary_correction=False
    )
    assert table["surprisal"].corr(table["meanItemRT"]) == pytest.approx(expected, abs=1e-3)
