"""Input functions of the XNLI rules."""

from glotflow.xlm.plan import list_xnli_tests


def get_xnli_encoder(wildcards):
    """Return the specification of the fine-tuned encoder that the wildcards name."""
    return XLM_PLAN.xnli_encoders[wildcards.name]


def get_xnli_tests(wildcards):
    """Return the task, split and language of each test of a model that is fine-tuned on one language."""
    return list_xnli_tests(settings.xnli, wildcards.language)


def build_xnli_metadata(wildcards):
    """Return the `system_metadata` of an encoder's XNLI scores."""
    encoder = get_xnli_encoder(wildcards)
    return build_system_metadata("xlm", encoder.system, encoder.seed)
