"""Training of every model family on the device: agreement with the CPU, resuming and process groups."""

import pytest
import torch
from torch.nn import functional

from glotflow.nn.dropout import Dropout
from glotflow.runtime.launch import find_free_port
from glotflow.training import distributed, trainer
from glotflow.training.prefetch import prefetch_items
from tests.families import FAMILIES, expect_sigterm_at, train_family


def compute_relative_error(actual, expected):
    return ((actual - expected).norm() / expected.norm()).item()


def compute_weight_change(updates, first_step=1):
    return updates[6].weights - updates[first_step].weights


@pytest.fixture
def no_dropout(monkeypatch):
    """Disable dropout, because the two devices sample different masks."""
    for name in ("dropout", "dropout1d"):
        monkeypatch.setattr(functional, name, lambda values, *args, **kwargs: 1 * values)
    monkeypatch.setattr(Dropout, "forward", lambda module, values: values)


@pytest.mark.parametrize("family", FAMILIES)
def test_gradients_and_updates_match_the_cpu(
    family, demo, device, tmp_path, monkeypatch, run_on_cpu, no_dropout, reduced_precision
):
    expected = run_on_cpu(train_family, family, demo, tmp_path / "cpu")
    # The second run simulates a GPU without bfloat16.
    for name in ("default", "float16") if device.type == "cuda" else ("float16",):
        if name == "float16":
            monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: False)
            monkeypatch.setattr("glotflow.nn.fused_tree_lstm.supports_fusion", lambda *_: False)
        actual = train_family(family, demo, tmp_path / name)
        errors = (
            compute_relative_error(actual[1].gradient, expected[1].gradient),
            compute_relative_error(compute_weight_change(actual), compute_weight_change(expected)),
        )
        print(f"{family}, {name}: gradient error {errors[0]:.4f}, update error {errors[1]:.4f}")
        assert 0 < errors[0] < 0.05
        assert errors[1] < 0.5  # Adam scales even a gradient of pure rounding error to a full-sized update.


@pytest.mark.parametrize("family", FAMILIES)
def test_training_resumes_on_the_device(family, demo, device, tmp_path, monkeypatch):
    expected = train_family(family, demo, tmp_path / "uninterrupted")
    # The CPU mode prefetches in a thread too.
    monkeypatch.setattr(
        trainer,
        "prefetch_items",
        lambda prepare, steps, _: prefetch_items(prepare, steps, torch.device("cuda")),
    )
    for step in (1, 2):
        with expect_sigterm_at(step):
            train_family(family, demo, tmp_path / "interrupted")
    actual = train_family(family, demo, tmp_path / "interrupted")
    assert list(actual) == [3, 4, 5, 6]
    # Atomic additions make a GPU's rounding vary between runs.
    error = compute_relative_error(compute_weight_change(actual, 3), compute_weight_change(expected, 3))
    print(f"{family}: resumed update error {error:.4f}")
    assert error <= (0.1 if device.type == "cuda" else 0)


@pytest.mark.parametrize("family", ["rnng", "xlm", "lstm"])
def test_updates_are_unchanged_in_a_process_group(family, demo, device, tmp_path, monkeypatch):
    """NCCL requires one GPU per process, so the world size is 1."""
    expected = train_family(family, demo, tmp_path / "single-process", accumulate=2)
    rendezvous = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_port()), "WORLD_SIZE": "1"}
    interfaces = dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), "lo")
    for name, value in (rendezvous | interfaces | {"RANK": "0", "LOCAL_RANK": "0"}).items():
        monkeypatch.setenv(name, value)
    with distributed.init_process_group():
        actual = train_family(family, demo, tmp_path / "group", accumulate=2)
    assert compute_relative_error(compute_weight_change(actual), compute_weight_change(expected)) < 0.1
