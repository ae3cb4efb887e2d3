"""Every evaluation of the demo, rerun on the device with the models that a CPU trained."""

import re
import shutil

import pandas as pd

from tests.helpers import run_cli_subprocess, write_file

RULES = """
    score_parser score_test_trees score_syntaxgym score_xlm_perplexity score_translation fine_tune_xnli
    score_retrieval score_mining score_classification initialise_xlm_ofa score_ofa_loss score_ofa_retrieval
    score_ofa_transfer score_criteria encode_task sweep_encoder sweep_decoder
""".split()  # noqa: SIM905
CPU_RULES = ["score_parser", "score_xlm_perplexity"]  # Rerunning all would repeat half of the demo.
KEY_COLUMNS = ["paper", "task", "system", "subset", "metric", "seed"]
PERCENT_METRICS = ["accuracy", "F1", "top1", "top10", "BLEU", "chrF"]
RELATIVE_METRICS = ["perplexity", "loss", "CKA"]
# The mean error of a record's scores, in points or in percent. The first pattern that matches applies.
TOLERANCES = {
    "classify|xnli|NER|verses|-trained|summary|mslt": 10,  # These train with different dropout masks.
    "parser|retrieval|mining|SR-B|bleu": 2,  # 16-bit inference.
    "rnng|perplexity|loss": 0.1,  # float32.
}


def read_records(results_directory):
    paths = sorted(
        path for path in (results_directory / "scores").rglob("*.parquet") if ".items." not in path.name
    )
    return pd.concat(
        pd.read_parquet(path).assign(record=str(path.relative_to(results_directory))) for path in paths
    )


def test_scores_match_the_cpu_reference(demo, device, tmp_path):
    shutil.copytree(demo.parents[1] / "results", tmp_path / "results")
    config_path = write_file(tmp_path / "demo.yaml", "resources: {gpus: true, jobs_per_gpu: 8}")
    rules = RULES if device.type == "cuda" else CPU_RULES
    process = run_cli_subprocess(
        "run",
        "--no-progress",
        "--preset",
        "demo",
        "--configfile",
        config_path,
        "--forcerun",
        *rules,
        cwd=tmp_path,
    )
    assert process.returncode == 0, process.stderr[-5_000:]
    assert set(rules) <= set(re.findall(r"rule (\w+):", process.stderr))
    results_directory = tmp_path / "results/demo"
    assert ("running on" in (results_directory / "logs/score/parser.log").read_text()) == (
        device.type == "cuda"
    )

    scores = read_records(results_directory).merge(
        read_records(demo), on=["record", *KEY_COLUMNS], suffixes=("", "_cpu")
    )
    scores = scores[scores["metric"].isin(PERCENT_METRICS + RELATIVE_METRICS)]
    scale = (100 / scores["value_cpu"]).where(scores["metric"].isin(RELATIVE_METRICS), 1)
    errors = ((scores["value"] - scores["value_cpu"]) * scale).abs().groupby(scores["record"]).mean()
    failures = {}
    for pattern, tolerance in TOLERANCES.items():
        selected = errors.filter(regex=pattern)
        print(f"\n{len(selected)} records match {pattern}: max {selected.max():.3f}, {selected.idxmax()}")
        failures |= selected[selected > tolerance].to_dict()
        errors = errors.drop(selected.index)
    assert not failures
    assert errors.empty
