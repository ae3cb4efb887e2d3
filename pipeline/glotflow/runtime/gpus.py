"""Allocating GPUs to jobs. Snakemake only counts them."""

import fcntl
import logging
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, product
from pathlib import Path

from glotflow.errors import GlotflowError, get_first_line

log = logging.getLogger(__name__)

VISIBLE = "CUDA_VISIBLE_DEVICES"
DEVICE_DIRECTORY = Path("/dev")


def list_available_gpus() -> dict[str, str]:
    """Return the UUID of each GPU that this process may use, by its entry in CUDA_VISIBLE_DEVICES."""
    if not shutil.which("nvidia-smi"):
        return {}
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    uuids = dict(re.findall(r"^GPU (\d+):.*UUID: ([\w-]+)", listing, re.MULTILINE))
    names = os.environ[VISIBLE].split(",") if VISIBLE in os.environ else list(uuids.values())
    return {name: uuids.get(name, name) for name in names if name not in ("", "-1")} if uuids else {}


@contextmanager
def claim_gpus(gpu_count: int, jobs_per_gpu: int = 1) -> Iterator[None]:
    """Wait for a slot on each of `gpu_count` GPUs, and hide all others. A multi-GPU job shares none."""
    if not gpu_count or ("SLURM_JOB_ID" in os.environ and VISIBLE not in os.environ):  # SLURM gave it none.
        os.environ[VISIBLE] = ""
    gpus = list_available_gpus() if gpu_count else {}
    if not gpus:  # GPUs that nvidia-smi cannot list are left to torch.
        yield
        return
    if len(gpus) < gpu_count:
        raise GlotflowError(f"training.devices is {gpu_count}, but only {len(gpus)} GPUs are visible")
    slot_count = jobs_per_gpu if gpu_count == 1 else 1
    for attempt in count():
        with ExitStack() as locks:  # A job that cannot have all holds none, so two cannot block each other.
            claimed: list[str] = []
            # Slot by slot, so that jobs spread over the GPUs before they share one.
            for slot, (name, uuid) in product(range(slot_count), gpus.items()):
                with suppress(BlockingIOError):
                    if len(claimed) < gpu_count:
                        locks.enter_context(_lock_slot(uuid, slot, exclusive=slot_count == 1))
                        claimed.append(name)
            if len(claimed) == gpu_count:
                os.environ[VISIBLE] = ",".join(claimed)
                yield
                return
        if not attempt:
            log.info("waiting for a free GPU")
        time.sleep(1 + os.getpid() % 100 / 100)


def check_cuda() -> None:
    """Raise an error with the cause if this job was given a GPU that torch cannot use."""
    if VISIBLE in os.environ:
        has_gpu = os.environ[VISIBLE] not in ("", "-1")
    else:  # With a broken driver, nvidia-smi lists nothing but the device files exist.
        has_gpu = any(DEVICE_DIRECTORY.glob("nvidia[0-9]*"))
    if not has_gpu:
        return
    import torch

    try:
        torch.ones(1, device="cuda")
    except (AssertionError, RuntimeError) as error:
        raise GlotflowError(
            f"this job was given a GPU, but torch {torch.__version__} cannot use it: "
            f"{get_first_line(error)}\n"
            "Install a torch build that suits the GPU and its driver, or set resources.gpus to false."
        ) from None
    log.info("running on %s", torch.cuda.get_device_name())


@contextmanager
def _lock_slot(uuid: str, slot: int, exclusive: bool) -> Iterator[None]:
    """The lock on the whole GPU keeps an exclusive job apart from runs with a higher `jobs_per_gpu`."""
    path = Path(tempfile.gettempdir(), f"glotflow-gpus-{os.getuid()}", uuid.replace("/", "-"))
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as gpu_file, Path(f"{path}.{slot}").open("a") as slot_file:
        fcntl.flock(gpu_file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        fcntl.flock(slot_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
