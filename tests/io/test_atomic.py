"""Atomic outputs: file modes, discarding, and conflicts at paths that users name."""

import os
import stat

import pytest
import safetensors.torch
import torch

from glotflow.errors import GlotflowError
from glotflow.io.atomic import (
    create_atomic_directory,
    create_atomic_file,
    create_user_output,
    discard_outputs,
    read_json,
    write_json,
)
from glotflow.models.serialization import WEIGHTS_FILE, save_weights
from tests.helpers import write_file


@pytest.fixture(params=[0o022, 0o002, 0o077], ids=oct)
def umask(request):
    previous_umask = os.umask(request.param)
    yield request.param
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode) & 0o777


def test_outputs_are_discarded_only_inside_the_context(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")  # A variable left over from another launcher must have no effect.
    write_json(tmp_path / "scores.json", "published")
    with discard_outputs():
        write_json(tmp_path / "scores.json", "discarded")
    write_json(tmp_path / "later.json", "published")
    actual = {path.name: read_json(path) for path in tmp_path.iterdir()}
    assert actual == {"scores.json": "published", "later.json": "published"}


def test_outputs_follow_the_umask(tmp_path, umask):
    with create_atomic_directory(tmp_path / "model") as directory:
        (directory / "nested").mkdir(mode=0o700)
        save_weights(torch.nn.Linear(2, 2), directory / "nested")
    with create_atomic_file(tmp_path / "embeddings") as temporary_path:
        safetensors.torch.save_file({"weight": torch.zeros(1)}, temporary_path)
    assert {get_mode(tmp_path / name) for name in ("model", "model/nested")} == {0o777 & ~umask}
    assert {get_mode(tmp_path / name) for name in (f"model/nested/{WEIGHTS_FILE}", "embeddings")} == {
        0o666 & ~umask
    }


def test_the_target_of_a_link_keeps_its_mode(tmp_path):
    (target := write_file(tmp_path / "target", "")).chmod(0o400)
    with create_atomic_directory(tmp_path / "output") as directory:
        (directory / "symbolic").symlink_to(target)
        (directory / "hard").hardlink_to(target)
    assert get_mode(target) == 0o400


def test_a_concurrently_created_file_is_preserved_and_the_output_is_renamed(tmp_path):
    write_file(tmp_path / "out-1.npy", "earlier")
    with pytest.raises(GlotflowError, match=r"the output is in .*out-2\.npy"):  # noqa: SIM117
        with create_user_output(tmp_path / "out.npy") as temporary_path:
            write_file(temporary_path, "output")
            write_file(tmp_path / "out.npy", "concurrent")
    actual = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert actual == {"out.npy": "concurrent", "out-1.npy": "earlier", "out-2.npy": "output"}


def test_output_is_merged_into_an_existing_symlinked_directory(tmp_path):
    (target := tmp_path / "target").mkdir()
    (tmp_path / "link").symlink_to(target)
    inode = target.stat().st_ino
    with create_user_output(tmp_path / "link") as temporary_path:
        temporary_path.mkdir()
        write_file(temporary_path / "weights", "output")
    assert (tmp_path / "link").is_symlink()
    assert (target.stat().st_ino, (target / "weights").read_text()) == (inode, "output")
