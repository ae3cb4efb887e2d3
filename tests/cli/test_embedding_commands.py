"""The `embed`, `retrieve` and `mine` commands, with each type of encoder."""

import re

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from glotflow.data.tokenization.tokenizer import BOS
from glotflow.demo.grammar import SentenceGenerator
from glotflow.errors import GlotflowError
from glotflow.io.atomic import read_json
from glotflow.models.huggingface.tokenizer import build_huggingface_tokenizer
from glotflow.mslt.criteria import score_sets
from glotflow.mslt.plan import format_set_name
from tests.helpers import generate_sentences, invoke_cli, write_file

GERMAN, ENGLISH = (
    [SentenceGenerator(language).generate_sentence(900_000 + index).format_text() for index in range(40)]
    for language in ("de", "en")
)


@pytest.fixture(scope="module")
def models(demo, tmp_path_factory):
    bert, pooled = (tmp_path_factory.mktemp(name) for name in ("bert", "pooled"))
    tokenizer = build_huggingface_tokenizer(demo / "bpe/joint", BOS, 256)
    tokenizer.save_pretrained(bert)
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 3, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=len(tokenizer), initializer_range=0.5, **sizes)
    transformers.BertModel(config).save_pretrained(bert)
    encoder_modules = [modules.Transformer(str(bert)), modules.Pooling(8, "cls"), modules.Dense(8, 5)]
    SentenceTransformer(modules=encoder_modules).save(str(pooled), create_model_card=False)
    return {path.name: path for path in (demo / "models").iterdir()} | {"bert": bert, "pooled": pooled}


def run_embed(model, directory, text, *options):
    invoke_cli("embed", model, write_file(directory / "text", text), "--out", directory / "out.npy", *options)
    return np.load(directory / "out.npy")


def run_mine(model, directory, source, target, *options):
    files = (
        write_file(directory / "source", "\n".join(source)),
        write_file(directory / "target", "\n".join(target)),
    )
    header, *rows = (line.split("\t") for line in invoke_cli("mine", model, *files, *options).splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", ["laser", "xlm-mlm", "bert", "pooled"])
def test_embedding_of_a_line_is_independent_of_its_batch(models, tmp_path, monkeypatch, name):
    monkeypatch.setattr("glotflow.evaluation.embedding_file.LINE_BATCH_SIZE", 3)
    lines = ["the dog " * 100, "The cat\u2028sleeps.", " ", "A café </s>", "The cat sleeps.", "", "dog"]
    batched_embeddings = run_embed(
        models[name], tmp_path, "\ufeff" + "\r\n".join(lines).replace("é", "e\u0301"), "--lang", "en"
    )
    single_embeddings = [
        run_embed(models[name], tmp_path, line, "--lang", "en")[0]
        if line.strip()
        else 0 * batched_embeddings[0]
        for line in lines
    ]
    np.testing.assert_allclose(batched_embeddings, single_embeddings, atol=1e-5)
    assert len(np.unique(batched_embeddings.round(3), axis=0)) == 5


def test_sentence_transformers_default_prompt_is_applied(models, tmp_path):
    encoder_modules = [
        modules.Transformer(str(models["bert"])),
        modules.Pooling(8, "mean", include_prompt=False),
    ]
    model = SentenceTransformer(
        modules=encoder_modules, prompts={"query": "the dog "}, default_prompt_name="query"
    )
    model.save(str(tmp_path / "model"), create_model_card=False)
    actual = run_embed(tmp_path / "model", tmp_path, "\n".join(ENGLISH))
    np.testing.assert_allclose(actual, model.encode(ENGLISH), atol=1e-5)
    assert not np.allclose(actual, model.encode(ENGLISH, prompt=""), atol=1e-3)


def test_sentence_transformers_pooling_is_used_unless_layer_is_set(models, tmp_path):
    expected = SentenceTransformer(str(models["pooled"])).encode(ENGLISH)
    np.testing.assert_allclose(run_embed(models["pooled"], tmp_path, "\n".join(ENGLISH)), expected, atol=1e-5)
    ids = transformers.AutoTokenizer.from_pretrained(models["bert"])("the dog", return_tensors="pt")
    layers = transformers.AutoModel.from_pretrained(models["bert"])(
        **ids, output_hidden_states=True
    ).hidden_states
    for layer, states in enumerate(layers):
        actual = run_embed(models["pooled"], tmp_path, "the dog", "--layer", layer)
        np.testing.assert_allclose(actual, states.mean(1).detach(), atol=1e-5)


@pytest.mark.parametrize(("name", "limit"), [("laser", 1_024), ("xlm-mlm", 64), ("pooled", 256)])
def test_truncated_sentences_are_counted(models, tmp_path, caplog, name, limit):
    run_embed(models[name], tmp_path, "dog " * 2_000 + "\ndog\n" + "cat " * 1_500, "--lang", "en")
    assert re.fullmatch(f"2 sentences were .* limit of {limit} tokens", caplog.messages[-1])


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("laser", "", [], "text: no sentences"),
        ("laser", " \n\n", [], "text: no sentences"),
        ("laser", b"dog\n\xff", [], "text:2: .*UTF-8"),
        ("laser", "dog", ["--layer", 1], "--layer applies only to Transformer models"),
        ("xlm-mlm", "dog", [], "--lang is required"),
        ("xlm-mlm", "dog", ["--lang", "fr"], "has no language 'fr'"),
        ("bert", "dog", ["--layer", 4], "3 layers"),
        ("rnng", "dog", [], "rnng.*expected.*laser"),
    ],
)
def test_embed_writes_no_file_on_error(models, tmp_path, name, text, options, message):
    with pytest.raises(GlotflowError, match=message):
        run_embed(models[name], tmp_path, text, *options)
    assert [path.name for path in tmp_path.iterdir()] == ["text"]


