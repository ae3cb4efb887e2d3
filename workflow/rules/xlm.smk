"""Pretraining the language models of `xlm`, `low_resource` and `translation`, and measuring their perplexity."""

register_scores("xlm", [f"xlm/{name}.perplexity" for name in XLM_PLAN.perplexity_evaluations])


rule train_xlm:
    input:
        unpack(get_pretraining_inputs),
    output:
        output_directory=directory(get_model_directory("{name}")),
    wildcard_constraints:
        name=build_wildcard_pattern(XLM_PLAN.pretraining_runs),
    params:
        **build_job_params(
            "xlm.pretrain:pretrain_model",
            **select_attributes(get_pretraining_spec, "objective", "languages", "validation_languages", "seed"),
            **select_attributes(get_pretraining_section, "model", "training"),
            checkpoint_directory=get_checkpoint_directory("{name}"),
        ),
    log:
        get_log_path("train/{name}"),
    threads: settings.threads
    priority: get_pretraining_priority
    resources:
        **get_resources("training", lambda wildcards: get_pretraining_section(wildcards).training),
    conda:
        CONDA_ENV
    shell:
        JOB


rule score_xlm_perplexity:
    input:
        unpack(get_pretraining_inputs),
        model=get_model_directory("{name}"),
    output:
        output_path=get_score_path("xlm/{name}.perplexity"),
    params:
        **build_job_params(
            "xlm.evaluate:score_perplexity",
            **select_attributes(get_perplexity_spec, "task", "languages"),
            system_metadata=build_perplexity_metadata,
        ),
    log:
        get_log_path("score/{name}.perplexity"),
    threads: settings.threads
    resources:
        **get_resources("scoring"),
    conda:
        CONDA_ENV
    shell:
        JOB
