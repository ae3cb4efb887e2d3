"""The inputs and arguments of the report."""

from pathlib import Path

from glotflow.report.credits import list_credits


def get_report_inputs():
    """Return the named inputs of the report. Call this after all scores and task directories are registered."""
    trained_models = {
        "rnng": [*(["parser"] if settings.parser else []), *RNNG_PLAN.runs],
        "xlm": [*XLM_PLAN.pretraining_runs, *XLM_PLAN.translators],
        "laser": LASER_OBJECTIVES,
        "ofa": [f"{name}-trained" for name in OFA_PLAN.trained_models],
    }
    trained_directories = {paper: list(map(get_model_directory, names)) for paper, names in trained_models.items()}
    sweep_directories = {batch_size: get_model_directory(name) for batch_size, name in RNNG_PLAN.batch_sweep_runs.items()}
    task_paths = [path + task for path, usage in settings.get_data_usages().items() for task in usage.tasks]
    return {
        **flatten_argument("sweep", sweep_directories),
        **flatten_argument("trained", trained_directories),
        "adapted": [get_model_directory(name) for names in OFA_PLAN.initialized_models.values() for name in names.values()],
        "records": [path for paths in SCORE_PATHS.values() for path in paths],
        "corpora": [
            *get_corpus_directories(settings.corpora),
            *TREE_DIRECTORIES["treebank"],
            *TREE_DIRECTORIES["silver"],
            *(get_task_directory(path) for path in task_paths if not is_mining_task(path)),
        ],
        "vocabularies": list(map(get_vocabulary_directory, settings.bpe)),
    }


def select_existing_paths(inputs):
    """Return the named `inputs` without the paths that do not exist, and without names that have none left."""
    existing_inputs = {}
    for name, paths in inputs.items():
        if isinstance(paths, str):
            if Path(paths).exists():
                existing_inputs[name] = paths
        elif existing_paths := [path for path in paths if Path(path).exists()]:
            existing_inputs[name] = existing_paths
    return existing_inputs


def build_report_params(**arguments):
    """Return the params that write the report, with additional `arguments`."""
    return build_job_params(
        "report.build:write_report",
        results=RESULTS,
        credits=list_credits(settings.list_sources()),
        description=settings.description,
        paper_scale=settings.paper_scale,
        **arguments,
    )
