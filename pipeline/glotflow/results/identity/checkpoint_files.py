"""The files of a checkpoint directory, and which of them outlive the job."""

from pathlib import Path

from glotflow.results.identity.publishing import remove_path

STATE = "state.pt"  # The latest state of an unfinished run.
CONTINUATION = "continuation.pt"  # The last state that a run with more steps would also pass through.
FINISHED = ".finished"  # Training has ended, and the job may not have published its outputs yet.
COMPLETED = ".completed"  # The run has ended at least once, and its directory was trimmed.


def trim_checkpoint(directory: Path) -> None:
    """Remove from `directory` all but what a run with more steps needs: continuations and their snapshots."""
    has_continuation = (directory / CONTINUATION).exists()
    (directory / COMPLETED).touch()
    for path in list(directory.iterdir()):
        is_snapshot, is_child = path.name.isdigit(), any(path.glob(f"*/{COMPLETED}"))
        if not (path.name in (CONTINUATION, COMPLETED) or is_child or (is_snapshot and has_continuation)):
            remove_path(path)


def trim_finished_checkpoints(root: Path) -> None:
    """Trim the finished checkpoints in `root`. Their job must have published its outputs."""
    for marker in list(root.glob(f"*/{FINISHED}")):
        trim_checkpoint(marker.parent)
