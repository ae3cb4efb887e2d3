"""Deciding which of Snakemake's jobs have to run."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import IOFile, is_flagged
from snakemake.logging import logger

from glotflow.results.identity.keys import JobSpec
from glotflow.results.identity.migration import adopt_outputs
from glotflow.results.identity.model_names import rename_released_outputs
from glotflow.results.identity.ownership import record_owner
from glotflow.results.identity.publishing import prepare_outputs
from glotflow.results.identity.reuse import reuse_outputs
from glotflow.results.identity.store import Manifest, ResultStore, build_manifest


class Planner:
    """Decide which jobs of `workflow`, which writes to `results`, must run.

    It reuses the results of the `config_files` that the last one overlays. `model_labels` has the label of
    each model that is scored but not trained, by the name that version 0.1.0 gave its scores.
    """

    def __init__(
        self, workflow: Any, results: Path, config_files: Sequence[Path], model_labels: Mapping[str, str]
    ) -> None:
        self._model_labels = model_labels
        self._workflow, self._results, self._config_files = workflow, results, config_files
        stems = [path.stem for path in reversed(config_files) if path.stem != results.name]
        self._other_stores = [ResultStore(results.parent / stem) for stem in stems]
        self._started_keys: dict[Any, str | None] = {}  # Of the jobs that were not skipped.

    @cached_property
    def _store(self) -> ResultStore:
        """Created on first use, as `workflow.dryrun` is not set while the Snakefile is read."""
        executes = self._workflow.executor_plugin is not None and not self._workflow.dryrun
        store = ResultStore(self._results, dry_run=not executes)
        store.enable_digest_cache()
        return store

    def migrate_names(self) -> None:
        """Rename the outputs whose names in version 0.1.0 depended on an absolute path."""
        if not self._store.dry_run:
            rename_released_outputs(self._results, self._model_labels)

    def claim_results(self) -> None:
        """Record the config files that own the results directory."""
        if not self._store.dry_run:
            record_owner(self._results, self._config_files)

    def is_stale(self, job: Any) -> bool:
        """Return whether `job` must rerun. Snakemake asks this only if no job upstream is stale."""
        spec = self._load_spec(job)
        return spec is not None and self._store.is_stale(spec)

    def try_skip(self, job: Any) -> bool:
        """Return whether the outputs of `job`, whose inputs are ready, are up to date or have been reused."""
        dag = self._workflow.dag
        if job.is_group():
            members = [member for level in job.toposorted for member in level]
            return all(map(self.try_skip, members))
        if self._lacks_inputs(job) or not (spec := self._load_spec(job)):
            self._started_keys[job] = None
            return False
        key = self._store.compute_key(spec)
        if job.rule not in dag.forcerules and dag.forcefiles.isdisjoint(job.output):
            if all(self._store.has_result(path, key) for path in spec.outputs):
                logger.info(f"Up to date, as the content of its inputs is unchanged: {spec.outputs[0]}")
                return True
            if source := reuse_outputs(self._store, spec.outputs, key, self._other_stores):
                logger.info(f"Reusing {source} for {spec.outputs[0]}")
                return True
            if self._store.dry_run and self._predict_outputs(spec.outputs, key):
                return False
        self._started_keys[job] = key
        return False

    async def finish(self, job: Any, timeout: float) -> None:
        """Wait up to `timeout` seconds until a shared file system shows the manifests that `job` wrote."""
        if not (key := self._started_keys.get(job)):
            return
        outputs = [Path(path) for path in job.output]
        if self._workflow.touch:  # `--touch` declares the existing outputs up to date.
            for path in prepare_outputs(self._store, filter(Path.exists, outputs)):
                released_digest = self._read_manifest(path).released_digest
                self._store.write_manifest(path, build_manifest(path, key, released_digest))
            return
        deadline = time.monotonic() + timeout
        while any(self._read_manifest(path).key != key for path in outputs) and time.monotonic() < deadline:
            await asyncio.sleep(0.5)

    def _predict_outputs(self, outputs: list[Path], key: str) -> bool:
        """Assume that deleted outputs, such as temporary ones, will get their recorded digests again."""
        for store in (self._store, *self._other_stores):
            paths = (store.directory / self._store.get_relative_path(path) for path in outputs)
            manifests = [store.read_manifest(path) or Manifest() for path in paths]
            if all(manifest.key == key for manifest in manifests) and not any(map(Path.exists, outputs)):
                for path, manifest in zip(outputs, manifests, strict=True):
                    self._store.write_manifest(path, manifest)
                return True
        return False

    def _lacks_inputs(self, job: Any) -> bool:
        """Return whether this is a dry run in which the content of an input of `job` is not known."""
        dependencies = self._workflow.dag.dependencies[job]
        return self._store.dry_run and any(dependency in self._started_keys for dependency in dependencies)

    def _read_manifest(self, path: Path) -> Manifest:
        return self._store.read_manifest(path) or Manifest()

    def _load_spec(self, job: Any) -> JobSpec | None:
        """Return None for a job without outputs. Outputs of version 0.1.0 get their manifests here."""
        if not job.output:
            return None
        inputs, _, outputs = job.params.files.split("\n")
        spec = JobSpec.parse(job.params.settings, inputs, outputs)
        is_temporary = all(is_flagged(path, "temp") for path in job.output)
        adopt_outputs(self._store, spec, self._read_metadata, is_temporary)
        return spec

    def _read_metadata(self, path: Path) -> Any:
        metadata = self._workflow.persistence.metadata(IOFile(str(path)))
        return metadata if metadata and metadata.params else None
