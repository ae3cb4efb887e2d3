"""Settings of the tasks on which every language model of a run is evaluated."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from glotflow.settings.base import Language, Section
from glotflow.settings.data_usage import DataUsage
from glotflow.settings.files import Files


class _LanguageModelTask(Section):
    def get_data_usage(self) -> DataUsage:
        """Return no held-out data, so that adding the task changes no training set and retrains no model."""
        return DataUsage()


class MinimalPairsConfig(_LanguageModelTask):
    """Pairs of an acceptable and an unacceptable sentence, grouped into paradigms and phenomena."""

    files: Files = Field(min_length=1)
    """The pairs, in any format that `glotflow minimal-pairs` reads, such as `catalog:blimp`."""
    pairs_per_paradigm: PositiveInt | None = None
    """Maximum number of pairs, taken from the start of each paradigm. By default, all."""


class ReadingTimeColumns(Section):
    """The column names of a reading-time table. The defaults are those of Natural Stories."""

    word: str = "word"
    """Column with the word as it was displayed, including its punctuation."""
    group: str = "item"
    """Column that identifies the text, such as a story. Cross-validation holds out one text at a time."""
    position: str = "zone"
    """Column with the word's position in its text, as consecutive integers."""
    time: str = "meanItemRT"
    """Column with the reading time. The rows of one word, such as one per participant, are averaged."""

    @model_validator(mode="after")
    def _check_distinct_names(self) -> Self:
        names = [name for _, name in self]
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError(f"expected four different column names, got {', '.join(names)}")
        return self


class ReadingTimesConfig(_LanguageModelTask):
    """A regression of reading times on surprisal."""

    files: Files = Field(min_length=1)
    """CSV or TSV tables with a header and one word per row, such as `catalog:natural-stories`."""
    frequencies: Files = Field(min_length=1)
    """Word counts from a large corpus, for the [baseline](reading-times.md#frequencies), such as
    `catalog:natural-stories-frequencies`."""
    columns: ReadingTimeColumns = ReadingTimeColumns()
    """Column names in `files`."""
    language: Language = "en"
    """Language of the texts. It selects the rules that split them into sentences for an RNNG or an LSTM."""
