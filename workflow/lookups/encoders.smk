"""The sentence encoders of the run, and the input functions of their evaluations."""

from glotflow.evaluation.encoder_spec import EncoderSpec
from glotflow.results.identity.model_names import get_portable_name
from glotflow.settings.model_reference import format_trained_model

# By the name that their score records have.
ENCODERS = {
    **{name: EncoderSpec(format_trained_model(name), LASER_LABELS[name], settings.seed) for name in LASER_OBJECTIVES},
    **XLM_PLAN.encoders,
    **{
        get_portable_name(name, encoder.system): encoder
        for name, encoder in EncoderSpec.build_external_specs(settings.encoders, settings.seed).items()
    },
}
CLASSIFICATION_TASKS = settings.documents | ({"XNLI": settings.xnli} if settings.xnli else {})
ENCODER_TASKS = [task for task in ("retrieval", "mining") if getattr(settings, task)]
ENCODER_TASKS += [f"classify-{task}" for task in CLASSIFICATION_TASKS]


def get_encoder_spec(wildcards):
    """Return the specification of the sentence encoder that the wildcards name."""
    return ENCODERS[wildcards.name]


def get_encoder_input(wildcards):
    """Return the directory of a sentence encoder."""
    return get_model_input(get_encoder_spec(wildcards).model)


def build_encoder_metadata(wildcards):
    """Return the `system_metadata` of a sentence encoder's scores."""
    encoder = get_encoder_spec(wildcards)
    return build_system_metadata("laser", encoder.system, encoder.seed)


def build_encoder_params(function, **arguments):
    """Return the params that call `function` with an encoder's `model` and `system_metadata`, and `arguments`."""
    return build_job_params(
        function, **select_attributes(get_encoder_spec, "model"), system_metadata=build_encoder_metadata, **arguments
    )


def get_retrieval_directories():
    """Return the directories of the corpora of each retrieval task."""
    return {task: get_corpus_directories(names) for task, names in settings.retrieval.items()}


def get_mining_settings(wildcards):
    """Return the settings of the mining dataset that the wildcards name."""
    return settings.mining[wildcards.task][int(wildcards.index)]


def get_mining_inputs(wildcards):
    """Return the corpus or the BUCC files of a mining dataset."""
    dataset = get_mining_settings(wildcards)
    if dataset.corpus:
        return {"corpus": get_corpus_directory(dataset.corpus)}
    return {"train": get_source_paths(dataset.train), "test": get_source_paths(dataset.test)}


def get_mining_directories():
    """Return the directories of the prepared datasets of each mining task."""
    return {
        task: expand(rules.prepare_mining.output.output_directory, task=task, index=range(len(datasets)))
        for task, datasets in settings.mining.items()
    }


def get_document_inputs(wildcards):
    """Return the files of each split and language of a document classification task."""
    return get_split_inputs(settings.documents[wildcards.task], "train", "valid", "test")


def get_classification_settings(wildcards):
    """Return the settings of the classification task that the wildcards name."""
    return CLASSIFICATION_TASKS[wildcards.task]