def test_retrieve_scores_both_directions_of_aligned_lines(models, tmp_path):
    files = [
        write_file(tmp_path / name, "\n\n".join(lines)) for name, lines in (("de", GERMAN), ("en", ENGLISH))
    ]
    header, *rows = (
        line.split("\t") for line in invoke_cli("retrieve", models["laser-ranking"], *files).splitlines()
    )
    assert header == ["direction", "top1", "top10", "n"]
    assert [(row[0], float(row[1]) > 80, row[3]) for row in rows] == [
        ("source-target", True, "40"),
        ("target-source", True, "40"),
    ]
    with pytest.raises(GlotflowError, match="number of lines"):
        invoke_cli("retrieve", models["laser"], files[0], write_file(files[1], "One line."))


def test_mine_finds_translations_and_ignores_duplicate_and_blank_lines(models, tmp_path):
    clean_rows = run_mine(models["laser-ranking"], tmp_path, GERMAN[:30], ENGLISH[10:])
    correct_rows = [row for row in clean_rows if int(row["source_line"]) == int(row["target_line"]) + 10]
    assert len(correct_rows) >= 18
    source = ["", *(line for sentence in GERMAN[:30] for line in [sentence] * 5)]
    padded_rows = run_mine(models["laser-ranking"], tmp_path, source, [" ", "", *ENGLISH[10:], *ENGLISH[10:]])
    assert padded_rows == [
        row
        | {
            "source_line": str(5 * int(row["source_line"]) - 3),
            "target_line": str(int(row["target_line"]) + 2),
        }
        for row in clean_rows
    ]


def test_retrieve_selects_tmx_languages_from_options(models, tmp_path):
    translation_units = "".join(
        f'<tu><tuv xml:lang="de"><seg>{de}</seg></tuv><tuv xml:lang="en"><seg>{en}</seg></tuv></tu>'
        for de, en in zip(GERMAN, ENGLISH, strict=True)
    )
    files = [write_file(tmp_path / "a.tmx", f"<tmx><body>{translation_units}</body></tmx>")] * 2
    assert invoke_cli("retrieve", models["laser"], *files, "--from", "de", "--to", "en").endswith("\t40\n")
    with pytest.raises(GlotflowError, match="--from"):
        invoke_cli("retrieve", models["laser"], *files)


