import os
import threading
from contextlib import ExitStack

import pytest
import torch

from glotflow.errors import GlotflowError
from glotflow.runtime import gpus
from tests.helpers import write_file


@pytest.fixture(autouse=True)
def two_gpus(tmp_path, monkeypatch):
    listing = "".join(f"echo 'GPU {n}: NVIDIA H100 (UUID: GPU-{name})'\n" for n, name in enumerate("ab"))
    write_file(tmp_path / "nvidia-smi", f"#!/bin/sh\n{listing}").chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def start_job(gpu_count, visible=None, jobs_per_gpu=1):
    """Claim GPUs from the environment of a new process."""
    os.environ.pop(gpus.VISIBLE, None)
    os.environ |= {} if visible is None else {gpus.VISIBLE: visible}
    return gpus.claim_gpus(gpu_count, jobs_per_gpu)


def test_jobs_get_different_gpus_and_a_third_waits():
    third_job_gpus = []

    def run_third_job():
        with start_job(1):
            third_job_gpus.append(os.environ[gpus.VISIBLE])

    with start_job(1, "0"):  # The same GPU, by its index.
        with start_job(1):
            assert os.environ[gpus.VISIBLE] == "GPU-b"
            (waiting := threading.Thread(target=run_third_job)).start()
            waiting.join(0.5)
            assert not third_job_gpus
        waiting.join()
    assert third_job_gpus == ["GPU-b"]


def test_a_job_sees_only_the_gpus_that_it_requested_and_was_allocated():
    with start_job(0):
        assert os.environ[gpus.VISIBLE] == ""
    with start_job(2):
        assert os.environ[gpus.VISIBLE] == "GPU-a,GPU-b"
    with pytest.raises(GlotflowError, match="only 1 GPUs"), start_job(2, "1"):
        pass
    os.environ["SLURM_JOB_ID"] = "7"
    with start_job(1):
        assert os.environ[gpus.VISIBLE] == ""


def test_a_gpu_that_cannot_be_listed_stays_visible(tmp_path):
    (tmp_path / "nvidia-smi").unlink()
    with start_job(1, "0"):
        assert os.environ[gpus.VISIBLE] == "0"


@pytest.fixture
def no_waiting(monkeypatch):
    def raise_timeout(seconds):
        raise TimeoutError

    monkeypatch.setattr(gpus.time, "sleep", raise_timeout)


def test_jobs_spread_over_the_gpus_and_then_share_them_up_to_the_limit(no_waiting):
    assigned = []
    with ExitStack() as jobs:
        for _ in range(4):
            jobs.enter_context(start_job(1, jobs_per_gpu=2))
            assigned.append(os.environ[gpus.VISIBLE])
        with pytest.raises(TimeoutError):
            jobs.enter_context(start_job(1, jobs_per_gpu=2))
    assert assigned == ["GPU-a", "GPU-b", "GPU-a", "GPU-b"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("exclusive_job", [(1, "0", 1), (2, None, 4)])
def test_an_exclusive_or_multi_gpu_job_never_shares(no_waiting, exclusive_job, order):
    first, second = [exclusive_job, (1, "0", 4)][::order]
    with start_job(*first), pytest.raises(TimeoutError), start_job(*second):
        pass


@pytest.fixture
def old_driver(monkeypatch):
    def raise_driver_error(*args, **kwargs):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch, "ones", raise_driver_error)


def test_a_job_with_an_unusable_gpu_stops_with_the_cause(old_driver):
    with start_job(0):
        gpus.check_cuda()
    with start_job(1), pytest.raises(GlotflowError, match=r"given a GPU.*driver on your system is too old"):
        gpus.check_cuda()


def test_a_gpu_is_noticed_where_nvidia_smi_fails(old_driver, tmp_path, monkeypatch):
    write_file(tmp_path / "nvidia-smi", "#!/bin/sh\nexit 18")
    monkeypatch.setattr(gpus, "DEVICE_DIRECTORY", tmp_path)
    with start_job(1):
        gpus.check_cuda()
        write_file(tmp_path / "nvidia0", "")
        with pytest.raises(GlotflowError, match="given a GPU"):
            gpus.check_cuda()
