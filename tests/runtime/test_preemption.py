"""Workflow runs that are interrupted by signals."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from tests.helpers import run_cli_subprocess


def get_model_path(config):
    return f"results/{config.stem}/models/rnng"


def interrupt_run(config, stop):
    """Start a run of `config`, call `stop` with its process after the next validation, and return its log."""
    log = config.parent / f"results/{config.stem}/logs/train/rnng.log"
    log.unlink(missing_ok=True)
    command = [sys.executable, "-m", "glotflow", "run", get_model_path(config), "--configfile", config]
    with subprocess.Popen(
        command, cwd=config.parent, stderr=subprocess.DEVNULL, start_new_session=True
    ) as run:
        while not (log.exists() and "valid" in log.read_text()):
            assert run.poll() is None
            time.sleep(0.01)
        stop(run)
    assert run.returncode
    return log


def finish_run(config):
    run = run_cli_subprocess("run", get_model_path(config), "--configfile", config, cwd=config.parent)
    assert run.returncode == 0, run.stderr
    return (config.parent / get_model_path(config) / "model.safetensors").read_bytes()


@pytest.mark.full
def test_the_same_command_resumes_after_any_signal(write_rnng_config):
    config = write_rnng_config("interrupted")

    def start_second_run_and_kill(run):
        os.killpg(run.pid, signal.SIGSTOP)
        assert (
            "another run is writing"
            in run_cli_subprocess("run", "--configfile", config, cwd=config.parent).stderr
        )
        os.killpg(run.pid, signal.SIGKILL)

    interrupt_run(config, start_second_run_and_kill)
    assert "stopped and saved" in interrupt_run(config, subprocess.Popen.terminate).read_text()
    log = interrupt_run(config, subprocess.Popen.kill)  # The watchdog stops the orphaned job.
    weights = finish_run(config)
    assert int(re.search(r"resuming after step (\d+)", log.read_text())[1]) >= 40
    assert weights == finish_run(write_rnng_config("uninterrupted"))
    assert not list(config.parent.rglob("state.pt"))


@pytest.mark.full
def test_processes_under_torchrun_save_on_sigterm_and_resume(write_rnng_config):
    config = write_rnng_config("interrupted", "devices: 2")
    log = interrupt_run(config, subprocess.Popen.terminate)
    assert "stopped and saved" in log.read_text()
    assert finish_run(config) == finish_run(write_rnng_config("uninterrupted", "devices: 2"))
    assert "resuming after step" in log.read_text()
