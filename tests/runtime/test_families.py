"""Every model family resumes exactly after SIGKILL and SIGTERM, and trains on two processes."""

import os
import signal
from itertools import count

import pytest
import torch

from tests.families import FAMILIES, expect_sigterm_at, train_family
from tests.processes import run_in_processes, run_on_ranks


@pytest.fixture(params=FAMILIES)
def run_training(request, demo, tmp_path):
    """A function that trains for six steps, and returns the weights after each step."""

    def collect_weights(name, **overrides):
        updates = train_family(request.param, demo, tmp_path / name, **overrides)
        return {step: update.weights for step, update in updates.items()}

    return collect_weights


def read_output_files(output_path):
    paths = [output_path, *output_path.glob("*")]
    files = sorted(path for path in paths if path.is_file() and path.name != "history.json")
    assert files
    return [path.read_bytes() for path in files]


def test_training_is_bit_identical_after_sigkill_during_a_save_and_sigterm(run_training, tmp_path):
    def train_until_sigkill():
        write_counter, save = count(1), torch.save

        def save_partially(state, file):
            save(state, file)
            if next(write_counter) == 2:
                file.truncate(file.tell() // 2)
                os.kill(os.getpid(), signal.SIGKILL)

        torch.save = save_partially
        run_training("interrupted")

    expected = run_training("uninterrupted")
    assert run_in_processes(train_until_sigkill) == [-signal.SIGKILL]
    with expect_sigterm_at(3):
        run_training("interrupted")
    assert not list(tmp_path.rglob(".draft-*"))
    resumed = run_training("interrupted")
    assert list(resumed) == [4, 5, 6]
    assert torch.equal(resumed[6], expected[6])
    assert read_output_files(tmp_path / "interrupted/output") == read_output_files(
        tmp_path / "uninterrupted/output"
    )


def test_data_parallelism_equals_gradient_accumulation(run_training, tmp_path):
    rank_0_weights, rank_1_weights = run_on_ranks(
        lambda rank: run_training("parallel", devices=2, steps=3)[3], tmp_path
    )
    assert torch.equal(rank_0_weights, rank_1_weights)
    # Adam amplifies the rounding error of near-zero gradients, so a few weights differ.
    assert (rank_0_weights - run_training("accumulated", accumulate=2, steps=3)[3]).abs().mean() < 1e-6
    assert (rank_0_weights - run_training("half-batch", steps=3)[3]).abs().mean() > 1e-5
    assert len(read_output_files(tmp_path / "parallel/output")) == len(
        read_output_files(tmp_path / "accumulated/output")
    )
