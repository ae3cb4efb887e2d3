"""The papers that glotflow implements, by the name in the `paper` column of their scores."""

from typing import NamedTuple


class Paper(NamedTuple):
    title: str
    citation: str


PAPERS = {
    "rnng": Paper("RNNG", "Noji & Oseki 2021"),
    "xlm": Paper("XLM", "Lample & Conneau 2019"),
    "laser": Paper("LASER", "Artetxe & Schwenk 2018"),
    "ofa": Paper("OFA", "Liu et al. 2024"),
    "mslt": Paper("MSLT", "Lim et al. 2024"),
}
