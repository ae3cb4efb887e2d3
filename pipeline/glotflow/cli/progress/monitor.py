"""Translating Snakemake's log records into the progress display."""

import logging
import os
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from glotflow.cli.progress.display import ProgressDisplay, RunningJob
from glotflow.runtime.progress import get_progress_path, read_error, read_warnings

# These restate the failure of a job, which is reported with its cause.
_REDUNDANT_ERRORS = re.compile(
    "RuleException|Exiting because a job execution failed|At least one job did not complete"
)


class RunMonitor(logging.Filter):
    """A filter for Snakemake's logger, in a run that writes to `results_directory`.

    Once the first job starts, standard error, which jobs inherit, is redirected to `log_path`.
    Until then, informational records are held back.
    """

    def __init__(self, results_directory: Path) -> None:
        super().__init__()
        self.log_path = results_directory / "logs" / "run.log"
        self.finished_rules: set[str] = set()
        self._display: ProgressDisplay | None = None
        self._job_counts: dict[str, int] = {}
        self._planning_messages: list[str] = []

    @property
    def is_up_to_date(self) -> bool:
        """Whether Snakemake found no job to run."""
        return any(message.startswith("Nothing to be done") for message in self._planning_messages)

    def filter(self, record: Any) -> bool:
        """Update the display from `record`, and return whether Snakemake should print it."""
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO:
            self._job_counts = {rule: count for rule, count in record.stats.items() if rule != "total"}
        elif event == LogEvent.JOB_STARTED and not self._display:
            self._start_display()
        if self._display:
            self._show_record(self._display, event, record)
        elif record.levelno < logging.WARNING:
            self._planning_messages += [] if event == LogEvent.WORKFLOW_STARTED else [record.getMessage()]
            return False
        return True

    def close(self, is_successful: bool) -> None:
        """Restore standard error. A run that `is_successful` with no job prints the messages held back."""
        if not (display := self._display):
            for message in self._planning_messages if is_successful else ():
                print(message, file=sys.stderr)
            return
        for job_id in list(display.running):  # The run was interrupted.
            self._show_failure(display, job_id, "stopped")
        display.close()
        sys.stderr.flush()
        os.dup2(self._stderr.fileno(), sys.stderr.fileno())
        print(f"Full log: {os.path.relpath(self._absolute_log_path)}", file=sys.stderr)

    def _start_display(self) -> None:
        self._stderr = os.fdopen(
            os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors="replace"
        )
        self._absolute_log_path = self.log_path.absolute()  # Snakemake leaves --directory before `close`.
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("a", encoding="utf-8") as log_file:
            print(
                f"# Run started at {datetime.now():%F %T}", *self._planning_messages, sep="\n", file=log_file
            )
            os.dup2(log_file.fileno(), sys.stderr.fileno())
        self._display = ProgressDisplay(self._stderr, self._job_counts)

    def _show_record(self, display: ProgressDisplay, event: LogEvent | None, record: Any) -> None:
        if event == LogEvent.JOB_INFO and record.log:  # A target such as `all` has no log, and runs nothing.
            log_path = Path(record.log[0])
            for stale_path in (log_path, get_progress_path(log_path)):  # A queued job has not cleared them.
                stale_path.unlink(missing_ok=True)
            name = str(log_path.with_suffix("")).removeprefix(f"{self.log_path.parent}/")
            display.start_job(record.jobid, RunningJob(record.rule_name, name, log_path))
        elif event == LogEvent.JOB_FINISHED:
            rule = record.getMessage().partition("(Rule: ")[2].removesuffix(")")
            self.finished_rules.add(rule)
            if job := display.running.get(record.job_id):
                self._show_warnings(display, job)
            display.finish_job(record.job_id, rule)
        elif event == LogEvent.JOB_ERROR:
            if record.jobid in display.running:  # Snakemake repeats the errors at the end.
                self._show_failure(display, record.jobid, "failed", record.rule_msg)
        elif record.levelno >= logging.WARNING and not _REDUNDANT_ERRORS.search(record.getMessage()):
            display.print_message(record.getMessage(), "yellow")

    def _show_warnings(self, display: ProgressDisplay, job: RunningJob) -> None:
        for warning in read_warnings(job.log_path):
            display.print_message(f"{job.name}: {warning}", "yellow")

    def _show_failure(
        self, display: ProgressDisplay, job_id: int, outcome: str, executor_message: str | None = None
    ) -> None:
        job = display.running.pop(job_id)
        self._show_warnings(display, job)
        cause = read_error(job.log_path) or executor_message or "the job's process ended without a message"
        display.print_message(f"error: {cause}", "red")
        display.print_message(f"  {job.name} (rule {job.rule}) {outcome}; its log is {job.log_path}")
