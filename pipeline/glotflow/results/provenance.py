"""What a result was made from: settings, inputs, code and libraries."""

import hashlib
import json
from contextvars import ContextVar
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

from glotflow import __version__
from glotflow.io.digests import hash_file
from glotflow.io.file_names import METADATA_FILE

LIBRARIES = "numpy torch transformers tokenizers sentencepiece sentence-transformers peft gensim sacrebleu"


class JobArguments(NamedTuple):
    """The arguments of a workflow job."""

    settings: dict[str, Any]
    inputs: dict[str, str | list[str]]
    outputs: dict[str, str | list[str]]


current_job: ContextVar[JobArguments | None] = ContextVar("job", default=None)


def get_provenance() -> dict[str, str | None]:
    """Return the provenance columns of a score. `settings` and `inputs` are None outside a job."""
    columns: dict[str, str | None] = {"version": get_code_version(), "libraries": get_library_versions()}
    if not (job := current_job.get()):
        return columns | {"settings": None, "inputs": None}
    paths = {
        name: [Path(path) for path in ([value] if isinstance(value, str) else value)]
        for name, value in job.inputs.items()
    }
    settings = dict(job.settings)
    if "model" in paths and (metadata_path := paths["model"][0] / METADATA_FILE).is_file():
        metadata = json.loads(metadata_path.read_bytes())
        settings["model"] = {key: metadata[key] for key in ("model", "training") if key in metadata}
    checksums = {name: " ".join(map(compute_fingerprint, input_paths)) for name, input_paths in paths.items()}
    return columns | {"settings": json.dumps(settings, ensure_ascii=False), "inputs": json.dumps(checksums)}


@cache
def get_code_version() -> str:
    """Return the release version and a checksum of the source files that can affect a score."""
    package = Path(__file__).parents[1]
    files = sorted(
        path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in ("cli", "report")
    )
    return f"{__version__}+{compute_fingerprint(files)[:8]}"


@cache
def get_library_versions() -> str:
    """Return the name and version of each installed library of `LIBRARIES`."""
    return ", ".join(
        f"{name} {distribution.version}"
        for name in LIBRARIES.split()
        if (distribution := next(iter(distributions(name=name)), None))
    )


def compute_fingerprint(value: Any) -> str:
    """Return a SHA-256 prefix of `value`. A path, also one inside a container, is hashed by its content."""
    if isinstance(value, Path) and value.is_file():
        return hash_file(value)
    if isinstance(value, Path) and value.is_dir():
        value = list_content(value)
    if isinstance(value, dict):
        value = list(value.items())
    text = " ".join(map(compute_fingerprint, value)) if isinstance(value, list | tuple) else repr(value)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def list_content(directory: Path) -> dict[str, Path]:
    """Return the entries of `directory` by name, except hidden files and the timings in the history."""
    return {path.name: path for path in sorted(directory.glob("[!.]*")) if path.name != "history.json"}
