"""Adopting the outputs of version 0.1.0, which wrote no manifests.

An output is adopted unless something that 0.1.0 did store contradicts the job: Snakemake's metadata, a
model's metadata file, or the provenance columns of scores. Its key is computed from what its inputs held
then, so it stays up to date exactly as long as they are rebuilt to the same bytes.
"""

import ast
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from glotflow.io.atomic import read_json
from glotflow.io.file_names import METADATA_FILE
from glotflow.results.identity.keys import JobSpec, compute_job_key, normalize_arguments, normalize_settings
from glotflow.results.identity.store import ResultStore, build_manifest, hash_path
from glotflow.results.provenance import compute_fingerprint

# The name that version 0.1.0 recorded for each job argument that has another name now.
RELEASED_ARGUMENT_NAMES = {
    "allow_pickle": "pickled",
    "checkpoint_directory": "checkpoints",
    "max_examples": "most",
    "max_sentences": "most",
    "rnng_config": "rival",
    "system_metadata": "subject",
    "validation_languages": "judged_on",
}
ReadMetadata = Callable[[Path], Any]  # Returns Snakemake's metadata record of an output, or None.


def adopt_outputs(store: ResultStore, job: JobSpec, read_metadata: ReadMetadata, is_temporary: bool) -> None:
    """Write manifests for the outputs of `job`, if 0.1.0 made them with its settings and inputs.

    `is_temporary` says that the outputs are deleted after use, so their absence is expected.
    """
    if not all(_is_released(store, path) for path in job.outputs):
        return
    metadata = read_metadata(job.outputs[0])
    if not (metadata or is_temporary or all(path.exists() for path in job.outputs)):
        return
    digests = {}
    for path in job.input_paths:
        manifest = store.read_manifest(path)
        digest = manifest.released_digest if manifest else path.exists() and hash_path(path)
        if not digest:
            return
        digests[path] = digest
    if (
        (_matches_metadata(store, job, metadata, read_metadata) if metadata else not _is_report(job))
        and _matches_user_files(store, job, metadata)
        and all(
            _matches_model_metadata(job, path) and _matches_scores(job, path, digests) for path in job.outputs
        )
    ):
        key = compute_job_key(job, digests.__getitem__)
        for path in job.outputs:
            manifest = build_manifest(path, key, None)
            store.write_manifest(path, manifest._replace(released_digest=manifest.digest))


def _is_released(store: ResultStore, path: Path) -> bool:
    manifest = store.read_manifest(path)
    return not manifest or (not manifest.key and manifest.released_digest == hash_path(path))


def _is_report(job: JobSpec) -> bool:
    """The report does not store its settings, and takes seconds to make again."""
    return any(path.name == "report.html" for path in job.outputs)


def _matches_metadata(store: ResultStore, job: JobSpec, metadata: Any, read_metadata: ReadMetadata) -> bool:
    settings = json.loads(ast.literal_eval(next(text for text in metadata.params if text.startswith("'{"))))
    recorded_inputs = [Path(path) for path in metadata.input]
    intermediates = set(filter(store.contains, recorded_inputs))
    return (
        _matches_settings(job, settings)
        and len(recorded_inputs) == len(job.input_paths)
        and intermediates == set(filter(store.contains, job.input_paths))
        and all(other.endtime <= metadata.endtime for other in map(read_metadata, intermediates) if other)
    )


def _matches_settings(job: JobSpec, released_settings: dict[str, Any]) -> bool:
    names = {RELEASED_ARGUMENT_NAMES.get(name, name): name for name in job.settings}
    settings = {names.get(name, name): value for name, value in released_settings.items()}
    return normalize_arguments(settings, job) == normalize_arguments(job.settings, job)


def _matches_user_files(store: ResultStore, job: JobSpec, metadata: Any) -> bool:
    """Snakemake recorded checksums of small files only. For the rest there is the modification time."""
    paths = {path for path in job.input_paths if not store.contains(path)}
    checksums = [
        checksum.rpartition(":")[2]
        for path, checksum in (metadata.input_checksums.items() if metadata else ())
        if not store.contains(Path(path))
    ]
    if len(checksums) == len(paths):
        return all(
            any(checksum.startswith(compute_fingerprint(path)) for checksum in checksums) for path in paths
        )
    if job.is_training:  # Copying a project resets the times, and that must not retrain.
        return True
    output_times = [path.stat().st_mtime for path in job.outputs if path.exists()]
    return all(path.stat().st_mtime <= time for path in paths for time in output_times)


def _matches_model_metadata(job: JobSpec, path: Path) -> bool:
    if not (path / METADATA_FILE).is_file():
        return True
    stored, expected = (
        normalize_settings(read_json(path / METADATA_FILE)),
        normalize_arguments(job.settings, job),
    )
    if "ranking" in expected:  # LASER's metadata file has this block under `training`.
        expected["training"] = expected["ranking"]
    shared_names = {"model", "training", "seed"} & stored.keys() & expected.keys()
    return all(stored[name] == expected[name] for name in shared_names)


def _matches_scores(job: JobSpec, path: Path, digests: dict[Path, str]) -> bool:
    import pyarrow.parquet as pq

    score_files = sorted(path.glob("*.parquet")) if path.is_dir() else [path] * path.exists()
    score_files = [file for file in score_files if file.suffix == ".parquet" and ".items." not in file.name]
    # A summary repeats the provenance of the scores that it reads.
    if not score_files or job.inputs.keys() & {"records", "sweeps"}:
        return True
    with pq.ParquetFile(score_files[0]) as file:
        rows = file.read(["settings", "inputs"]).slice(0, 1).to_pylist() if _has_provenance(file) else []
    inputs = {name: " ".join(digests[path] for path in paths) for name, paths in job.inputs.items()}
    return all(
        _matches_settings(job, json.loads(row["settings"])) and json.loads(row["inputs"]) == inputs
        for row in rows
    )


def _has_provenance(file: Any) -> bool:
    return {"settings", "inputs"} <= set(file.schema_arrow.names)
