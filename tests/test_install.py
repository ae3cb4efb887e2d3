"""Installations outside the checkout, and the guides run from one exactly as they are written."""

import os
import re
import subprocess
import sys
import venv
from io import StringIO

import pandas as pd
import pytest

from glotflow.demo.generate import generate_files
from glotflow.demo.grammar import SentenceGenerator
from tests.helpers import ROOT, write_file

pytestmark = pytest.mark.full


def install_package(directory, source):
    """Install `source` into a new venv at `directory`, and return an environment that activates it."""
    venv.create(directory, with_pip=True)
    locked = ["--constraint", ROOT / "envs/requirements.lock"]
    subprocess.run([directory / "bin/pip", "install", "--quiet", "--no-compile", *locked, source], check=True)
    return os.environ | {"PATH": f"{directory}/bin:{os.environ['PATH']}"}


def run_shell(script, directory, environment):
    run = subprocess.run(
        ["bash", "-ec", script], cwd=directory, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", directory, ROOT], check=True
    )
    return install_package(directory / "env", next(directory.glob("*.whl")))


def write_treebank(path, seeds):
    path.parent.mkdir(exist_ok=True)
    write_file(
        path, "\n".join(SentenceGenerator("en").generate_sentence(seed).format_brackets() for seed in seeds)
    )


def write_corpus(path, language, seeds):
    write_file(
        path, "\n".join(SentenceGenerator(language).generate_sentence(seed).format_text() for seed in seeds)
    )


def run_api_examples(directory, environment):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    assert examples
    write_file(directory / "examples.py", "\n".join(examples))
    run_shell("python examples.py", directory, environment)


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_runs_the_demo_and_the_api_examples(source, request, demo, tmp_path):
    if source == "wheel":
        environment = request.getfixturevalue("wheel")
    else:
        environment = install_package(tmp_path / "env", f"git+file://{ROOT}")
    environment = environment | {"HF_HUB_OFFLINE": "1"}
    run_shell("glotflow run", tmp_path, environment)
    actual, expected = (
        pd.read_parquet(results / "scores.parquet", columns=["task", "system", "subset", "metric", "value"])
        for results in (tmp_path / "results/demo", demo)
    )
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    run_api_examples(tmp_path, environment)


def test_a_wheel_runs_a_workflow_and_a_command(wheel, tmp_path):
    write_file(
        tmp_path / "own.yaml",
        "treebank: generated:en.mrg\nrnng: {model: {size: 8}, training: {steps: 2}, beams: [5]}",
    )
    run_shell(
        "glotflow run --configfile own.yaml; glotflow select de en zh --size 2 --by size",
        tmp_path,
        wheel,
    )
    assert "RNNG: treebank test set" in (tmp_path / "results/own/report.html").read_text()


def run_guide(title, directory, environment):
    """Write the YAML files of the guide `title`, each named in its first line, and run its commands."""
    guide = (ROOT / "docs/guides.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]
    stdout = ""
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if kind == "yaml":
            write_file(directory / block.split()[1], block)
        elif kind != "text":  # A text block shows output.
            stdout += run_shell(
                block if kind == "sh" else f"python <<'END'\n{block}END", directory, environment
            )
    return stdout


@pytest.mark.long
def test_the_guide_to_surprisals(wheel, tmp_path):
    for name, seeds in {"train": range(100), "dev": range(100, 120), "test": range(120, 140)}.items():
        write_treebank(tmp_path / f"trees/{name}.mrg", seeds)
    write_file(tmp_path / "stimuli.txt", "The dog didn't sleep (yet).\nThe cats sing.")
    run_guide("Surprisals from your own treebank", tmp_path, wheel)
    tables = [pd.read_csv(tmp_path / f"{name}.tsv", sep="\t") for name in ("rnng", "lstm", "gpt2")]
    assert [table["word"].tolist() for table in tables] == [
        (tmp_path / "stimuli.txt").read_text().split()
    ] * 3
    assert all((table["surprisal"].isna() == table["unknown"]).all() for table in tables)


@pytest.mark.long
def test_the_guide_to_natural_stories(wheel, find_mirror_files, tmp_path):
    [corpus] = find_mirror_files("languageMIT/naturalstories/4700daa*")
    (tmp_path / "naturalstories").symlink_to(corpus)
    stdout = run_guide("From Natural Stories to a regression table", tmp_path, wheel)
    assert len(pd.read_csv(tmp_path / "words.csv")) == 10_256
    [documented] = re.findall(r"```text\n(.*?)```", (ROOT / "docs/guides.md").read_text(), re.DOTALL)
    actual, expected = (pd.read_table(StringIO(table), sep=r"\s+") for table in (stdout, documented))
    pd.testing.assert_frame_equal(actual, expected, atol=0.02)


@pytest.mark.long
def test_the_guide_to_adapting(wheel, tmp_path):
    write_corpus(tmp_path / "zulu.txt", "nl", range(500))
    generate_files([tmp_path / "nl.tsv"])
    (tmp_path / "nl.tsv").rename(tmp_path / "en-zu.tsv")
    before, after = map(int, run_guide("Adapting XLM-R to your language", tmp_path, wheel).split())
    assert after < 0.8 * before


@pytest.mark.long
def test_the_guide_to_mining(wheel, tmp_path):
    german = ["Es regnet.", "Der Zug ist spät.", "Ich mag Äpfel.", "Wo ist das Rathaus?", "Sie singt gern."]
    english = [
        "My shoes are new.",
        "I like apples.",
        "He fixed the roof.",
        "It is raining.",
        "Fish can swim.",
    ]
    write_file(tmp_path / "german.txt", "\n".join(german))
    write_file(tmp_path / "english.txt", "\n".join(english))
    run_guide("Mining your two files", tmp_path, wheel)
    pairs = pd.read_csv(tmp_path / "pairs.tsv", sep="\t")[["source_line", "target_line"]]
    assert sorted(pairs.values.tolist()[:2]) == [[1, 4], [3, 2]]


@pytest.mark.long
def test_the_guide_to_source_languages(wheel, slurm, tmp_path):
    generate_files([tmp_path / f"ud/{code}.conllu" for code in ("ar", "de", "en", "ru", "hi", "tr")])
    assert "ar,de,ru" in run_guide("Choosing source languages, on SLURM", tmp_path, wheel | slurm)
    assert "rank of 4" in (tmp_path / "results/sources/tables/mslt-pos.md").read_text()


def test_an_installation_without_gensim_says_how_to_get_it(wheel, tmp_path):
    train = "python -c 'from glotflow.training.fasttext import train_fasttext; train_fasttext(list, 0)'"
    assert "fastText needs gensim: pip install git+" in run_shell(f"! {train} 2>&1", tmp_path, wheel)
