from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glotflow.api.loading import load_encoder
from glotflow.demo.grammar import SentenceGenerator
from glotflow.errors import GlotflowError
from glotflow.mslt import search
from glotflow.mslt.objectives import CoverageObjective, build_diversity_objective, build_sum_objective
from glotflow.mslt.selection import rank_sets
from tests.helpers import invoke_cli, run_cli_subprocess, write_file

CANDIDATES = ["ar", "de", "en", "es", "fr", "ru", "zh"]


def invoke_select(*arguments):
    return [line.split("\t") for line in invoke_cli("select", *arguments).splitlines()[1:]]


def test_the_command_ranks_all_triples_and_logs_imputed_fractions():
    process = run_cli_subprocess("select", *CANDIDATES, "--size", 3, "--by", "syntax")
    lines = process.stdout.splitlines()
    assert lines[:2] == ["rank\tlanguages\tscore", "1\tar,de,zh\t1.1962"]
    assert lines[-1] == "35\tde,en,ru\t0.4621"
    assert "de 16%, en 0%" in process.stderr
    assert "exact: the first 35 of 35" in process.stderr


@pytest.mark.parametrize(
    ("options", "languages", "score"),
    [
        (["phonology"], "ar,en,zh", "0.9531"),
        (["inventory"], "de,es,zh", "1.2016"),
        (["geography"], "ar,es,zh", "0.2622"),
        (["syntax", "--least"], "de,en,ru", "0.4621"),
        (["size"], "de,en,ru", "645.4000"),
        (["size", "--model", "bigscience/bloom-7b1"], "en,fr,zh", "889.3000"),
    ],
)
def test_the_top_triple_matches_the_reference(options, languages, score):
    assert invoke_select(*CANDIDATES, "--size", 3, "--by", *options)[0] == ["1", languages, score]


def test_tied_sets_have_the_same_rank():
    first = [row for row in invoke_select(*CANDIDATES[::-1], "--size", 3, "--by", "family") if row[0] == "1"]
    assert first == [["1", f"ar,{third},zh", "3.0000"] for third in CANDIDATES[1:-1]]


@pytest.mark.parametrize("aliases", [("zh", "zho", "cmn", "ZH"), ("sq", "sqi", "alb"), ("no", "nb", "nob")])
@pytest.mark.parametrize("criterion", ["syntax", "family", "size"])
def test_language_code_aliases_give_the_same_score(aliases, criterion):
    assert len({invoke_select("en", code, "--size", 2, "--by", criterion)[0][2] for code in aliases}) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("zh cmn en --size 2 --by syntax", "the same language"),
        ("de german --size 2 --by syntax", "did you mean 'de'"),
        ("de qaa --size 2 --by syntax", "no vector for 'qaa'"),
        ("de x-foo --size 2 --by family", "unknown language"),
        ("de en --size 3 --by syntax", "from 1 to"),
        ("de en --size 2 --by sintax", "did you mean 'syntax'"),
        ("de en --size 2 --by coverage", "needs a --model and --texts"),
        ("de en --size 2 --by size --model gpt2", "give the --texts"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(GlotflowError, match=message):
        invoke_select(*arguments.split())


def test_coverage_and_embedding_read_a_directory_of_texts(demo, tmp_path):
    model, names = demo / "models/xlm-mlm", {"de": "deu_Latn.txt", "en": "EN.txt", "ru": "news.ru"}
    texts = {
        code: [
            SentenceGenerator(code).generate_sentence(sentence_id).format_text() for sentence_id in range(20)
        ]
        for code in names
    }
    for code, name in names.items():
        write_file(tmp_path / name, "\ufeff" + "\r\n\r\n".join(texts[code]))
    encoder = load_encoder(model)
    token_ids = {
        code: set().union(*encoder.tokenizer(sentences, add_special_tokens=False).input_ids)
        for code, sentences in texts.items()
    }
    means = {code: encoder.embed(sentences, code).mean(axis=0) for code, sentences in texts.items()}
    reference_objectives = {
        "coverage": lambda a, b: len(token_ids[a] | token_ids[b]) / len(set().union(*token_ids.values())),
        "embedding": lambda a, b: (
            1 - means[a] @ means[b] / np.linalg.norm(means[a]) / np.linalg.norm(means[b])
        ),
    }
    for criterion, score in reference_objectives.items():
        rows = invoke_select(*names, "--size", 2, "--by", criterion, "--model", model, "--texts", tmp_path)
        assert [float(row[2]) for row in rows] == pytest.approx(
            [score(*row[1].split(",")) for row in rows], abs=1e-4
        )
    with pytest.raises(GlotflowError, match=r"no file, such as ar\.txt"):
        invoke_select("ar", "en", "--size", 2, "--by", "coverage", "--model", model, "--texts", tmp_path)


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 30), st.booleans(), st.integers(0, 2))
def test_branch_and_bound_matches_exhaustive_search(seed, size, count, ascending, objective_index):
    rows = np.random.default_rng(seed).random((11, 7)) < 0.4  # Binary features, so that many sets tie.
    rows[:, 0] |= ~rows.any(axis=1)
    unit_vectors = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    objective, score = [
        (
            build_diversity_objective(rows),
            lambda members: sum(1 - unit_vectors[a] @ unit_vectors[b] for a, b in combinations(members, 2)),
        ),
        (build_sum_objective(rows.sum(axis=1)), lambda members: rows[members].sum()),
        (CoverageObjective(rows), lambda members: rows[members].any(axis=0).sum() / rows.any(axis=0).sum()),
    ][objective_index]
    all_scores = {members: round(score(list(members)), 9) for members in combinations(range(11), size)}
    expected = sorted(
        all_scores, key=lambda members: all_scores[members] if ascending else -all_scores[members]
    )[:count]
    ranked, is_exact = rank_sets(range(11), objective, size, count, ascending)
    assert is_exact
    assert [ranked_set.languages for ranked_set in ranked] == expected
    assert [ranked_set.score for ranked_set in ranked] == pytest.approx(
        [all_scores[members] for members in expected]
    )


def test_a_search_over_its_operation_limit_is_inexact_but_has_correct_scores(monkeypatch):
    vectors = np.random.default_rng(0).random((100, 30))
    best, is_exact = rank_sets(range(100), build_diversity_objective(vectors), 5, 3)
    monkeypatch.setattr(search, "MAX_OPERATIONS", 1)
    approximate, is_limited_search_exact = rank_sets(range(100), build_diversity_objective(vectors), 5, 3)
    assert (is_exact, is_limited_search_exact) == (True, False)
    assert 0.98 * best[0].score < approximate[0].score <= best[0].score
    for ranked_set in approximate:
        assert ranked_set.score == pytest.approx(
            rank_sets(range(5), build_diversity_objective(vectors[list(ranked_set.languages)]), 5)[0][0].score
        )
