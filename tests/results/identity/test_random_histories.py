"""Whatever is done to a project, its scores end as a fresh run's, and no finished model is lost."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress

import pandas as pd
import pytest

from tests.helpers import write_file
from tests.project import MODEL, Project, generate_trees

ROUND_COUNT = 4


class History:
    """Applies random operations to a project, and remembers the weights of every finished model."""

    def __init__(self, directory, seed):
        self.random, self.directory = random.Random(seed), directory
        self.training, self.finished_weights = {}, set()
        self.project = Project.create(directory / "project")

    def edit_setting(self):
        choices = {"steps": [15, 30, 60], "learning_rate": [0.001, 0.01], "checkpoint_every": [1, 7]}
        name = self.random.choice(["steps", *choices])
        self.training[name] = self.random.choice(choices[name])
        self.project.write_config(**self.training)

    def replace_input(self):
        replacement = write_file(
            self.directory / "replacement", generate_trees(self.random.choice([0, 50, 100]))
        )
        os.utime(replacement, (0, 0))
        self.random.choice([shutil.move, shutil.copy2])(replacement, self.project.directory / "trees.mrg")

    def move_project(self):
        self.project = Project(self.project.directory.rename(self.draw_path()), self.project.stem)

    def copy_project(self):
        self.project = self.project.copy_to(self.draw_path())

    def transfer_results(self):
        previous, self.project = self.project, Project(self.project.directory, self.draw_path().name)
        self.random.choice([shutil.move, shutil.copytree])(previous.results, self.project.results)
        self.project.write_config(**self.training)

    def kill_run(self):
        """Signal a run soon after it reaches a random stage. A run that never does so finishes."""
        (log := self.project.results / "logs/train/lstm.log").unlink(missing_ok=True)
        has_reached_stage = self.random.choice(
            [
                lambda: "started " in (self.project.directory / "stderr.txt").read_text(),
                lambda: log.exists() and "valid" in log.read_text(),
                (self.project.results / ".staging" / MODEL).exists,
            ]
        )
        delay = self.random.choice([0, 0.02, 0.3])
        signal_number = self.random.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        with self.project.start() as process:
            while process.poll() is None and not has_reached_stage():
                time.sleep(0.001)
            time.sleep(delay)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal_number)

    def complete_run(self):
        self.project.run()

    def draw_path(self):
        return self.directory / f"name{self.random.randrange(10**9)}"

    def apply(self, operation):
        print(operation.__name__, self.training)  # Shown if the test fails.
        operation()
        paths = self.project.results.glob(f"**/{MODEL}/model.safetensors")
        existing_weights = {path.read_bytes() for path in paths}
        assert self.finished_weights <= existing_weights
        self.finished_weights = existing_weights


@pytest.mark.full
@pytest.mark.parametrize("seed", [0, 1])
def test_edits_moves_copies_and_kills_change_no_score_and_lose_no_model(tmp_path, seed):
    history = History(tmp_path, seed)
    history.apply(history.complete_run)
    for _ in range(ROUND_COUNT):
        operations = [
            history.random.choice([history.edit_setting, history.edit_setting, history.replace_input]),
            history.random.choice([history.move_project, history.copy_project, history.transfer_results]),
            history.random.choice([history.kill_run, history.kill_run, history.complete_run]),
        ]
        for operation in history.random.sample(operations, len(operations)):
            history.apply(operation)
    history.apply(history.complete_run)
    fresh = Project.create(tmp_path / "fresh", **history.training)
    shutil.copyfile(history.project.directory / "trees.mrg", fresh.directory / "trees.mrg")
    fresh.run()
    pd.testing.assert_frame_equal(history.project.read_scores(), fresh.read_scores(), check_exact=True)
    assert history.project.read_weights() == fresh.read_weights()
