"""Device selection, the dtypes that each device accelerates, and host-to-device copies."""

import numpy as np
import torch
from torch import Tensor, nn


def get_default_device() -> torch.device:
    """Return the current GPU if CUDA is available, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def get_module_device(model: nn.Module) -> torch.device:
    """Return the device of the first parameter of `model`."""
    return next(model.parameters()).device


def has_bfloat16(device: torch.device) -> bool:
    """Return whether `device` multiplies matrices faster in bfloat16 than in float32."""
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return torch.cuda.is_bf16_supported(False)  # Emulation does not count.


def has_float16(device: torch.device) -> bool:
    """Return whether `device` is a GPU with float16 tensor cores."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (7, 0)


def has_int8(device: torch.device) -> bool:
    """Return whether `device` multiplies int8 matrices of any shape several times as fast as float32."""
    return device.type == "cpu" and torch.cpu._is_vnni_supported()


def copy_to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`. A copy to a GPU does not wait for queued kernels."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
