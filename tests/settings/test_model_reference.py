"""Parsing the settings that refer to models."""

import pytest

from glotflow.settings.model_reference import format_trained_model, is_trained_model, parse_model_reference


@pytest.mark.parametrize(
    ("value", "origin", "name"),
    [
        (format_trained_model("xlm-mlm"), "trained", "xlm-mlm"),
        ("generated:bloom", "generated", "bloom"),
        ("/models/model:1", "local", "/models/model:1"),
        ("FacebookAI/xlm-roberta-base", "hub", "FacebookAI/xlm-roberta-base"),
        ("model", "hub", "model"),
    ],
)
def test_a_reference_is_parsed_into_its_origin_and_name(value, origin, name):
    assert parse_model_reference(value) == (origin, name)
    assert is_trained_model(value) == (origin == "trained")
