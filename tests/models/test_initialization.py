"""Training resumes when `steps` is increased, and every model can be initialized from a stored one."""

import pytest
import torch

from glotflow.errors import GlotflowError
from glotflow.io.atomic import read_json
from glotflow.models.serialization import read_weights
from glotflow.settings.initial_models import check_initial_models
from glotflow.settings.load import load_config
from glotflow.syntax.plan import RnngPlan
from glotflow.training import trainer
from glotflow.training.optimizer import Optimizer
from tests.families import FAMILIES, get_training_job
from tests.helpers import ROOT, write_file
from tests.project import MODEL, Project, generate_trees
from tests.runtime.test_families import read_output_files

RELEASED_MODELS = ROOT / "tests/fixtures/released/models"


@pytest.fixture
def run_family(demo, tmp_path, monkeypatch):
    """Return a function that trains into the directory `name`, and returns the steps that it computed."""
    update, computed_steps = Optimizer.update_weights, []
    monkeypatch.setattr(trainer, "get_default_device", lambda: torch.device("cpu"))
    monkeypatch.setattr(
        Optimizer,
        "update_weights",
        lambda self, step, size: computed_steps.append(step) or update(self, step, size),
    )

    def train_family(family, name, seed=1, **overrides):
        computed_steps.clear()
        function, arguments = get_training_job(family, demo)
        key = "head" if "head" in arguments else "training"
        arguments[key] = arguments[key].model_copy(update={"schedule": "constant", "warmup": 0} | overrides)
        output_parameter = "output_path" if "system_metadata" in arguments else "output_directory"
        arguments[output_parameter] = tmp_path / name / "out"
        function(**arguments, checkpoint_directory=tmp_path / name / "state", seed=seed)
        return list(computed_steps)

    return train_family


@pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU training is bitwise deterministic")
@pytest.mark.parametrize("family", FAMILIES)
def test_increasing_steps_matches_an_uninterrupted_run_bitwise(run_family, tmp_path, family):
    run_family(family, "raised", steps=3)
    assert run_family(family, "raised", steps=5) == [4, 5]
    run_family(family, "uninterrupted", steps=5)
    assert read_output_files(tmp_path / "raised/out") == read_output_files(tmp_path / "uninterrupted/out")


@pytest.mark.parametrize("family", ["parser", "rnng", "lstm", "xlm", "translator", "laser", "ofa"])
def test_training_starts_from_the_stored_weights(run_family, tmp_path, family):
    run_family(family, "stored", steps=2, learning_rate=0.01)
    run_family(family, "next", seed=2, steps=1, learning_rate=1e-9, init_from=str(tmp_path / "stored/out"))
    torch.testing.assert_close(*(read_weights(tmp_path / name / "out") for name in ("next", "stored")))


@pytest.mark.parametrize(
    ("family", "model", "expected"),
    [("rnng", "rnng-words", "same vocabulary"), ("lstm", "laser", "of kind laser; expected lstm")],
)
def test_an_incompatible_model_is_rejected(run_family, family, model, expected):
    with pytest.raises(GlotflowError, match=expected):
        run_family(family, "next", steps=1, init_from=str(RELEASED_MODELS / model))


@pytest.mark.full
def test_a_stored_lstm_keeps_its_vocabulary_on_another_treebank(tmp_path):
    source = Project.create(tmp_path / "source")
    source.run(target=MODEL)
    target = Project.create(tmp_path / "target", init_from=f"../source/results/tiny/{MODEL}", steps=1)
    write_file(target.directory / "trees.mrg", generate_trees(100))
    target.run(target=MODEL)
    stored, actual = source.results / MODEL, target.results / MODEL
    assert read_json(actual / "words.json") == read_json(stored / "words.json")
    torch.testing.assert_close(read_weights(actual), read_weights(stored), atol=2e-3, rtol=0)


def test_only_the_matching_model_of_a_comparison_is_initialized(tmp_path):
    project = Project.create(tmp_path, init_from=str(RELEASED_MODELS / "rnng-words"))
    config = load_config([project.config], {"rnng": {"strategies": ["in-order", "top-down"]}})
    assert [name for name, spec in RnngPlan(config).runs.items() if spec.training.init_from] == [
        "rnng-top-down"
    ]
    with pytest.raises(GlotflowError, match=r"rnng\.training\.init_from: this run may replace"):
        check_initial_models(config, RELEASED_MODELS)
    project.write_config(init_from="nowhere")
    with pytest.raises(GlotflowError, match="not a glotflow model directory"):
        load_config([project.config])
