"""Dataset downloads with the real Hugging Face client, against a mock Hub on loopback."""

import io
import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import HfFileSystem, constants

from glotflow.data.download import huggingface_datasets
from glotflow.data.download.files import download_files
from glotflow.errors import GlotflowError
from glotflow.settings.files import RemoteFile
from glotflow.settings.load import get_preset_path, load_config


@pytest.fixture
def hub_files(monkeypatch):
    """Serve the dataset cis-lmu/Glot500, and yield its mutable mapping of paths to contents."""
    files = {}

    def list_entries():
        directories = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
        entry_types = dict.fromkeys(directories, "directory") | dict.fromkeys(files, "file")
        return [
            {"type": entry_type, "path": path, "oid": "0", "size": len(files.get(path, ""))}
            for path, entry_type in entry_types.items()
        ]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            route, _, path = (part.strip("/") for part in unquote(url.path).partition("/main"))
            if route.endswith("resolve"):
                body = files[path]
            elif route.endswith("tree"):
                descendants = [
                    entry for entry in list_entries() if entry["path"].startswith(f"{path}/" if path else "")
                ]
                children = [entry for entry in descendants if entry["path"].rpartition("/")[0] == path]
                body = json.dumps(descendants if "recursive=true" in url.query.lower() else children).encode()
            else:
                body = b'{"id": "cis-lmu/Glot500"}'
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        options = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        monkeypatch.setattr(
            huggingface_datasets, "HfFileSystem", partial(HfFileSystem, skip_instance_cache=True, **options)
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield files
        server.shutdown()


def serialize_arrow(*texts):
    table, file = pa.table({"text": texts, "dataset": ["synthetic"] * len(texts)}), io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def test_glot500_training_shards_are_concatenated_in_order(hub_files, tmp_path):
    hub_files |= {
        "jpn_Jpan/train/data-00001-of-00002.arrow": serialize_arrow("三"),
        "jpn_Jpan/train/data-00000-of-00002.arrow": serialize_arrow("一", None, "二"),
        "jpn_Jpan/train/state.json": b"{}",
        "jpn_Jpan/dev/data-00000-of-00001.arrow": serialize_arrow("Not this."),
        "abk_Cyrl/train/data-00000-of-00001.arrow": serialize_arrow("Акы."),
    }
    corpora = load_config([get_preset_path("paper")]).corpora
    for name, expected in (("jpn_Jpan", "一\n二\n三\n"), ("abk_Cyrl", "Акы.\n")):
        [[source]] = corpora[f"glot500-{name}"].train.values()
        download_files(source.remotes, [tmp_path / source.file_name], tmp_path / "checksums")
        assert (tmp_path / source.file_name).read_text(encoding="utf-8") == expected


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("*.arrow", "no file matches"), ("*.parquet", "no column 'text', only sentence"), ("*.json", "failed")],
)
def test_files_without_a_text_column_are_rejected(hub_files, tmp_path, pattern, message):
    pq.write_table(pa.table({"sentence": ["One."]}), file := io.BytesIO())
    hub_files |= {"a.parquet": file.getvalue(), "a.json": b"{}"}
    with pytest.raises(GlotflowError, match=message):
        download_files(
            [RemoteFile(url=f"hf://datasets/cis-lmu/Glot500/{pattern}")], [tmp_path / "rows"], tmp_path
        )
    assert not any(tmp_path.iterdir())
