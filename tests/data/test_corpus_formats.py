from typing import get_args

from glotflow.data.corpus_formats import CORPUS_READERS
from glotflow.settings.corpus import CorpusConfig


def test_every_corpus_format_has_a_reader():
    assert set(get_args(CorpusConfig.model_fields["format"].annotation)) == CORPUS_READERS.keys()
