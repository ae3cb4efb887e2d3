"""Mixed precision: which dtype each device computes in, and recovery from float16 overflow."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from glotflow.nn import devices


def get_training_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 on a GPU that has it natively, and otherwise the inference dtype of `device`."""
    has_native_bfloat16 = device.type == "cuda" and devices.has_bfloat16(device)
    return torch.bfloat16 if has_native_bfloat16 else get_inference_dtype(device)


def get_inference_dtype(device: torch.device) -> torch.dtype:
    """Return float16 where `device` has tensor cores: it is as fast as bfloat16, with three more bits."""
    return torch.float16 if devices.has_float16(device) else torch.float32


def enable_mixed_precision(device: torch.device, dtype: torch.dtype | None = None) -> torch.autocast:
    """Return the autocast context for `dtype`, which defaults to the training dtype of `device`."""
    dtype = dtype or get_training_dtype(device)
    enabled = dtype != torch.float32
    return torch.autocast(device.type, dtype if enabled else None, enabled)


def retry_on_overflow[T](
    compute: Callable[[torch.dtype], T], dtype: torch.dtype, is_finite: Callable[[T], Any]
) -> T:
    """Return `compute(dtype)`, or `compute(float32)` if a float16 result fails `is_finite`."""
    result = compute(dtype)
    return result if dtype != torch.float16 or is_finite(result) else compute(torch.float32)


def run_inference[T](compute: Callable[[], T], device: torch.device, is_finite: Callable[[T], Any]) -> T:
    """Return `compute()` in the inference dtype of `device`, or in float32 if it overflows there."""
    return retry_on_overflow(
        lambda dtype: enable_mixed_precision(device, dtype)(compute)(), get_inference_dtype(device), is_finite
    )


def get_compute_dtype(tensor: Tensor) -> torch.dtype:
    """Return the dtype in which autocast would multiply `tensor`. Custom autograd functions cast to it."""
    device_type = tensor.device.type
    return torch.get_autocast_dtype(device_type) if torch.is_autocast_enabled(device_type) else tensor.dtype


def apply_in_compute_dtype(function: type[torch.autograd.Function], inputs: Tensor, *args: Any) -> Tensor:
    """Return `function.apply(inputs, *args)`, with autocast off and tensors cast to the compute dtype."""
    dtype = get_compute_dtype(inputs)
    arguments = [value.to(dtype) if isinstance(value, Tensor) else value for value in (inputs, *args)]
    with torch.autocast(inputs.device.type, enabled=False):
        return function.apply(*arguments)
