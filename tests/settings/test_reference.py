"""The generated settings reference."""

import pytest

from glotflow.settings.base import TrainingConfig
from glotflow.settings.config import Config
from glotflow.settings.mslt import LoraTrainingConfig
from glotflow.settings.reference import get_description, iterate_sections, render_reference
from glotflow.settings.tasks import FineTuningConfig
from tests.helpers import ROOT


def find_row(key):
    return next(line for line in render_reference().splitlines() if line.startswith(f"| `{key}` |"))


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/settings.md").read_text(encoding="utf-8") == render_reference()


def test_every_setting_has_a_description():
    undocumented = [
        f"{key}.{name}"
        for key, section in [("", Config), *iterate_sections(Config)]
        for name in section.model_fields
        if not get_description(section, name)
    ]
    assert undocumented == []


def test_a_redefined_field_inherits_its_description_unless_it_has_a_docstring():
    assert get_description(LoraTrainingConfig, "steps") == get_description(TrainingConfig, "steps")
    base_description = get_description(FineTuningConfig, "held_out_items")
    assert get_description(LoraTrainingConfig, "held_out_items") != base_description


@pytest.mark.parametrize(
    ("key", "term"),
    [
        ("patience", "early stopping"),
        ("accumulate", "gradient accumulation"),
        ("accumulate", "gradient_accumulation_steps"),
        ("clip", "max_grad_norm"),
        ("devices", "distributed"),
        ("positions", "max_position_embeddings"),
        ("mask_rate", "mlm_probability"),
    ],
)
def test_a_description_contains_the_standard_term(key, term):
    assert term in find_row(key)


@pytest.mark.parametrize(
    ("key", "type_label"),
    [
        ("language", "language"),
        ("corpus", "name"),
        ("encoders", "list of model"),
        ("init_from", "directory"),
        ("choices", "files, by language, by name"),
        ("ranks", "list of integer or `full`"),
    ],
)
def test_types_have_readable_labels(key, type_label):
    assert find_row(key).split(" | ")[1] == type_label
