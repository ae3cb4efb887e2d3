"""The `glotflow clean` command."""

import logging
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from glotflow.errors import InputError

log = logging.getLogger(__name__)


def clean(
    results: Annotated[
        list[Path] | None, Argument(help="Results directories. Default: every directory in results/.")
    ] = None,
    delete: Annotated[bool, Option("--delete", help="Delete the listed entries.")] = False,
    include_latest: Annotated[
        bool, Option("--all", help="Include each job's latest checkpoint, from which training can resume.")
    ] = False,
) -> None:
    """List archived models and old checkpoints, and delete them with --delete."""
    from glotflow.results.identity.cleanup import find_removable
    from glotflow.runtime.run_lock import lock_results

    for directory in results or ():
        if not any((directory / name).is_dir() for name in ("logs", "manifests")):
            raise InputError(directory, None, "not a results directory; expected one such as results/demo")
    directories = list(dict.fromkeys(results or sorted(Path("results").glob("[!.]*/"))))
    with ExitStack() as locks:
        for directory in directories if delete else ():
            locks.callback(lock_results(directory).release)
        entries = [entry for directory in directories for entry in find_removable(directory, include_latest)]
        print("kind\tmegabytes\tpath")
        for entry in entries:
            print(f"{entry.kind}\t{entry.byte_count / 1e6:.1f}\t{entry.path}")
            if delete:
                shutil.rmtree(entry.path)
    megabytes = sum(entry.byte_count for entry in entries) / 1e6
    if entries:
        log.info("removed %.1f MB" if delete else "add --delete to remove these %.1f MB", megabytes)
