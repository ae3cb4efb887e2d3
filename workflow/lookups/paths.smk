"""The paths in the results directory that several rule files use."""

import hashlib
import os
import re
from pathlib import Path

from glotflow.settings.model_reference import parse_model_reference


def compute_short_hash(text):
    """Return the first 8 hexadecimal digits of the SHA-256 of `text`."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def get_raw_paths(source):
    """Return the local, generated or downloaded files of `source`, before any archive is extracted."""
    if source.path:
        return [str(source.path)]
    if source.generated:
        return [f"{RESULTS}/generated/{source.generated}"]
    return [f"{RESULTS}/downloads/{source.name}/{remote.file_name}" for remote in source.remotes]


def get_member_path(archive, member):
    """Return the path to which `member` of `archive` is extracted.

    The path does not depend on the project's location, unless version 0.1.0 already wrote one that does.
    """
    name = re.sub(r"[^\w.-]", "_", f"{Path(archive).name.partition('.')[0]}-{member}")
    if archive.startswith(f"{RESULTS}/"):
        relative_archive = archive.removeprefix(f"{RESULTS}/")
    else:
        relative_archive = os.path.relpath(Path(archive).resolve())
    released_path, portable_path = (
        f"{RESULTS}/unpacked/{compute_short_hash(f'{location} {member}')}-{name}"
        for location in (archive, relative_archive)
    )
    return released_path if os.path.exists(released_path) else portable_path


def get_source_paths(sources):
    """Return the files that a job reads for `sources`, with archives replaced by their extracted members."""
    return [
        get_member_path(path, source.member) if source.member else path
        for source in sources
        for path in get_raw_paths(source)
    ]


def get_language_inputs(argument, sources_by_language):
    """Return named inputs that pass `sources_by_language` as `argument`, a dictionary of paths by language."""
    paths_by_language = {language: get_source_paths(sources) for language, sources in sources_by_language.items()}
    return flatten_argument(argument, paths_by_language)


def get_split_inputs(section, *splits):
    """Return named inputs that pass each of the `splits` of `section` as a dictionary of paths by language."""
    inputs = {}
    for split in splits:
        inputs |= get_language_inputs(split, getattr(section, split))
    return inputs


def get_model_directory(name):
    """Return the directory of the model that the workflow trains or generates as `name`."""
    return f"{RESULTS}/models/{name}"


def get_model_input(model):
    """Return the directory that the model setting `model` refers to, or no input if `model` is None."""
    if not model:
        return []
    origin, name = parse_model_reference(model)
    if origin == "local":
        return name
    if origin == "hub":
        return f"{RESULTS}/hub/{escape_repository_id(name)}"
    return get_model_directory(name)


def escape_repository_id(repository_id):
    """Return the directory name of the Hugging Face Hub repository `repository_id`."""
    return re.sub(r"[^\w.-]", "--", repository_id)


def get_corpus_directory(name):
    """Return the directory with the final splits of the corpus `name`."""
    return f"{RESULTS}/corpora/{name}"


def get_corpus_directories(names):
    """Return the directory of each corpus in `names`."""
    return [get_corpus_directory(name) for name in names]


def get_token_directories(section, corpora=None):
    """Return the token stores of `corpora`, by default those of `section`, in the vocabulary of `section`."""
    return [f"{RESULTS}/tokens/{section.vocabulary}/{name}" for name in corpora or section.corpora]


def get_labeled_data_directory(task):
    """Return the directory of the prepared examples of the classification task `task`."""
    return f"{RESULTS}/labelled/{task}"


def get_vocabulary_directory(name):
    """Return the directory of the entry `name` of `bpe`."""
    return f"{RESULTS}/bpe/{name}"


def get_score_path(name):
    """Return the path of the score record `name`."""
    return f"{RESULTS}/scores/{name}.parquet"


def get_log_path(name):
    """Return the path of the log file `name`."""
    return f"{RESULTS}/logs/{name}.log"


def get_checkpoint_directory(pattern):
    """Return a function of the wildcards that gives the checkpoint directory with the name `pattern`."""
    return lambda wildcards: f"{RESULTS}/checkpoints/{pattern.format(**wildcards)}"
