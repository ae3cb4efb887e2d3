"""The organization of the workflow's files."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, write_file

pytestmark = pytest.mark.integration

WORKFLOW = ROOT / "workflow"
EVALUATION_RULES = """
register_scores("rnng", ["rnng/lstm.custom"])


rule score_custom:
    input:
        model=get_model_directory("lstm"),
    output:
        output_path=get_score_path("rnng/lstm.custom"),
    params:
        **build_job_params("evaluation.custom:score_model"),
    log:
        get_log_path("score/lstm.custom"),
    resources:
        **get_resources("scoring"),
    shell:
        JOB
"""


def list_includes(path):
    return re.findall(r'^ *include: "(.+)"', path.read_text(encoding="utf-8"), re.MULTILINE)


def test_only_the_snakefile_has_includes_and_it_lists_every_file():
    paths = sorted(WORKFLOW.glob("*/*.smk"))
    assert sorted(WORKFLOW / name for name in list_includes(WORKFLOW / "Snakefile")) == paths
    assert [path for path in paths if list_includes(path)] == []


def test_a_new_rule_file_adds_its_scores_to_its_target_and_the_report(tmp_path):
    snakefile = shutil.copytree(WORKFLOW, tmp_path / "workflow") / "Snakefile"
    write_file(tmp_path / "workflow/rules/custom.smk", EVALUATION_RULES)
    include = 'include: "rules/rnng.smk"\n'
    write_file(snakefile, snakefile.read_text().replace(include, f'{include}include: "rules/custom.smk"\n'))
    write_file(tmp_path / "trees.mrg", "(S (N a))\n")
    config_path = write_file(tmp_path / "custom.yaml", "treebank: trees.mrg\nrnng:")
    command = [sys.executable, "-m", "snakemake", "rnng", "tables", "--dry-run", "--configfile", config_path]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    for target in ("rnng", "tables"):
        assert re.search(
            rf"rule {target}:\n +input: .*lstm\.custom\.parquet", process.stdout + process.stderr
        )
