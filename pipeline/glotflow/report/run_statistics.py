"""Tables of a run's corpus statistics and resource usage."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from glotflow.io.atomic import read_json
from glotflow.report.table import Table

# The display name of a corpus, keyed by the name of its parent directory.
_CORPUS_NAME_TEMPLATES = {
    "silver": "silver trees",
    "labelled": "{} (task)",
    "ofa-tasks": "{} (OFA)",
    "data": "{} (MSLT)",
}
_SAMPLING_NOTE = "p is a language's proportion of the corpus sentences, and q is its sampling probability."
_USAGE_NOTE = (
    "Measured on the most recent run of each job. Seconds are summed over the jobs of a stage, and peak MB"
    " is the peak memory of its largest process."
)


def build_corpus_tables(
    corpus_directories: list[Path], vocabulary_directories: list[Path]
) -> Iterator[Table]:
    """Yield the retained and dropped row counts of `corpus_directories` as one table.

    Then yield the language sampling probabilities of each of `vocabulary_directories`.
    """
    counts: Counter[tuple[str, str, str]] = Counter()
    for directory in corpus_directories:
        counts_path = directory / "counts.json"
        if not counts_path.exists():  # A labeled task has this file only if items were dropped.
            continue
        name = _CORPUS_NAME_TEMPLATES.get(directory.parent.name, "{}").format(directory.name)
        statistics = read_json(counts_path)
        for split, retained_count in statistics["kept"].items():
            counts[name, split, "kept"] += retained_count
            for reason, dropped_count in statistics["dropped"][split].items():
                counts[name, split, f"dropped: {reason}"] += dropped_count
    if rows := [(*key, count) for key, count in counts.items() if count]:
        yield Table.from_frame("Corpora", pd.DataFrame(rows, columns=["corpus", "split", "fate", "count"]))
    for directory in vocabulary_directories:
        probabilities = pd.DataFrame(read_json(directory / "languages.json"))
        yield Table.from_frame(f"BPE: {directory.name}", probabilities, [_SAMPLING_NOTE])


def build_usage_tables(log_directory: Path) -> Iterator[Table]:
    """Yield the table of time and peak memory by stage, unless `log_directory` has no usage records."""
    usage_records = [
        read_json(path)
        for path in log_directory.rglob("*.json")
        if path.is_file() and not path.parent.name.startswith(".")
    ]
    if not usage_records:
        return
    stages = pd.DataFrame(usage_records).groupby("function", as_index=False)
    usage = stages.agg(jobs=("seconds", "size"), seconds=("seconds", "sum"), peak=("megabytes", "max"))
    usage = usage.astype({"peak": int}).rename(columns={"function": "stage", "peak": "peak MB"})
    yield Table.from_frame("Time and memory", usage.sort_values("seconds", ascending=False), [_USAGE_NOTE])
