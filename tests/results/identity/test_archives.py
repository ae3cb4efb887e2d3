"""A finished model is never lost."""

import signal
from pathlib import Path

import pytest

from glotflow.errors import GlotflowError
from glotflow.results.identity.publishing import prepare_outputs
from glotflow.results.identity.store import ResultStore
from glotflow.runtime.run_lock import lock_results
from tests.helpers import invoke_cli, run_cli_subprocess, write_file
from tests.project import MODEL, Project, list_started_rules


def test_raising_steps_continues_and_archives_the_model_only_when_the_new_one_is_complete(project, tmp_path):
    original_weights = project.read_weights()
    project.write_config(steps=205)
    stderr = project.interrupt_training(signal.SIGINT)
    assert "stopped and saved at step" in stderr
    assert "Traceback" not in stderr
    assert "resuming after step 20\n" in project.read_log()
    assert project.read_weights() == original_weights
    assert not (project.results / "archive").exists()

    stderr = project.run(target=MODEL)
    [archived] = project.results.glob(f"archive/*/{MODEL}")
    assert f"archived at {archived.relative_to(project.directory)}" in stderr
    assert (archived / "model.safetensors").read_bytes() == original_weights
    uninterrupted = Project.create(tmp_path / "uninterrupted", steps=205)
    uninterrupted.run(target=MODEL)
    assert project.read_weights() == uninterrupted.read_weights() != original_weights

    project.write_config()
    assert not list_started_rules(project.run())
    assert project.read_weights() == original_weights
    assert len(list(project.results.glob("archive/*"))) == 2


@pytest.mark.full
def test_ctrl_c_under_torchrun_saves_without_a_traceback(project):
    project.write_config(steps=2000, devices=2)
    stderr = project.interrupt_training(signal.SIGINT)
    assert "stopped and saved at step" in stderr
    assert "Traceback" not in stderr


def test_a_failed_job_leaves_the_model(project):
    weights = project.read_weights()
    project.write_config(learning_rate=1e30)
    assert (
        "lower learning_rate" in run_cli_subprocess(*project.build_arguments(), cwd=project.directory).stderr
    )
    assert project.read_weights() == weights


def test_a_complete_model_whose_job_was_killed_is_archived(tmp_path):
    store, path = ResultStore(tmp_path), tmp_path / MODEL
    (staged := prepare_outputs(store, [path])[path]).mkdir(parents=True)
    write_file(staged / "model.safetensors", "weights")
    assert not prepare_outputs(store, [path])[path].exists()
    assert [path.read_text() for path in tmp_path.glob(f"archive/*/{MODEL}/*")] == ["weights"]


def test_clean_lists_and_then_removes_archives_and_old_checkpoints(project, monkeypatch):
    def run_clean(*options):
        rows = [line.split("\t") for line in invoke_cli("clean", *options).splitlines()[1:]]
        return {kind: Path(path) for kind, _, path in rows}

    project.write_config(steps=30)
    project.run(target=MODEL)
    weights = project.read_weights()
    monkeypatch.chdir(project.directory)
    listed = run_clean()
    assert list(listed) == ["archive", "old checkpoint"]
    with lock_results(project.results), pytest.raises(GlotflowError, match="another run is writing"):
        run_clean("--delete")
    assert all(path.exists() for path in listed.values())
    assert run_clean("--delete") == listed
    assert not any(path.exists() for path in listed.values())
    assert not run_clean()
    assert list(run_clean("results/tiny", "--all", "--delete")) == ["latest checkpoint"]
    assert not list(project.results.rglob("*.pt"))
    assert project.read_weights() == weights


def test_clean_rejects_a_directory_that_holds_no_results(tmp_path):
    (tmp_path / "archive/photos").mkdir(parents=True)
    with pytest.raises(GlotflowError, match="not a results directory"):
        invoke_cli("clean", tmp_path, "--delete")
    assert (tmp_path / "archive/photos").exists()
