"""Evaluating every language model of the run on minimal pairs and on reading times."""

register_scores("rnng", [f"rnng/{name}.pairs-{task}" for task in settings.minimal_pairs for name in EVALUATED_LANGUAGE_MODELS])
register_scores("rnng", [f"rnng/reading-times.{task}" for task in settings.reading_times])


rule prepare_minimal_pairs:
    input:
        files=lambda wildcards: get_source_paths(get_minimal_pair_settings(wildcards).files),
    output:
        output_path=f"{RESULTS}/minimal-pairs/{{task}}.jsonl",
    params:
        **build_job_params(
            "evaluation.minimal_pair_scores:prepare_minimal_pairs",
            **select_attributes(get_minimal_pair_settings, "pairs_per_paradigm"),
        ),
    log:
        get_log_path("prepare/pairs.{task}"),
    priority: 2
    resources:
        **get_resources("data"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule score_minimal_pairs:
    input:
        model=lambda wildcards: get_language_model(wildcards).directory,
        pairs=rules.prepare_minimal_pairs.output.output_path,
    output:
        output_path=get_score_path("rnng/{name}.pairs-{task}"),
    wildcard_constraints:
        name=build_wildcard_pattern(EVALUATED_LANGUAGE_MODELS),
    params:
        **build_job_params(
            "jobs.language_model_evaluation:evaluate_minimal_pairs",
            **select_attributes(get_language_model, "system_metadata", "search"),
            task=lambda wildcards: wildcards.task,
        ),
    log:
        get_log_path("score/{name}.pairs-{task}"),
    threads: settings.threads
    resources:
        **get_resources("scoring"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule prepare_reading_times:
    input:
        files=lambda wildcards: get_source_paths(get_reading_time_settings(wildcards).files),
        frequencies=lambda wildcards: get_source_paths(get_reading_time_settings(wildcards).frequencies),
    output:
        output_path=f"{RESULTS}/reading-times/{{task}}/words.parquet",
    params:
        **build_job_params(
            "evaluation.reading_time_data:prepare_reading_times",
            **select_attributes(get_reading_time_settings, "columns"),
        ),
    log:
        get_log_path("prepare/reading-times.{task}"),
    priority: 2
    resources:
        **get_resources("data"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule compute_word_surprisals:
    input:
        model=lambda wildcards: get_language_model(wildcards).directory,
        words=rules.prepare_reading_times.output.output_path,
    output:
        output_path=f"{RESULTS}/reading-times/{{task}}/{{name}}.parquet",
    wildcard_constraints:
        name=build_wildcard_pattern(EVALUATED_LANGUAGE_MODELS),
    params:
        **build_job_params(
            "jobs.language_model_evaluation:compute_word_surprisals",
            **select_attributes(get_language_model, "system_metadata", "search"),
            **select_attributes(get_reading_time_settings, "language"),
        ),
    log:
        get_log_path("score/{name}.surprisals-{task}"),
    threads: settings.threads
    resources:
        **get_resources("scoring"),
    conda:
        CONDA_ENV
    shell:
        JOB


# One job compares all systems, because the words that it uses depend on every system's vocabulary.
rule score_reading_times:
    input:
        words=rules.prepare_reading_times.output.output_path,
        surprisals=[f"{RESULTS}/reading-times/{{task}}/{name}.parquet" for name in EVALUATED_LANGUAGE_MODELS],
    output:
        output_path=get_score_path("rnng/reading-times.{task}"),
    params:
        **build_job_params(
            "evaluation.reading_times:score_reading_times",
            task=lambda wildcards: f"{wildcards.task} reading times",
        ),
    log:
        get_log_path("score/reading-times.{task}"),
    resources:
        **get_resources("data"),
    conda:
        CONDA_ENV
    shell:
        JOB
