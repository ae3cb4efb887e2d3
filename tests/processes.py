"""Running test functions in forked processes."""

import multiprocessing
import os
from functools import partial

import torch

from glotflow.runtime.launch import find_free_port
from glotflow.training import distributed

TIMEOUT_SECONDS = 120


def run_in_processes(*tasks):
    """Run `tasks` concurrently in forked processes, and return their exit codes."""
    processes = [multiprocessing.get_context("fork").Process(target=task) for task in tasks]
    for process in processes:
        process.start()
    for process in processes:
        process.join(TIMEOUT_SECONDS)
        process.kill()
    return [process.exitcode for process in processes]


def run_on_ranks(function, directory):
    """Return `function(rank)` of both ranks of a process group, passed through files in `directory`."""
    rendezvous = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_port()), "WORLD_SIZE": "2"}

    def run_rank(rank):
        os.environ |= rendezvous | {"RANK": str(rank), "GLOO_SOCKET_IFNAME": "lo"}
        with distributed.init_process_group():
            torch.save(function(rank), directory / f"{rank}.pt")

    assert run_in_processes(partial(run_rank, 0), partial(run_rank, 1)) == [0, 0]
    return [torch.load(directory / f"{rank}.pt") for rank in range(2)]
