"""The lock with which one run owns a results directory, and the termination of its jobs."""

import json
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType

import psutil
from filelock import FileLock, Timeout

from glotflow.errors import GlotflowError
from glotflow.io.atomic import create_atomic_file

RUN_VARIABLE = "GLOTFLOW_RUN"  # Identifies the process of the run that started this job.


class RunLock:
    """A lock on `results` that the OS releases at exit. Snakemake's lock would survive a kill."""

    def __init__(self, results: Path) -> None:
        self._results = results
        self._owner_path = results.absolute() / "logs" / ".owner"

    def start(self) -> None:
        """Take the lock, and forward SIGTERM and SIGINT to the local jobs as SIGTERM."""
        self._lock = lock_results(self._results)
        os.environ[RUN_VARIABLE] = json.dumps([socket.gethostname(), os.getpid(), str(self._owner_path)])
        with create_atomic_file(self._owner_path) as temporary_path:
            temporary_path.write_text(os.environ[RUN_VARIABLE])
        handlers = {
            signal_number: signal.getsignal(signal_number)
            for signal_number in (signal.SIGTERM, signal.SIGINT)
        }

        def handle_signal(signal_number: int, frame: FrameType | None) -> None:
            try:
                if callable(stop_scheduling := handlers[signal.Signals(signal_number)]):
                    stop_scheduling(signal_number, frame)  # For SIGINT, this raises KeyboardInterrupt.
            finally:
                _terminate_local_jobs()

        for signal_number in handlers:
            signal.signal(signal_number, handle_signal)


def lock_results(results: Path) -> FileLock:
    """Acquire the lock that whoever writes to `results` must hold."""
    lock = FileLock(results / "logs" / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise GlotflowError(f"{results}: another run is writing to this directory") from None
    return lock


def start_parent_watchdog() -> None:
    """Send SIGTERM to this job once its run has exited, or another run has taken over the results."""
    if RUN_VARIABLE not in os.environ:
        return
    host, pid, owner_path = json.loads(token := os.environ[RUN_VARIABLE])
    local_run = None
    with suppress(psutil.NoSuchProcess):  # A scheduler may hide other processes from a job.
        local_run = psutil.Process(pid) if host == socket.gethostname() else None

    def is_run_alive() -> bool:
        try:
            return (
                local_run.status() != psutil.STATUS_ZOMBIE
                if local_run
                else Path(owner_path).read_text() == token
            )
        except psutil.NoSuchProcess:
            return False
        except OSError:  # A shared file system can fail temporarily.
            return True

    def terminate_when_orphaned() -> None:
        while is_run_alive():
            time.sleep(0.5 if local_run else 5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=terminate_when_orphaned, daemon=True).start()


def _terminate_local_jobs() -> None:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.cmdline()[1:4] == ["-P", "-m", "glotflow.jobs"]:
                child.terminate()