def test_mine_requires_threshold_with_fewer_than_three_neighbors(models, tmp_path):
    with pytest.raises(GlotflowError, match="--threshold is required if --neighbours"):
        run_mine(models["laser"], tmp_path, GERMAN, ENGLISH, "--neighbours", 2)


def test_mine_accepts_sentence_ids(models, tmp_path):
    lines_with_ids = [
        [f"s-{line_number}\t{sentence}" for line_number, sentence in enumerate(sentences, 1)]
        for sentences in (GERMAN, ENGLISH)
    ]
    expected_rows = run_mine(models["laser"], tmp_path, GERMAN, ENGLISH)
    assert run_mine(models["laser"], tmp_path, *lines_with_ids) == expected_rows
    rows_with_ids = run_mine(models["laser"], tmp_path, *lines_with_ids, "--ids")
    assert (
        [row["target_id"] for row in rows_with_ids]
        == [f"s-{row['target_line']}" for row in expected_rows]
        != []
    )
    with pytest.raises(GlotflowError, match=r"source:41: expected an (id|ID)"):
        run_mine(models["laser"], tmp_path, [*lines_with_ids[0], "No id."], lines_with_ids[1])


def test_mine_accepts_fewer_sentences_than_neighbors(models, tmp_path):
    rows = run_mine(models["laser-ranking"], tmp_path, GERMAN[:2], ENGLISH[1::-1])
    assert {(row["source_line"], row["target_line"]) for row in rows} == {("1", "2"), ("2", "1")}


@pytest.mark.parametrize("name", ["text", "model.safetensors", "other.npy", "link", "."])
def test_embed_overwrites_no_file_that_it_did_not_write(models, tmp_path, name):
    write_file(tmp_path / "text", "the dog")
    write_file(tmp_path / "model.safetensors", (models["laser"] / "model.safetensors").read_bytes())
    np.save(tmp_path / "other.npy", np.ones((2, 96), "<f4"))
    (tmp_path / "link").symlink_to("model.safetensors")
    expected = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(GlotflowError, match="--out must name a new file"):
        invoke_cli("embed", models["laser"], tmp_path / "text", "--out", tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected


def test_embed_replaces_an_empty_file_and_a_previous_output(models, tmp_path):
    write_file(tmp_path / "out.npy", "")
    assert len(run_embed(models["laser"], tmp_path, "the dog")) == 1
    expected = run_embed(models["laser"], tmp_path, "the dog\nthe cat")
    assert len(expected) == 2
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy", mmap_mode="r"), expected)


def test_retrieve_reads_the_columns_of_a_table(models, tmp_path):
    files = write_file(tmp_path / "de", "\n".join(GERMAN)), write_file(tmp_path / "en", "\n".join(ENGLISH))
    table = write_file(tmp_path / "pairs.tsv", "\n".join(map("\t".join, zip(GERMAN, ENGLISH, strict=True))))
    assert invoke_cli("retrieve", models["bert"], table, table) == invoke_cli(
        "retrieve", models["bert"], *files
    )
    with pytest.raises(GlotflowError, match=r"\bde\b.* and .*\ben\b"):
        invoke_cli("retrieve", models["bert"], files[0], files[0], "--from", "de", "--to", "en")


@pytest.mark.parametrize("name", ["bert", "pooled"])
def test_select_and_the_workflow_score_the_same_embeddings(models, tmp_path, name):
    texts = {
        code: [write_file(tmp_path / f"{code}.txt", "\n".join(generate_sentences(code)[:20]))]
        for code in ("de", "en", "ru")
    }
    options = "--size", 2, "--by", "embedding", "--model", models[name], "--texts", tmp_path
    rows = [line.split("\t") for line in invoke_cli("select", *texts, *options).splitlines()[1:]]
    score_sets(str(models[name]), tmp_path / "criteria.json", name, list(texts), 2, {}, 500, texts)
    expected = {format_set_name(tuple(languages.split(","))): float(score) for _, languages, score in rows}
    assert read_json(tmp_path / "criteria.json")["embedding"] == pytest.approx(expected, abs=1e-4)
