"""A tiny project directory, in which tests run the workflow as a user would."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pandas as pd
import yaml

from glotflow.demo.grammar import SentenceGenerator
from tests.helpers import run_cli_subprocess, write_file

UP_TO_DATE = "Nothing to be done"
MODEL, SCORES = "models/lstm", "scores/rnng/lstm.treebank.exact.parquet"
TRAINING = {"steps": 20, "batch_sentences": 4, "validate_every": 10, "checkpoint_every": 10, "patience": None}


def generate_trees(start=0):
    return "\n".join(
        SentenceGenerator("en").generate_sentence(seed).format_brackets() for seed in range(start, start + 40)
    )


def list_started_rules(stderr):
    """Return the rule of each job that a run started or a dry run listed, except targets."""
    pattern = r"^\[\d+/\d+\] started (\w+):|^(?:local)?rule (\w+):\n(?: +(?:input|output): .*\n)* +log: "
    return [started or listed for started, listed in re.findall(pattern, stderr, re.MULTILINE)]


class Project:
    """A treebank and `STEM.yaml`, whose default target is the perplexity of an LSTM."""

    def __init__(self, directory, stem="tiny"):
        self.directory, self.stem = directory, stem

    @classmethod
    def create(cls, directory, **training):
        directory.mkdir(exist_ok=True)
        write_file(directory / "trees.mrg", generate_trees())
        (project := cls(directory)).write_config(**training)
        return project

    @property
    def config(self):
        return self.directory / f"{self.stem}.yaml"

    @property
    def results(self):
        return self.directory / "results" / self.stem

    def copy_to(self, directory):
        """Copy as `cp -r` does, with new modification times."""
        shutil.copytree(self.directory, directory, copy_function=shutil.copyfile)
        return Project(directory, self.stem)

    def write_config(self, **training):
        rnng = {"vocabulary": {"unit": "word"}, "model": {"size": 8}, "training": TRAINING | training}
        write_file(
            self.config,
            yaml.safe_dump(
                {"threads": 1, "resources": {"gpus": False}, "treebank": "trees.mrg", "rnng": rnng}
            ),
        )

    def build_arguments(self, *options, target=SCORES):
        target_path = f"results/{self.stem}/{target}" if "/" in target else target
        return ["run", target_path, "--configfile", self.config.name, *options]

    def run(self, *options, target=SCORES):
        """Run the workflow to success, and return what it printed."""
        process = run_cli_subprocess(*self.build_arguments(*options, target=target), cwd=self.directory)
        assert process.returncode == 0, process.stderr
        return process.stdout + process.stderr

    @contextmanager
    def start(self, target=SCORES):
        """Yield a run in its own process group. Its standard error goes to `stderr.txt`."""
        command = [sys.executable, "-m", "glotflow", *self.build_arguments(target=target)]
        with (
            (self.directory / "stderr.txt").open("w") as stderr,
            subprocess.Popen(command, cwd=self.directory, stderr=stderr, start_new_session=True) as process,
        ):
            yield process

    def interrupt_training(self, signal_number):
        """Signal a run's process group after its next validation, and return its standard error."""
        (log := self.results / "logs/train/lstm.log").unlink(missing_ok=True)
        with self.start() as process:
            while not (log.exists() and "valid" in log.read_text()):
                assert process.poll() is None, (self.directory / "stderr.txt").read_text()
                time.sleep(0.005)
            os.killpg(process.pid, signal_number)
        assert process.returncode
        return (self.directory / "stderr.txt").read_text()

    def read_log(self):
        return (self.results / "logs/train/lstm.log").read_text()

    def read_weights(self):
        return (self.results / MODEL / "model.safetensors").read_bytes()

    def read_scores(self):
        return pd.read_parquet(self.results / SCORES, columns=["metric", "value", "n", "step"])
