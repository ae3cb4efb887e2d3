"""The log of a job."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glotflow.errors import GlotflowError
from glotflow.runtime.progress import ERROR_PREFIX, WARNING_PREFIX

logger = logging.getLogger("glotflow")


class _PrefixFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = {logging.WARNING: WARNING_PREFIX, logging.ERROR: ERROR_PREFIX}.get(record.levelno, "")
        return prefix + super().format(record)


@contextmanager
def open_job_log(log_path: Path) -> Iterator[None]:
    """Append log records, and any exception that leaves the block, to `log_path`.

    Warnings also go to standard error.
    """
    file_handler, stderr_handler = logging.FileHandler(log_path, encoding="utf-8"), logging.StreamHandler()
    stderr_handler.addFilter(lambda record: record.levelno == logging.WARNING)
    logger.setLevel(logging.INFO)
    for handler in (file_handler, stderr_handler):
        handler.setFormatter(_PrefixFormatter())
        logger.addHandler(handler)
    try:
        yield
    except (GlotflowError, OSError) as error:
        logger.error("%s", error)
        raise
    except Exception as error:
        logger.exception("%s: %s", type(error).__name__, error)
        raise
