"""Checkpoints: the directories that hold the saved states of training runs."""

import copy
import logging
import shutil
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import torch
from filelock import FileLock, Timeout

from glotflow.errors import GlotflowError
from glotflow.io.atomic import create_atomic_file
from glotflow.results.identity.checkpoint_files import (
    COMPLETED,
    CONTINUATION,
    FINISHED,
    STATE,
    trim_checkpoint,
)
from glotflow.results.identity.checkpoint_keys import compute_checkpoint_name, compute_released_name
from glotflow.results.provenance import compute_fingerprint, current_job
from glotflow.settings.base import TrainingConfig
from glotflow.training import distributed
from glotflow.training.optimizer import get_last_shared_step

log = logging.getLogger(__name__)

LOCK_TIMEOUT_SECONDS = 120  # Lets the job of a killed run save its state and exit.


class Checkpoint:
    """A directory in `root`, named after a hash of `key`: the run's settings and its input paths' contents.

    Another run can continue from it only if it differs in `steps` alone. Use the context around both training
    and saving the model: the latest state is deleted when the block succeeds or, in a job, when the job's
    outputs are published.
    """

    def __init__(self, root: Path, *key: Any) -> None:
        self.name = root.name
        directory_name = _resolve_directory_name(root, key) if distributed.is_main_process() else ""
        self.directory = root / distributed.broadcast_object(directory_name)
        # The directories of runs that differ only in `steps` have the same prefix.
        prefix = self.directory.name.partition("-")[0]
        self._sibling_directories = [path for path in root.glob(f"{prefix}-*/") if path != self.directory]
        self._is_child = False

    def create_child(self, name: str) -> Self:
        """Return the checkpoint of the run `name`, one of several runs in this checkpoint's job."""
        child, relative_path = copy.copy(self), Path(name, compute_fingerprint(()))
        child.name, child.directory, child._is_child = name, self.directory / relative_path, True
        child._sibling_directories = [path / relative_path for path in self._sibling_directories]
        return child

    def __enter__(self) -> Self:
        self._lock = FileLock(self.directory.with_suffix(".lock"))
        if distributed.is_main_process():
            try:
                self._lock.acquire(LOCK_TIMEOUT_SECONDS)
            except Timeout:
                raise GlotflowError(f"{self.directory}: another process is training this model") from None
            self.directory.mkdir(exist_ok=True)
            (self.directory / FINISHED).unlink(missing_ok=True)
        distributed.wait_at_barrier()
        return self

    def __exit__(
        self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error_type is None:
            distributed.wait_at_barrier()
            if distributed.is_main_process() and current_job.get() and not self._is_child:
                (self.directory / FINISHED).touch()
            elif distributed.is_main_process():
                trim_checkpoint(self.directory)
        self._lock.release()

    def get_snapshot_directory(self, step: int) -> Path:
        """Return a directory for files written at `step`. A run that continues from this one inherits it."""
        return self.directory / str(step)

    def load_state(self, settings: TrainingConfig) -> dict[str, Any] | None:
        """Return the latest saved state that an uninterrupted run with `settings` would pass through."""
        path = self._find_state(settings) if distributed.is_main_process() else None
        path = distributed.broadcast_object(path)
        return torch.load(path, map_location="cpu", weights_only=True) if path else None

    def save_state(self, state: dict[str, Any], file_name: str = STATE) -> None:
        """Write `state` to `file_name` atomically, from the main process only."""
        if distributed.is_main_process():
            with create_atomic_file(self.directory / file_name) as path, path.open("wb") as file:
                torch.save(state, file)

    def _find_state(self, settings: TrainingConfig) -> Path | None:
        if (self.directory / STATE).exists():
            return self.directory / STATE
        if (self.directory / COMPLETED).exists():
            log.info("starting at step 0: this run finished before, and is being repeated")
            return None
        if not self._sibling_directories:
            log.info("starting at step 0: no saved state has these settings and inputs")
            return None
        step, path = self._find_sibling_state(settings)
        if path:
            self._copy_snapshots(path.parent, step)
        return path

    def _find_sibling_state(self, settings: TrainingConfig) -> tuple[int, Path | None]:
        """Return the step and path of the latest state of a sibling run that is valid for `settings`."""
        last_shared_step = get_last_shared_step(settings)
        candidates = [
            (step, path)
            for directory in self._sibling_directories
            for path in (directory / STATE, directory / CONTINUATION)
            if 0 < (step := _read_continuable_step(path)) <= min(last_shared_step, settings.steps - 1)
        ]
        step, path = max(candidates, default=(0, None))
        if last_shared_step < settings.steps:
            reason = (
                f"with schedule: linear, the learning rate after step {last_shared_step} depends on steps"
            )
            log.warning("%s: steps changed; starting again at step %d, since %s", self.name, step, reason)
        elif not path:
            reason = f"no state was saved before step {settings.steps}"
            log.warning("%s: steps changed; starting again at step 0, since %s", self.name, reason)
        return step, path

    def _copy_snapshots(self, source_directory: Path, last_step: int) -> None:
        for snapshot in source_directory.iterdir():
            if snapshot.name.isdigit() and int(snapshot.name) <= last_step:
                shutil.copytree(snapshot, self.directory / snapshot.name, dirs_exist_ok=True)


def _resolve_directory_name(root: Path, key: Any) -> str:
    """Return the name of the directory in `root` for `key`. Rename a version 0.1.0 directory to it."""
    name = compute_checkpoint_name(key)
    has_released_names = any("-" not in path.name for path in root.glob("*/"))
    if has_released_names and not (root / name).exists():
        released_directory = root / compute_released_name(key)
        if released_directory.exists():
            released_directory.rename(root / name)
    return name


def _read_continuable_step(path: Path) -> int:
    """Return the step of the state in `path`, or 0 if there is none or it depends on its run's `steps`."""
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    return state["history"]["step"] if state.get("is_continuable") else 0
