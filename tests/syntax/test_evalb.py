"""The trees in tests/fixtures are generated. The counts are those that EVALB printed with COLLINS.prm."""

import pytest

from glotflow.errors import GlotflowError
from glotflow.syntax.treebank.brackets import read_trees
from glotflow.syntax.treebank.evalb import count_brackets, score_files
from tests.helpers import ROOT, run_cli_subprocess, write_file

GOLD_PATH = ROOT / "tests/fixtures/evalb-gold.mrg"
PREDICTED_PATH = ROOT / "tests/fixtures/evalb-predicted.mrg"
COUNTS_PATH = ROOT / "tests/fixtures/evalb-counts.tsv"


def test_bracket_counts_match_evalb():
    expected = [tuple(map(int, line.split())) for line in COUNTS_PATH.read_text().splitlines()[1:]]
    pairs = zip(read_trees(GOLD_PATH), read_trees(PREDICTED_PATH), strict=True)
    assert [count_brackets(gold, predicted.spans) for gold, predicted in pairs] == expected


def test_command_output_matches_evalb_summary():
    assert (
        run_cli_subprocess("evalb", GOLD_PATH, PREDICTED_PATH).stdout
        == "precision\trecall\tf1\tn\n83.99\t79.03\t81.43\t300\n"
    )


def test_punctuation_is_identified_by_gold_tags(tmp_path):
    gold = write_file(tmp_path / "gold", "(S (NP (N we)) (VP (V won)) (. .))")
    predicted = write_file(tmp_path / "predicted", "(S (NP (XX we)) (VP (XX won) (XX .)))")
    assert score_files(gold, predicted) == (100, 100, 100, 1)


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("(S (N a))", "gold:2: .* has only 1 trees"),
        ("(S (N a))\n(S (N c))", "predicted:2: expected 'b' .* got 'c'"),
    ],
)
def test_mismatched_sentences_are_rejected(tmp_path, predicted, message):
    with pytest.raises(GlotflowError, match=message):
        score_files(
            write_file(tmp_path / "gold", "(S (N a))\n(S (N b))"),
            write_file(tmp_path / "predicted", predicted),
        )
