import json
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glotflow.api.loading import load_scorer
from glotflow.errors import GlotflowError
from glotflow.evaluation.syntaxgym import evaluate_suites, iterate_region_scores, read_suite
from glotflow.evaluation.syntaxgym_formula import Formula
from glotflow.models.word_scores import WordScore
from tests.helpers import write_file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(1;%a%) < (2;%b-c%)", True),
        ("[(1;%a%) + 2] < ((2;%b-c%))", False),
        ("5 - 2 - 1 = 2", True),
        ("5 - [2 - 1] = 4", True),
        ("(*;%a%) = 7.001", True),
        ("(*;%a%) = 7.002", False),
        ("1 < 2 | 1 < 2 & 2 < 1", False),
        ("(1;%a%) - 2 > -1.5", True),
        (" + ".join("1" * 5_000) + " = 5000", True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_formulas_evaluate_to_the_expected_value(text, expected):
    assert Formula(text).evaluate_prediction({(1, "a"): 1.0, (2, "b-c"): 3.0, (None, "a"): 7.0}) is expected


@pytest.mark.parametrize(
    "text", ["", "1", "1 <", "[1 < 2)", "1 < 2 < 3", "1 & 2", "print(1) < 2", "[" * 9_999], ids=range(8)
)
def test_invalid_formulas_are_rejected(text):
    with pytest.raises(GlotflowError, match="formula"):
        Formula(text)


DIFFERENCES = st.recursive(
    st.integers(0, 9).map(lambda value: (str(value), value)),
    lambda inner: st.tuples(inner, inner).map(
        lambda pair: (f"[{pair[0][0]} - {pair[1][0]}]", pair[0][1] - pair[1][1])
    ),
)


@given(DIFFERENCES, DIFFERENCES)
def test_nested_differences_match_python_arithmetic(left, right):
    assert Formula(f"{left[0]} > {right[0]}").evaluate_prediction({}) == (left[1] > right[1])


class WordLengthScorer:
    """A scorer for which a word's surprisal is its length."""

    def compute_surprisals(self, sentences):
        return [np.array([len(word) for word in words], float) for words in sentences]

    def iterate_word_scores(self, words, options):
        assert not options.corrects_boundaries
        return (WordScore(len(word.text), word.text == "x", {}, []) for word in words)


def build_suite(tmp_path, *predictions, metric="sum"):
    contents = {"a": [" the the ", "", "didn't the", "."], "b": ["the", "the", "x", ""]}
    conditions = [
        {
            "condition_name": name,
            "regions": [
                {"region_number": region_number, "content": text}
                for region_number, text in enumerate(regions, 1)
            ],
        }
        for name, regions in contents.items()
    ]
    content = {
        "meta": {"metric": metric},
        "region_meta": {"3": "verb"},
        "predictions": [{"formula": entry} if isinstance(entry, str) else entry for entry in predictions],
    }
    return read_suite(
        write_file(
            tmp_path / "s.json",
            "\ufeff" + json.dumps(content | {"items": [{"item_number": 4, "conditions": conditions}]}),
        )
    )


@pytest.mark.parametrize(
    ("formulas", "metric", "expected"),
    [
        (["(1;%a%) = 6 & (2;%a%) = 0 & (3;%a%) = 9 & (*;%b%) = 7"], "sum", True),
        (["(3;%a%) = 4.5 & (2;%a%) = 0"], "mean", True),
        (["(3;%a%) = 3"], "range", True),
        (["(3;%a%) = 9"], "all", True),
        (["(3;%a%) = 9"], ["mean", "sum"], True),
        (["(3;%a%) = 6"], ["max"], True),
        (["(1;%a%) = 6", "(1;%b%) = 6"], "sum", False),
    ],
)
def test_regions_align_by_position(tmp_path, formulas, metric, expected):
    assert evaluate_suites(WordLengthScorer(), [build_suite(tmp_path, *formulas, metric=metric)]) == [
        {4: expected}
    ]


@pytest.mark.parametrize(
    ("formula", "message"), [("(1;%c%) < 1", "no condition 'c'"), ("(5;%a%) < 1", "no region 5")]
)
def test_an_unknown_condition_or_region_is_rejected(tmp_path, formula, message):
    with pytest.raises(GlotflowError, match=f"s.json: item 4 has {message}"):
        build_suite(tmp_path, formula)


def build_relation(relation):
    return {"relation": relation, "region_number": 3, "l_operand": "a", "r_operand": "b"}


@pytest.mark.parametrize(
    ("relation", "expected"), [("greaterthan", True), ("lessthan", False), ("equals", False)]
)
def test_a_relation_compares_the_left_operand_with_the_right(tmp_path, relation, expected):
    suite = build_suite(tmp_path, build_relation(relation), metric="all")
    assert evaluate_suites(WordLengthScorer(), [suite]) == [{4: expected}]


@pytest.mark.parametrize(
    ("prediction", "metric", "message"),
    [
        (build_relation("above"), "sum", "predictions.0.relation: .*'greaterthan'"),
        ({"relation": "equals"}, "sum", "predictions.0.region_number: Field required"),
        (build_relation("equals"), ["min", "max"], "meta.metric"),
    ],
)
def test_an_invalid_older_suite_is_rejected(tmp_path, prediction, metric, message):
    with pytest.raises(GlotflowError, match=message):
        build_suite(tmp_path, prediction, metric=metric)


def test_a_condition_name_may_contain_spaces_and_punctuation():
    assert Formula("(1;%no comma (v1.2)%) > 0").regions == {(1, "no comma (v1.2)")}


def test_every_region_is_scored_with_the_metric_of_the_suite(tmp_path):
    suite = build_suite(tmp_path, "(1;%a%) > 0", metric="mean")
    assert list(iterate_region_scores(WordLengthScorer(), suite)) == [
        ("s", 4, "a", 1, "", "the the", 3, False),
        ("s", 4, "a", 2, "", "", 0, False),
        ("s", 4, "a", 3, "verb", "didn't the", 4.5, False),
        ("s", 4, "a", 4, "", ".", 1, False),
        ("s", 4, "b", 1, "", "the", 3, False),
        ("s", 4, "b", 2, "", "the", 3, False),
        ("s", 4, "b", 3, "verb", "x", 1, True),
        ("s", 4, "b", 4, "", "", 0, False),
    ]


@pytest.mark.full
@pytest.mark.parametrize("bos", [False, True])
def test_gpt2_region_scores_imply_the_item_outcomes(find_mirror_files, bos):
    scorer = load_scorer("openai-community/gpt2", bos=bos)
    suite = read_suite(*find_mirror_files("cpllab/**/json/number_orc.json"))
    values = {item_number: {} for item_number in suite.items}
    for score in iterate_region_scores(scorer, suite):
        assert np.isfinite(score.surprisal)
        values[score.item][score.region, score.condition] = score.surprisal
    (formula,) = suite.formulas
    outcomes = {item_number: formula.evaluate_prediction(values[item_number]) for item_number in values}
    assert [outcomes] == evaluate_suites(scorer, [suite])


@pytest.mark.full
@pytest.mark.parametrize(("bos", "expected"), [(False, 78.56), (True, 81.16)])
def test_gpt2_reproduces_the_reference_scores(find_mirror_files, bos, expected):
    suites = [suite for suite in map(read_suite, find_mirror_files("cpllab/**/json/*.json")) if suite.circuit]
    results = evaluate_suites(load_scorer("openai-community/gpt2", bos=bos), suites)
    assert (len(results), sum(map(len, results))) == (31, 799)
    assert 100 * fmean(fmean(outcomes.values()) for outcomes in results) == pytest.approx(expected, abs=0.005)
