import io
import tarfile
import zipfile

import pytest

from glotflow.data.download.archives import extract_archive_member
from glotflow.errors import InputError
from glotflow.io.parquet import read_rows
from tests.helpers import run_cli_subprocess, write_file


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_member_name_does_not_affect_the_output_path(tmp_path):
    (tmp_path / "in").mkdir()
    with tarfile.open(tmp_path / "in/a.tgz", "w:gz") as tar:
        entry = tarfile.TarInfo("../text.en")
        entry.size = 2
        tar.addfile(entry, io.BytesIO(b"hi"))
    extract_archive_member(tmp_path / "in/a.tgz", "*.en", tmp_path / "in/output")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.tgz", "in", "output"]
    assert (tmp_path / "in/output").read_text() == "hi"


@pytest.mark.parametrize(
    ("member", "message"), [("*.en", "2 files match.*a.en, b.en"), ("*.de", "0 files match")]
)
def test_pattern_must_match_exactly_one_member(tmp_path, member, message):
    with pytest.raises(InputError, match=message):
        extract_archive_member(
            write_zip(tmp_path / "a.zip", {"a.en": "", "b.en": ""}), member, tmp_path / "output"
        )
    assert not (tmp_path / "output").exists()


@pytest.mark.integration
def test_corpus_is_read_from_moses_archives_and_zipped_tmx(tmp_path):
    write_zip(
        tmp_path / "en-es.txt.zip",
        {"README": "", "X.en-es.en": "One\n", "X.en-es.es": "Uno\n", "X.en-es.ids": ""},
    )
    units = "".join(
        f'<tu><tuv lang="en"><seg>{english}</seg></tuv><tuv lang="es"><seg>{spanish}</seg></tuv></tu>'
        for english, spanish in (("Yes &amp; no", "Sí &amp; no"), ("Two", "Dos"))
    )
    write_zip(
        tmp_path / "my memory.tmx.zip",
        {"all.tmx": f"<tmx><body>{units}</body></tmx>", "__MACOSX/._all.tmx": ""},
    )
    member = '{archive: en-es.txt.zip, member: "X.en-es.{language}"}'
    config = f"corpora: {{c: {{test: {{en es: [en-es.txt.zip, my memory.tmx.zip, {member}]}}}}}}"
    process = run_cli_subprocess(
        "run", "corpus", "--configfile", write_file(tmp_path / "custom.yaml", config), cwd=tmp_path
    )
    assert process.returncode == 0, process.stderr
    rows = read_rows(tmp_path / "results/custom/corpora/c/test", ["es"])
    assert [text for (text,) in rows] == ["Uno", "Sí & no", "Dos", "Uno"]
