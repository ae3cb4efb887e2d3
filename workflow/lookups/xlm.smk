"""The plan of XLM's sections, and the input functions of pretraining."""

from glotflow.xlm.plan import XlmPlan

XLM_PLAN = XlmPlan(settings)


def get_pretraining_spec(wildcards):
    """Return the specification of the language model that the wildcards name."""
    return XLM_PLAN.pretraining_runs[wildcards.name]


def get_pretraining_section(wildcards):
    """Return the config section that a language model belongs to."""
    return get_pretraining_spec(wildcards).section


def get_pretraining_inputs(wildcards):
    """Return the token stores and the vocabulary of a language model."""
    spec = get_pretraining_spec(wildcards)
    return {
        "corpora": [get_monolingual_directory(spec.pair)] if spec.pair else get_token_directories(spec.section),
        "vocabulary": get_vocabulary_directory(spec.section.vocabulary),
    }


def get_pretraining_priority(wildcards):
    """Return a higher priority for a language model that translation models wait for."""
    return 2 if get_pretraining_spec(wildcards).pair else 1


def get_perplexity_spec(wildcards):
    """Return the specification of a language model's perplexity evaluation."""
    return XLM_PLAN.perplexity_evaluations[wildcards.name]


def build_perplexity_metadata(wildcards):
    """Return the `system_metadata` of a language model's perplexity scores."""
    return build_system_metadata("xlm", get_perplexity_spec(wildcards).system, get_pretraining_spec(wildcards).seed)
