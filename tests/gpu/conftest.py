import os

import pytest
import torch

ON_GPU = os.environ.get("GLOTFLOW_TEST_DEVICE") == "cuda"
if not ON_GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import, and then runs kernels in NumPy.


@pytest.fixture(scope="session")
def device():
    """The device under test: a GPU, or the CPU with --cpu."""
    assert torch.cuda.is_available() == ON_GPU
    return torch.device("cuda" if ON_GPU else "cpu")


@pytest.fixture
def run_on_cpu():
    """A wrapper that computes a reference result: it calls a function in float32 with the GPU hidden."""

    def call_on_cpu(function, *arguments, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch.cuda, "is_available", lambda: False)
            patch.setattr("glotflow.nn.devices.has_float16", lambda device: False)
            return function(*arguments, **options)

    return call_on_cpu


@pytest.fixture
def reduced_precision(monkeypatch):
    """Enable float16 on the CPU too, so that the CPU mode exercises the tolerances."""
    monkeypatch.setattr("glotflow.nn.devices.has_float16", lambda device: True)
