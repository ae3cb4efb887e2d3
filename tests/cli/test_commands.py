"""The `surprisal`, `parse`, `syntaxgym` and `trees` commands, on the demo's models."""

import json

import numpy as np
import pytest
import torch
import transformers

from glotflow.api.loading import load_scorer
from glotflow.data.tokenization.tokenizer import BOS
from glotflow.errors import GlotflowError
from glotflow.models.huggingface.tokenizer import build_huggingface_tokenizer
from glotflow.syntax.treebank.brackets import parse_tree
from tests.helpers import invoke_cli, run_cli_subprocess, write_file

TEXT = 'She didn\'t go (yet).\n\nThe dog sees "the café".\nRun\n'


@pytest.fixture(scope="module")
def models(demo, tmp_path_factory):
    model_directory = tmp_path_factory.mktemp("causal")
    tokenizer = build_huggingface_tokenizer(demo / "bpe/joint", BOS, 64)
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_positions=64, n_embd=8, n_layer=1, n_head=2)
    transformers.GPT2LMHeadModel(config).save_pretrained(model_directory)
    tokenizer.save_pretrained(model_directory)
    return {path.name: path for path in (demo / "models").iterdir()} | {"causal": model_directory}


@pytest.mark.parametrize("name", ["rnng", "rnng-in-order", "lstm", "causal"])
def test_surprisal_prints_one_row_per_input_word(models, tmp_path, name):
    table = invoke_cli("surprisal", models[name], write_file(tmp_path / "clean", TEXT))
    header, *rows = (line.split("\t") for line in table.splitlines())
    assert header == ["line", "index", "word", "surprisal", "unknown"]
    assert [row[:3] for row in rows] == [
        [str(line_number), str(index), word]
        for line_number, line in enumerate(TEXT.splitlines(), 1)
        for index, word in enumerate(line.split(), 1)
    ]
    assert all(
        surprisal == "" if unknown == "TRUE" else 0 <= float(surprisal) < np.inf
        for *_, surprisal, unknown in rows
    )
    windows_text = "\ufeff" + TEXT.replace("\n", " \r\n").replace("é", "e\u0301").strip()
    assert invoke_cli(
        "surprisal", models[name], write_file(tmp_path / "windows", windows_text)
    ) == table.replace("é", "e\u0301")


@pytest.mark.parametrize(("name", "options"), [("causal", []), ("lstm", ["--context", "document"])])
def test_surprisal_scores_running_text_of_any_length(models, tmp_path, name, options):
    text = write_file(tmp_path / "text", "The dog sleeps. " * 400)
    assert len(invoke_cli("surprisal", models[name], text, *options).splitlines()) == 1 + 1200


def test_word_surprisal_is_the_sum_of_token_surprisals(models):
    scorer = load_scorer(str(models["rnng"]))
    [token_surprisals] = scorer.compute_token_surprisals([["Dogs", "(", "run", ")", "."]])
    [word_surprisals] = scorer.compute_surprisals([["Dogs", "(run)."]])
    assert word_surprisals == pytest.approx([token_surprisals[0], token_surprisals[1:].sum()])


def test_causal_surprisals_sum_to_the_model_loss(models):
    scorer = load_scorer(str(models["causal"]))
    ids = torch.tensor([scorer.tokenizer("the dogs see a rabbitbaker.").input_ids[:-1]])
    nats = scorer.model(ids, labels=ids).loss.item() * (ids.numel() - 1)
    actual = scorer.compute_surprisals([["the"], ["the", "dogs", "see", "a", "rabbitbaker."]])
    assert actual[1].sum() * np.log(2) == pytest.approx(nats, rel=1e-5)
    assert actual[1][0] == pytest.approx(actual[0][0], rel=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rnng", []),
        ("rnng", ["--word-beam", 5, "--fast-track", 2]),
        ("rnng-in-order", ["--particles", 100]),
        ("parser", []),
    ],
)
def test_parse_prints_one_tree_per_line(models, tmp_path, name, options):
    text = write_file(tmp_path / "text", "The dog sees the cats.\n\n" + TEXT)
    first_line, blank_line, *other_lines = invoke_cli("parse", models[name], text, *options).splitlines()
    assert parse_tree(first_line).spans == [("S", 0, 6), ("NP", 0, 2), ("VP", 2, 5), ("NP", 3, 5)]
    assert (blank_line, list(map(bool, other_lines))) == ("", [True, False, True, True])


@pytest.mark.parametrize("name", ["rnng", "lstm", "causal"])
def test_syntaxgym_evaluates_the_prediction_formula(models, demo, tmp_path, name):
    suite = json.loads((demo / "generated/number_prep.json").read_text())
    formulas = {"always": "(*;%match_0%) > (2;%match_0%)", "never": "(2;%match_0%) < 0"}
    paths = [
        write_file(tmp_path / key, json.dumps(suite | {"meta": {}, "predictions": [{"formula": formula}]}))
        for key, formula in formulas.items()
    ]
    assert (
        invoke_cli("syntaxgym", models[name], *paths)
        == "suite\taccuracy\tn\nalways\t100.00\t20\nnever\t0.00\t20\n"
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("rnng", "\n \n", "no sentences"),
        ("rnng", b"fine\ncaf\xe9", "text:2: .*UTF-8"),
        ("rnng", "fine\n" + "a " * 1001, "text:2: 1,001 words.*--context document"),
        ("laser", "fine", "rnng.*lstm"),
    ],
    ids=range(4),
)
def test_surprisal_rejects_invalid_input(models, tmp_path, name, text, message):
    with pytest.raises(GlotflowError, match=message):
        invoke_cli("surprisal", models[name], write_file(tmp_path / "text", text))


def test_an_empty_treebank_is_an_error(tmp_path):
    with pytest.raises(GlotflowError, match="no trees"):
        invoke_cli("trees", write_file(tmp_path / "trees", "\n"))


def test_an_error_prints_one_line_and_no_partial_output(tmp_path):
    process = run_cli_subprocess("trees", write_file(tmp_path / "trees", "(S (N a))\n(S (N b)))"))
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.startswith(f"error: {tmp_path}/trees:2: unbalanced brackets")
    assert process.stderr.count("\n") == 1
