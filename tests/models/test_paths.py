"""A model argument that is a missing path or a file is reported as such by every loader."""

import re
from functools import partial
from pathlib import Path

import pytest
import transformers

from glotflow.errors import GlotflowError, InputError
from glotflow.models.huggingface.causal import CausalLanguageModel
from glotflow.models.huggingface.encoders import MeanPoolingEncoder, SentenceTransformerEncoder
from glotflow.models.huggingface.loading import load_backend_tokenizer, load_model, translate_loading_errors
from glotflow.models.huggingface.pooling import load_huggingface_encoder
from glotflow.models.paths import check_model_path
from glotflow.models.serialization import read_model_metadata
from tests.helpers import write_file

LOADERS = {
    "model": partial(load_model, transformers.AutoModel),
    "tokenizer": load_backend_tokenizer,
    "causal": CausalLanguageModel,
    "encoder": load_huggingface_encoder,
    "mean-pooling": MeanPoolingEncoder,
    "sentence-transformers": SentenceTransformerEncoder,
    "metadata": lambda model: read_model_metadata(Path(model)),
}


@pytest.fixture(autouse=True)
def offline_directory(tmp_path, monkeypatch):
    """Run offline, with an empty Hub cache, in a home and working directory that contains `models/`."""
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize(
    "model", ["{}/bert", "./bert", "../bert", "~/bert", "a/b/bert", "models/bert", "bert"]
)
def test_a_missing_directory_is_reported_with_its_path(tmp_path, loader, model):
    model = model.format(tmp_path)
    expected = f"^{re.escape(str(Path(model)))}: the model directory does not exist"
    with pytest.raises(InputError, match=expected) as error:
        LOADERS[loader](model)
    assert "Repo id" not in str(error.value)


@pytest.mark.parametrize("loader", LOADERS)
def test_a_file_is_reported_as_a_file(tmp_path, loader):
    write_file(tmp_path / "models/config.json", "{}")
    with pytest.raises(InputError, match=r"^models/config\.json: expected a model directory, got a file"):
        LOADERS[loader]("models/config.json")


@pytest.mark.parametrize("model", ["./bert", ".bert", "~/bert", "a/b/bert", "bert/", "my model"])
def test_an_invalid_repository_id_is_rejected_before_the_loader_runs(model):
    with pytest.raises(InputError, match="does not exist"), translate_loading_errors(model, object):
        pytest.fail("the loader ran")


@pytest.mark.parametrize("model", ["gpt2", "owner/bert", "models/bert", "./models"])
def test_repository_ids_and_existing_directories_are_accepted(model):
    check_model_path(model)


def test_an_unexpanded_home_directory_gets_a_hint():
    with pytest.raises(InputError, match="'~' is not expanded"):
        check_model_path("~/models")


def test_a_repository_id_without_a_local_parent_keeps_the_hub_error():
    with pytest.raises(GlotflowError, match=r"^cannot load 'owner/bert' with AutoConfig"):
        MeanPoolingEncoder("owner/bert")


def test_a_cached_repository_is_not_reported_as_a_missing_directory(tmp_path):
    repository, revision = tmp_path / "cache/models--models--bert", "0" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "snapshots" / revision).mkdir(parents=True)
    write_file(repository / "refs/main", revision)
    write_file(repository / "snapshots" / revision / "config.json", '{"model_type": "bert"}')
    with pytest.raises(GlotflowError, match=r"^cannot load 'models/bert' with AutoModel"):
        load_model(transformers.AutoModel, "models/bert")  # The repository has no weights.
