"""Attribution of the public datasets that a run uses."""

import csv
from collections.abc import Iterable

from glotflow import HOME
from glotflow.settings.files import Source


def list_credits(sources: Iterable[Source]) -> list[dict[str, str]]:
    """Return the rows of `config/credits.tsv` that apply to the remote files among `sources`.

    A row's `sources` column lists substrings of source names or URLs. It is omitted from the result.
    """
    names_and_urls = " ".join(
        f"{source.name} {source.remotes[0].url}" for source in sources if source.remotes
    )
    with (HOME / "config" / "credits.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [row for row in rows if any(pattern in names_and_urls for pattern in row.pop("sources").split())]
