import pytest
import torch
from torch import nn

from glotflow.nn import devices
from glotflow.nn.loss import Loss
from glotflow.nn.precision import get_inference_dtype, get_training_dtype, run_inference
from glotflow.training.gradients import GradientAccumulator

CPU = torch.device("cpu")


@pytest.fixture
def float16_device(monkeypatch):
    monkeypatch.setattr(devices, "has_float16", lambda device: True)


@pytest.mark.parametrize(
    ("capability", "training_dtype", "inference_dtype"),
    [
        ((6, 1), torch.float32, torch.float32),
        ((7, 5), torch.float16, torch.float16),
        ((8, 0), torch.bfloat16, torch.float16),
    ],
)
def test_each_gpu_generation_gets_a_native_dtype(monkeypatch, capability, training_dtype, inference_dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda emulated=True: emulated or capability >= (8, 0)
    )
    gpu = torch.device("cuda")
    assert (get_training_dtype(gpu), get_inference_dtype(gpu)) == (training_dtype, inference_dtype)
    assert get_training_dtype(CPU) == get_inference_dtype(CPU) == torch.float32


@pytest.mark.parametrize(
    ("input_scale", "loss_scale", "expected_dtypes"),
    [
        (1, 1, [torch.float16]),
        (1e6, 1, [torch.float16, torch.float32]),  # The forward pass overflows.
        (1, 1e6, [torch.float16, torch.float32]),  # Only the backward pass overflows.
    ],
)
def test_a_float16_update_that_overflows_is_recomputed(
    float16_device, input_scale, loss_scale, expected_dtypes
):
    model, dtypes = nn.Linear(2, 1), []

    def compute_loss():
        outputs = model(torch.full((3, 2), float(input_scale)))
        dtypes.append(outputs.dtype)
        return Loss(outputs.float().sum() * loss_scale, 3)

    assert GradientAccumulator(model, 0).accumulate_gradients([(0, compute_loss)]).total.isfinite()
    assert dtypes == expected_dtypes
    assert model.weight.grad.tolist() == [[3 * input_scale * loss_scale] * 2]


@pytest.mark.parametrize(("value", "expected_dtype"), [(2.0, torch.float16), (512.0, torch.float32)])
def test_float16_inference_that_overflows_is_recomputed(float16_device, value, expected_dtype):
    matrix = torch.tensor([[value]])
    result = run_inference(lambda: matrix @ matrix, CPU, torch.isfinite)
    assert (result.item(), result.dtype) == (value**2, expected_dtype)
