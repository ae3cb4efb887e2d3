"""Prefetching, which overlaps host-side preparation with GPU computation."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise

import torch


def prefetch_items[Item, Result](
    prepare: Callable[[Item], Result], items: Iterable[Item], device: torch.device
) -> Iterator[Result]:
    """Yield `prepare(item)` for each of `items`, in order.

    If `device` is a GPU, a thread prepares the next item while the current one is in use. On a CPU that
    thread would only compete with the model for cores.
    """
    return map(prepare, items) if device.type == "cpu" else _map_in_background(prepare, items)


def _map_in_background[Item, Result](
    prepare: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    # The current CUDA device is thread-local, and -1 selects none.
    device_index = torch.cuda.current_device() if torch.cuda.is_initialized() else -1
    with ThreadPoolExecutor(1, initializer=torch.cuda.set_device, initargs=(device_index,)) as pool:
        futures = (pool.submit(prepare, item) for item in items)
        # `pairwise` submits the next item before the current result is yielded.
        for future, _ in pairwise(chain(futures, [None])):
            assert future
            yield future.result()
