"""Training the LASER sentence encoders."""


if settings.laser:

    rule train_laser:
        input:
            corpora=get_token_directories(settings.laser),
            vocabulary=get_vocabulary_directory(settings.laser.vocabulary),
        output:
            output_directory=directory(get_model_directory("{name}")),
        wildcard_constraints:
            name=build_wildcard_pattern(LASER_OBJECTIVES),
        params:
            **build_job_params(
                "laser.train:train_laser",
                targets=settings.laser.targets,
                model=settings.laser.model,
                training=lambda wildcards: None if uses_ranking_objective(wildcards) else settings.laser.training,
                ranking=lambda wildcards: settings.laser.ranking if uses_ranking_objective(wildcards) else None,
                checkpoint_directory=get_checkpoint_directory("{name}"),
                seed=settings.seed,
            ),
        log:
            get_log_path("train/{name}"),
        threads: settings.threads
        priority: 1
        resources:
            **get_resources("training", get_laser_training),
        conda:
            CONDA_ENV
        shell:
            JOB
