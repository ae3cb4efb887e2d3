import json
import os
import signal
import subprocess
import sys

from glotflow.results.identity.checkpoint_files import trim_finished_checkpoints
from glotflow.results.provenance import JobArguments, current_job
from glotflow.runtime.run_lock import RUN_VARIABLE
from glotflow.training.checkpoint import Checkpoint
from tests.helpers import write_file


def test_a_checkpoint_stays_until_its_job_has_published_its_outputs(tmp_path):
    token = current_job.set(JobArguments({}, {}, {}))
    with Checkpoint(tmp_path) as checkpoint:
        checkpoint.save_state({})
    current_job.reset(token)
    assert (checkpoint.directory / "state.pt").exists()
    trim_finished_checkpoints(tmp_path)
    assert not (checkpoint.directory / "state.pt").exists()


def test_a_job_on_another_node_stops_once_a_new_run_owns_the_results(tmp_path):
    token = json.dumps(["elsewhere", 1, str(tmp_path / "owner")])
    job = [
        sys.executable,
        "-c",
        "import time, glotflow.runtime.run_lock as run; run.start_parent_watchdog(); time.sleep(0.5)",
    ]
    for owner, status in ((token, 0), ("another", -signal.SIGTERM)):
        write_file(tmp_path / "owner", owner)
        assert subprocess.run(job, env=os.environ | {RUN_VARIABLE: token}).returncode == status
