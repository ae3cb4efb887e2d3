"""The language models of the run, and the input functions of their evaluations."""

from typing import NamedTuple

from glotflow.evaluation.encoder_spec import EncoderSpec
from glotflow.results.identity.model_names import get_portable_name
from glotflow.settings.syntax import SearchConfig


class EvaluatedLanguageModel(NamedTuple):
    """A model's directory, the labels of its scores, and its search settings if the run trains it."""

    directory: str
    system_metadata: dict
    search: SearchConfig | None = None


def list_language_models():
    """Return the run's RNNGs and LSTMs, except the batch sweep's, and `language_models`, by file name."""
    models = {}
    for evaluation in RNNG_PLAN.evaluations.values():
        name = evaluation.run_name
        if name not in models and name not in RNNG_PLAN.batch_sweep_runs.values():
            models[name] = EvaluatedLanguageModel(get_model_directory(name), build_rnng_metadata(name), evaluation.search)
    for name, spec in EncoderSpec.build_external_specs(settings.language_models, settings.seed).items():
        metadata = build_system_metadata("rnng", spec.system)
        models[get_portable_name(name, spec.system)] = EvaluatedLanguageModel(get_model_input(spec.model), metadata)
    return models


EVALUATED_LANGUAGE_MODELS = list_language_models()


def get_language_model(wildcards):
    """Return the language model that the wildcards name."""
    return EVALUATED_LANGUAGE_MODELS[wildcards.name]


def get_minimal_pair_settings(wildcards):
    """Return the settings of the minimal-pair task that the wildcards name."""
    return settings.minimal_pairs[wildcards.task]


def get_reading_time_settings(wildcards):
    """Return the settings of the reading-time task that the wildcards name."""
    return settings.reading_times[wildcards.task]
