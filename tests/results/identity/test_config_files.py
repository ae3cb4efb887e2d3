"""Which config files a results directory belongs to."""

import shutil
import subprocess
import sys

import pytest

from glotflow.errors import GlotflowError
from glotflow.results.identity.ownership import check_owner, record_owner
from glotflow.settings.load import get_preset_path
from tests.helpers import ROOT, run_cli_subprocess, write_file
from tests.project import SCORES, UP_TO_DATE


def test_a_second_config_with_the_same_stem_is_rejected_unless_the_first_was_moved(project):
    (project.directory / "other").mkdir()
    for name in ("tiny.yaml", "trees.mrg"):
        shutil.copy(project.directory / name, project.directory / "other")
    arguments = ["run", f"results/tiny/{SCORES}", "--configfile", "other/tiny.yaml"]
    rejected = run_cli_subprocess(*arguments, cwd=project.directory)
    assert rejected.returncode
    assert "other/tiny.yaml has the same stem" in rejected.stderr
    project.config.unlink()
    assert UP_TO_DATE in run_cli_subprocess(*arguments, cwd=project.directory).stderr


def test_a_file_named_like_a_preset_shares_its_results_only_as_an_overlay(tmp_path, caplog):
    results, user_config = tmp_path / "results/demo", write_file(tmp_path / "demo.yaml", "")
    record_owner(results, [get_preset_path("demo")])
    with pytest.raises(GlotflowError, match="has the same stem"):
        check_owner(results, [user_config])
    check_owner(results, [get_preset_path("demo"), user_config])
    assert f"so they share {results}" in caplog.text


def test_plain_snakemake_rejects_a_repeated_configfile(project):
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "workflow/Snakefile", "--dry-run"]
    command += ["--configfile", project.config] * 2
    run = subprocess.run(command, cwd=project.directory, capture_output=True, text=True)
    assert run.returncode
    assert "write --configfile FIRST SECOND" in run.stdout + run.stderr


def test_a_repeated_preset_is_rejected(tmp_path):
    run = run_cli_subprocess("run", "--preset", "small", "--preset", "demo", cwd=tmp_path)
    assert run.stderr == "error: --preset takes one name, got small and demo\n"
