import pytest

from glotflow.data.labeled.items import Item, read_prepared_items
from glotflow.data.labeled.tasks import prepare_verses
from glotflow.data.readers.bible import read_aligned_verses, read_bible
from tests.helpers import write_file

CES_XML = '<doc><seg id="b.COL.1.2">\n b </seg><seg id="b.MAT.1.1">a</seg><seg id="b.MAT.1.2"/></doc>'


def test_bibles_are_aligned_on_common_verse_ids(tmp_path):
    english_path = write_file(
        tmp_path / "en", "# language: en\n40001001\tA\n40001002\tX\n50001002\tY\n51001002\tTopic\tB\n"
    )
    paths_by_language = {"en": [english_path], "zu": [write_file(tmp_path / "zu.xml", CES_XML)]}
    assert list(read_aligned_verses(paths_by_language)) == [(40001001, "A", "a"), (51001002, "B", "b")]


def test_bible_test_split_uses_the_source_test_verse_ids(tmp_path):
    train, test = (
        write_file(tmp_path / "train", "40001001\tSin\tA"),
        write_file(tmp_path / "test", "51001002\tGrace\tB\n1001001\tSin\tC"),
    )
    prepare_verses(
        tmp_path / "output",
        "en",
        {"en": [train]},
        {"en": [test]},
        {"en": [write_file(tmp_path / "valid", "40001002\tSin\tD")]},
        {"zu": [write_file(tmp_path / "zu.xml", CES_XML)]},
    )
    assert list(read_prepared_items(tmp_path / "output", "test", "zu")) == [Item("grace", ("b",))]


@pytest.mark.full
def test_published_bible_contains_all_taxi1500_verses(find_mirror_files):
    verse_ids = {verse_id for path in find_mirror_files("**/eng_data/*.tsv") for verse_id in read_bible(path)}
    assert len(verse_ids) == 1_077
    assert verse_ids <= read_bible(find_mirror_files("**/Zulu-NT.xml")[0]).keys()
