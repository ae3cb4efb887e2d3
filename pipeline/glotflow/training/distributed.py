"""Data parallelism: each process runs the job on its shard of the batches, and only rank 0 writes outputs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from itertools import islice

import torch
from torch import distributed as dist

from glotflow.io.atomic import discard_outputs


@contextmanager
def init_process_group() -> Iterator[None]:
    """Join the process group that torchrun started, and discard outputs in all but the main process."""
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    # Counts and flags go through gloo, so that reading them does not synchronize with a GPU.
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    dist.init_process_group(backend, timeout=timedelta(hours=2))
    with nullcontext() if is_main_process() else discard_outputs():
        yield
    dist.destroy_process_group()


def is_main_process() -> bool:
    """Return whether this process has rank 0 or belongs to no process group."""
    return not dist.is_initialized() or dist.get_rank() == 0


def get_process_count() -> int:
    """Return the world size, which is 1 without a process group."""
    return dist.get_world_size() if dist.is_initialized() else 1


def get_shard[T](items: Iterable[T]) -> Iterator[T]:
    """Return this process's shard of `items`, which must be the same in every process."""
    rank = dist.get_rank() if dist.is_initialized() else 0
    return islice(items, rank, None, get_process_count())


def broadcast_object[T](value: T) -> T:
    """Return the main process's `value` in every process."""
    objects = [value]
    if dist.is_initialized():
        dist.broadcast_object_list(objects, device=torch.device("cpu"))
    return objects[0]


def wait_at_barrier() -> None:
    """Block until every process has called this function."""
    if dist.is_initialized():
        dist.all_reduce(torch.zeros(1))


def all_reduce_sum(*values: float) -> list[float]:
    """Return the sum of each of `values` over the processes."""
    if not dist.is_initialized():
        return list(values)
    sums = torch.tensor(values, dtype=torch.float64)
    dist.all_reduce(sums)
    return sums.tolist()
