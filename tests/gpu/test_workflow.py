"""An end-to-end run on the device, from a treebank and Wikipedia to the score tables."""

import os
from pathlib import Path

import pandas as pd

from tests.helpers import run_cli_subprocess

CONFIG_DIRECTORY = Path(__file__).parent


def test_the_workflow_trains_models_that_reach_minimum_scores(device, tmp_path):
    directory = Path(os.environ.get("GLOTFLOW_TEST_RESULTS", tmp_path))
    config_path = CONFIG_DIRECTORY / ("real.yaml" if device.type == "cuda" else "tiny.yaml")
    process = run_cli_subprocess("run", "--configfile", config_path, "--keep-going", cwd=directory)
    assert process.returncode == 0, process.stderr[-5_000:]
    results_directory = directory / "results" / config_path.stem
    scores = pd.read_parquet(results_directory / "scores.parquet")
    scores = scores[~scores["task"].eq("SyntaxGym") | scores["subset"].eq("mean over suites")]
    scores = scores.query("task != 'SyntaxGym suites' and metric != 'chrF'")
    print(scores[["task", "system", "metric", "value"]].round(1).to_string(index=False))
    for name in ("parser", "rnng", "lstm"):
        assert f"training on {device.type}" in (results_directory / f"logs/train/{name}.log").read_text()
    assert (results_directory / "tables/rnng-syntaxgym.md").is_file()
    assert set(scores.query("task == 'SyntaxGym'")["system"]) == {"RNNG", "LSTM"}
    assert scores.query("system == 'benepar'")["value"].item() > 60
    assert scores.query("system == 'RNNG' and metric == 'F1'")["value"].min() > 30
    max_perplexity = 10_000 if device.type == "cuda" else 20
    assert (
        scores.query("task == 'silver test set' and metric == 'perplexity'")["value"].max() < max_perplexity
    )
    assert scores.query("task == 'supervised MT'")["value"].max() > 10
