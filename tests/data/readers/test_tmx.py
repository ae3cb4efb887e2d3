import gzip
from collections import Counter

import pytest

from glotflow.data.readers.bitext import read_aligned_rows
from glotflow.errors import InputError
from tests.helpers import write_file

TMX = """<?xml version="1.0" encoding="{}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header/><body>
<tu><tuv xml:lang="es-LA"><seg>Sí<ph>&lt;br></ph>&amp;
  no</seg></tuv><tuv xml:lang="EN"><seg>Yes <bpt i="1">&lt;b></bpt>&amp; <hi>no</hi></seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Alone</seg></tuv><tuv xml:lang="est"><seg>Üksi</seg></tuv></tu>
<tu><tuv lang="en"><prop>x</prop><seg>Two</seg></tuv><tuv lang="es"><seg>Dos</seg></tuv></tu>
</body></tmx>"""


@pytest.mark.parametrize(
    ("name", "encoding"), [("a.tmx", "utf-8"), ("a.TMX", "utf-16"), ("a.tmx.gz", "utf-8")]
)
def test_tmx_units_stay_aligned(tmp_path, name, encoding):
    content = TMX.format(encoding).encode(encoding)
    path = write_file(tmp_path / name, gzip.compress(content) if name.endswith("gz") else content)
    rows = list(read_aligned_rows({"en": [path], "es": [path]}, Counter()))
    assert rows == [(1, "Yes & no", "Sí & no"), (3, "Two", "Dos")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TMX, "no segments in language 'de'; choose from en"),
        (TMX.replace("{}", "Shift_JIS"), "save the file as UTF-8"),
        (TMX[:-9], "a.tmx:8: malformed XML"),
    ],
)
def test_invalid_tmx_is_rejected(tmp_path, text, message):
    path = write_file(tmp_path / "a.tmx", text.format("utf-8"))
    with pytest.raises(InputError, match=message):
        list(read_aligned_rows({"de": [path]}, Counter()))
