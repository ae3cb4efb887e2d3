"""The `training.compile` setting: `torch.compile` on the repeated blocks of a Transformer."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import nn

log = logging.getLogger(__name__)

# The blocks of XLM, benepar and transformers (a base class). Matching by name avoids importing the libraries.
BLOCK_CLASS_NAMES = {"Block", "PartitionedTransformerEncoderLayer", "GradientCheckpointingLayer"}


@contextmanager
def compile_blocks(model: nn.Module) -> Iterator[None]:
    """Compile the Transformer blocks of `model` for the duration of the context.

    Identical blocks share one graph, so the compile time does not grow with depth.
    """
    blocks = [
        module
        for module in model.modules()
        if any(base.__name__ in BLOCK_CLASS_NAMES for base in type(module).__mro__)
    ]
    if not blocks:
        log.warning("training.compile has no effect: %s has no Transformer blocks", type(model).__name__)
    for block in blocks:
        block.forward = _compile_for_training(block.forward)  # type: ignore[method-assign]
    try:
        yield
    finally:
        for block in blocks:
            del block.forward


def _compile_for_training(forward: Callable[..., Any]) -> Callable[..., Any]:
    """Return `forward`, compiled for calls that record gradients.

    Validation and decoding stay eager, because their shapes and caches would cause recompilation.
    """
    compiled = torch.compile(forward)
    return lambda *args, **kwargs: (compiled if torch.is_grad_enabled() else forward)(*args, **kwargs)
