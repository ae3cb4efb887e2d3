"""A results directory, and the manifest that it holds for each output."""

from pathlib import Path
from typing import NamedTuple

from glotflow.io import digests
from glotflow.io.atomic import read_json, write_json
from glotflow.results.identity.keys import JobSpec, compute_job_key
from glotflow.results.provenance import compute_fingerprint, list_content

MANIFESTS = "manifests"
MODEL_DIRECTORIES = ("models", "embeddings")
MISSING = "missing"  # The digest of a path that does not exist.


class Manifest(NamedTuple):
    """How an output was made. `key` is None until the first job that writes the output has finished."""

    key: str | None = None
    digest: str = MISSING
    entries: list[str] | None = None  # Of a directory. Files that a user adds later are not in `digest`.
    released_digest: str | None = None  # What the path held before it had a manifest.


class ResultStore:
    """The manifests of the results `directory`. With `dry_run`, they are written to memory only."""

    def __init__(self, directory: Path, dry_run: bool = False) -> None:
        self.directory, self.dry_run = directory, dry_run
        self._unsaved: dict[Path, Manifest] = {}

    def enable_digest_cache(self) -> None:
        """Cache file digests on disk. Sibling results directories share the cache."""
        digests.cache_directory = self.directory.parent / ".digests"

    def contains(self, path: Path) -> bool:
        """Return whether `path` is inside the results directory."""
        return str(path).startswith(f"{self.directory}/")

    def get_relative_path(self, path: Path) -> str:
        """Return `path` relative to the results directory."""
        return str(path).removeprefix(f"{self.directory}/")

    def is_model(self, path: Path) -> bool:
        """Return whether `path` is a trained model, which is archived and never overwritten."""
        return self.get_relative_path(path).partition("/")[0] in MODEL_DIRECTORIES

    def read_manifest(self, path: Path) -> Manifest | None:
        """Return the manifest of the output `path`, or None if it has none."""
        if path in self._unsaved or not self.contains(path):
            return self._unsaved.get(path)
        try:
            return Manifest(**read_json(self._get_manifest_path(path)))
        except FileNotFoundError:
            return None

    def write_manifest(self, path: Path, manifest: Manifest) -> None:
        """Store `manifest` for the output `path`."""
        if self.dry_run:
            self._unsaved[path] = manifest
        else:
            write_json(self._get_manifest_path(path), manifest._asdict())

    def get_digest(self, path: Path) -> str:
        """Return the digest of the input `path`. An output keeps its digest after deletion."""
        manifest = self.read_manifest(path)
        return manifest.digest if manifest and manifest.key else hash_path(path)

    def compute_key(self, job: JobSpec) -> str:
        """Return the key of `job` for the present content of its inputs."""
        return compute_job_key(job, self.get_digest)

    def has_result(self, path: Path, key: str) -> bool:
        """Return whether `path` holds, unmodified, what a job with `key` wrote."""
        manifest = self.read_manifest(path)
        if not (manifest and manifest.key == key and path.exists()):
            return False
        content = path if manifest.entries is None else {name: path / name for name in manifest.entries}
        return compute_fingerprint(content) == manifest.digest

    def is_stale(self, job: JobSpec) -> bool:
        """Return whether an output of `job` was made from other content or settings, or was modified since.

        An output that is merely missing is not stale: Snakemake makes it when another job needs it.
        """
        key = None
        for path in job.outputs:
            manifest, exists = self.read_manifest(path), path.exists()
            if manifest and manifest.key:
                key = key or self.compute_key(job)
                if not (self.has_result(path, key) if exists else manifest.key == key):
                    return True
            elif exists:
                return True
        return False

    def _get_manifest_path(self, path: Path) -> Path:
        return self.directory / MANIFESTS / f"{self.get_relative_path(path)}.json"


def hash_path(path: Path) -> str:
    """Return the digest of the content of `path`, or `MISSING`."""
    return compute_fingerprint(path) if path.exists() else MISSING


def build_manifest(path: Path, key: str | None, released_digest: str | None) -> Manifest:
    """Describe the present content of `path` as the output of a job with `key`."""
    entries = list(list_content(path)) if path.is_dir() else None
    return Manifest(key, hash_path(path), entries, released_digest)
