"""Evaluating every sentence encoder of the run on retrieval, bitext mining and classification."""

register_scores("laser", [f"laser/{name}.{task}" for name in ENCODERS for task in ENCODER_TASKS])
register_task_directory(("mining",), f"{RESULTS}/comparable/{{}}.{{}}")
register_task_directory(("documents",), get_labeled_data_directory("{}"))


rule prepare_mining:
    input:
        unpack(get_mining_inputs),
    output:
        output_directory=directory(f"{RESULTS}/comparable/{{task}}.{{index}}"),
    params:
        **build_job_params(
            "data.comparable:prepare_comparable_corpus",
            **select_attributes(get_mining_settings, "languages", "unpaired"),
        ),
    log:
        get_log_path("prepare/{task}.{index}"),
    priority: 2
    resources:
        **get_resources("data"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule prepare_documents:
    input:
        unpack(get_document_inputs),
    output:
        output_directory=directory(get_labeled_data_directory("{task}")),
    wildcard_constraints:
        task=build_wildcard_pattern(settings.documents),
    params:
        **build_job_params("data.labeled.tasks:prepare_task", kind="topics"),
    log:
        get_log_path("prepare/{task}"),
    priority: 2
    resources:
        **get_resources("data"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule score_retrieval:
    input:
        **flatten_argument("tests", get_retrieval_directories()),
        model=get_encoder_input,
    output:
        output_path=get_score_path("laser/{name}.retrieval"),
    params:
        **build_encoder_params("jobs.encoder_evaluation:evaluate_retrieval"),
    log:
        get_log_path("score/{name}.retrieval"),
    threads: settings.threads
    resources:
        **get_resources("scoring"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule score_mining:
    input:
        **flatten_argument("sets", get_mining_directories()),
        model=get_encoder_input,
    output:
        output_path=get_score_path("laser/{name}.mining"),
    params:
        **build_encoder_params("jobs.encoder_evaluation:evaluate_mining"),
    log:
        get_log_path("score/{name}.mining"),
    threads: settings.threads
    resources:
        **get_resources("scoring"),
    conda:
        CONDA_ENV
    shell:
        JOB


rule score_classification:
    input:
        data=get_labeled_data_directory("{task}"),
        model=get_encoder_input,
    output:
        output_path=get_score_path("laser/{name}.classify-{task}"),
    params:
        **build_encoder_params(
            "jobs.encoder_evaluation:evaluate_classification",
            **select_attributes(get_classification_settings, "source", "languages", "head"),
            task=lambda wildcards: f"{wildcards.task} zero-shot",
            **select_attributes(get_encoder_spec, "seed"),
            checkpoint_directory=get_checkpoint_directory("{name}-{task}"),
        ),
    log:
        get_log_path("score/{name}.{task}"),
    threads: settings.threads
    resources:
        **get_resources("training", lambda wildcards: get_classification_settings(wildcards).head),
    conda:
        CONDA_ENV
    shell:
        JOB
