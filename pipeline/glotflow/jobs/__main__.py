"""The entry point of every workflow rule.

    python -m glotflow.jobs MODULE:FUNCTION LOG [THREADS DEVICES NODES JOBS_PER_GPU] < arguments.json

Standard input holds four lines of JSON: settings, inputs, outputs, and a list of all output paths. The keys
of the first three are the function's arguments, and a key such as `train__de` is the entry `de` of `train`.
Values are validated against the annotations. A job with JOBS_PER_GPU of 0 runs on the CPU. If
GLOTFLOW_RESULTS names a results directory, the job records its outputs there.
"""

import json
import os
import pkgutil
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pydantic import validate_call

from glotflow.errors import GlotflowError, exit_on_error
from glotflow.io.atomic import write_json
from glotflow.jobs.logs import open_job_log
from glotflow.results.identity.checkpoint_files import trim_finished_checkpoints
from glotflow.results.identity.keys import JobSpec
from glotflow.results.identity.publishing import prepare_outputs, publish_outputs
from glotflow.results.identity.store import ResultStore
from glotflow.results.provenance import JobArguments, current_job
from glotflow.runtime import gpus
from glotflow.runtime.launch import is_multi_node, launch_processes
from glotflow.runtime.progress import JOB_LOG_VARIABLE, get_progress_path
from glotflow.runtime.run_lock import start_parent_watchdog
from glotflow.runtime.startup import configure_process

ARGUMENTS_VARIABLE = "GLOTFLOW_ARGUMENTS"  # Passes the arguments to the workers that torchrun starts.
RESULTS_VARIABLE = "GLOTFLOW_RESULTS"
MAX_OPEN_FILES = 10_240  # The highest limit that macOS allows.


def run_job(
    target: str, log_path: Path, threads: int = 1, devices: int = 1, nodes: int = 1, jobs_per_gpu: int = 0
) -> None:
    """Call the function `target` in this process, or under torchrun for several `devices` or `nodes`."""
    arguments = sys.stdin.read()
    start_parent_watchdog()
    log_path.write_bytes(b"")
    get_progress_path(log_path).unlink(missing_ok=True)
    os.environ |= {"OMP_NUM_THREADS": str(threads), "RAYON_NUM_THREADS": str(threads)}
    os.environ[JOB_LOG_VARIABLE] = str(log_path)
    _raise_open_file_limit()
    gpu_count = devices if jobs_per_gpu else 0
    with (
        open_job_log(log_path),
        _record_outputs(arguments) if RESULTS_VARIABLE in os.environ else nullcontext(arguments) as arguments,
        nullcontext() if is_multi_node(nodes) and gpu_count else gpus.claim_gpus(gpu_count, jobs_per_gpu),
    ):
        start_time = time.perf_counter()
        if devices == 1 and not is_multi_node(nodes):
            _call_function(target, arguments)
        elif exit_status := launch_processes(
            ["glotflow.jobs", target, str(log_path)], devices, nodes, threads, {ARGUMENTS_VARIABLE: arguments}
        ):
            raise GlotflowError(f"torchrun exited with status {exit_status}; see {log_path}")
        seconds = time.perf_counter() - start_time
    usage = {"function": target, "seconds": seconds, "megabytes": _get_peak_megabytes()}
    write_json(log_path.with_suffix(".json"), usage)
    get_progress_path(log_path).unlink(missing_ok=True)


def run_worker(target: str, log_path: Path) -> None:
    """Call the function `target` as one of torchrun's workers. Only the main one logs to `log_path`."""
    from glotflow.training import distributed

    start_parent_watchdog()
    if RESULTS_VARIABLE in os.environ:
        ResultStore(Path(os.environ[RESULTS_VARIABLE])).enable_digest_cache()
    with (
        distributed.init_process_group(),
        open_job_log(log_path) if distributed.is_main_process() else nullcontext(),
    ):
        _call_function(target, os.environ[ARGUMENTS_VARIABLE])


def nest_arguments(flat_arguments: dict[str, Any]) -> dict[str, Any]:
    """Collect the `NAME__KEY` entries of `flat_arguments` into one dictionary argument `NAME`."""
    arguments: dict[str, Any] = {}
    for flat_name, value in flat_arguments.items():
        name, _, key = flat_name.partition("__")
        if key:
            arguments.setdefault(name, {})[key] = value
        else:
            arguments[name] = value
    return arguments


@contextmanager
def _record_outputs(arguments: str) -> Iterator[str]:
    """Yield `arguments` with models redirected to staging paths, and publish the outputs on success."""
    settings, inputs, named_outputs, output_paths = arguments.strip().split("\n")
    job = JobSpec.parse(settings, inputs, output_paths)
    store = ResultStore(Path(os.environ[RESULTS_VARIABLE]))
    store.enable_digest_cache()
    key, write_paths = store.compute_key(job), prepare_outputs(store, job.outputs)
    redirected = {
        name: str(write_paths[Path(paths)]) if isinstance(paths, str) else paths
        for name, paths in json.loads(named_outputs).items()
    }
    yield "\n".join([settings, inputs, json.dumps(redirected)])
    publish_outputs(store, write_paths, key)
    if job.is_training:
        trim_finished_checkpoints(Path(job.settings["checkpoint_directory"]))


def _call_function(target: str, arguments: str) -> None:
    job = JobArguments(*map(json.loads, arguments.strip().split("\n")[:3]))
    current_job.set(job)
    function = pkgutil.resolve_name(f"glotflow.{target}")
    gpus.check_cuda()
    validate_call(function)(**nest_arguments(job.settings | job.inputs | job.outputs))


def _raise_open_file_limit() -> None:
    """Each memory map holds a file descriptor, and hundreds of corpora exceed the usual limit of 1,024."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft_limit < MAX_OPEN_FILES:  # -1 means unlimited.
        soft_limit = min(hard_limit, MAX_OPEN_FILES) if hard_limit >= 0 else MAX_OPEN_FILES
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft_limit, hard_limit))


def _get_peak_megabytes() -> float:
    """Return the largest peak resident set size among this process and its children."""
    scopes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = max(resource.getrusage(scope).ru_maxrss for scope in scopes)
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    configure_process()
    with exit_on_error():
        if ARGUMENTS_VARIABLE in os.environ:
            run_worker(sys.argv[1], Path(sys.argv[2]))
        else:
            run_job(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))
